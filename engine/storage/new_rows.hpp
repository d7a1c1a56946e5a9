// What a row holds before anything is written to it, whether it is generated or read from a file.
#pragma once

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// Gives every column but the id its default, from row `first` on.
void fill_defaults(const TableInfo& table, Rows& rows, u32 first);

/// Puts the rows in consecutive cells, counting along x, then y and then z from cell `first`.
void place_on_lattice(const TableInfo& table, Rows& rows, u64 first);

/// Zeroes the optional components of rows that lack them.
void clear_absent(const TableInfo& table, Rows& rows);

}  // namespace lockstep::engine
