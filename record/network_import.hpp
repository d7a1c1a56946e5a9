// Turns the rows of an edge list into those of a network.
#pragma once

#include "record/table_file.hpp"

namespace lockstep::record {

/// Default rows for the ids in these columns.
engine::Rows nodes_named_by(const engine::TableInfo& table, std::span<const std::span<const Id>> ends);

/// A Network's contacts outlive their entities. So with `may_be_dead`, an id that the nodes lack is one that has died.
void check_nodes_exist(const engine::TableInfo& table, const engine::Rows& nodes, const TableFile& edges, u32 side,
                       bool may_be_dead);

/// Takes the file's rows, and returns them as the network holds them. Its repeats merge when they are sorted.
engine::Rows as_network(TableFile& file);

}  // namespace lockstep::record
