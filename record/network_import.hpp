// Turns the rows of an edge list into those of a network.
#pragma once

#include "record/table_file.hpp"

namespace lockstep::record {

/// Default rows for the ids in these columns.
engine::Rows nodes_named_by(const engine::TableInfo& table, std::span<const std::span<const Id>> ends);

/// The loaded nodes at one side of a network's edges.
struct KnownNodes {
  u32 side;
  const engine::TableInfo& table;
  const engine::Rows& rows;
  bool may_be_dead;  ///< An id that they lack then draws only a warning.
};

/// Refuses the first edge that names a node which is not there.
void check_nodes_exist(const TableFile& edges, std::span<const KnownNodes> ends);

/// Takes the file's rows, and returns them as the network holds them. Its repeats merge when they are sorted.
engine::Rows as_network(TableFile& file);

}  // namespace lockstep::record
