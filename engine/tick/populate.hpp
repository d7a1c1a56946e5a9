// Fills a slice with its share of the starting world.
#pragma once

#include "engine/call/threads.hpp"

namespace lockstep::engine {

/// Runs the generators of the tables that were not loaded.
void populate(SliceState& state, Threads& threads, const Origin& origin);

}  // namespace lockstep::engine
