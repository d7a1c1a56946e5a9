// Finds where two worlds that should be the same first part ways.
#pragma once

#include <optional>
#include <string>

#include "engine/tick/simulation.hpp"

namespace lockstep::engine {

struct Difference {
  std::string table, column;
  Id entity = 0;
  std::string first, second;  ///< Its value in each world.
  u64 entities = 1;           ///< How many in this table differ.
};

/// Takes two copies of a table in order of id.
std::optional<Difference> diff_tables(const TableInfo& table, const Rows& first, const Rows& second);

/// The hash is a sum over rows, so a lone flipped bit can be found from the two hashes and just one of the worlds.
std::optional<Difference> find_flipped_bit(const TableInfo& table, Rows rows, Hash ours, Hash theirs);

struct Divergence {
  u64 tick = 0;
  u32 phase = 0;
  std::string system;  ///< Empty for the starting world and the commit that ends a tick.
  std::optional<Difference> difference{};
};

/// Runs the next tick of two stepwise simulations side by side, and stops at the first system after which they differ.
std::optional<Divergence> find_divergence(Simulation& first, Simulation& second);

}  // namespace lockstep::engine
