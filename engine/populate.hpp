// Fills a slice with its share of the starting world.
#pragma once

#include "engine/site_runner.hpp"

namespace lockstep::engine {

/// What it takes to run jobs on a slice.
struct Crew {
  explicit Crew(World& world);

  Executor executor;
  std::deque<Desk> desks;
  std::deque<SiteRunner> runners;
};

/// The size of chunk that keeps a table's working set in a core's own cache.
u32 usual_chunk_rows(const World& world, u32 table);

/// Runs the generators of the tables that were not loaded.
void populate(World& world, Crew& crew, const Origin& origin);

}  // namespace lockstep::engine
