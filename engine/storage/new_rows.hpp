// What a row holds before anything is written to it, whether it is generated or read from a file.
#pragma once

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// Gives every column but the id its default, from row `first` on.
void fill_defaults(const TableInfo& table, Rows& rows, u32 first);

/// Puts the rows in consecutive cells, counting along x, then y and then z from cell `first`.
void place_on_lattice(const TableInfo& table, Rows& rows, u64 first);

/// Gives each row of a lookup table its key, in place of an id. Returns the first row that has no key of its own, if
/// any.
std::optional<u32> assign_keys(const TableInfo& table, Rows& rows);
/// "day 2020-03-01 and region 4".
std::string describe_key(const TableInfo& table, u64 key);
/// The rows that the model gives a lookup table.
Rows lookup_rows(const TableInfo& table, std::span<const std::byte> packed);

/// Zeroes the optional components of rows that lack them.
void clear_absent(const TableInfo& table, Rows& rows);

}  // namespace lockstep::engine
