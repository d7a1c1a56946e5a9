// Carries out births, deaths and changes of presence.
#pragma once

#include "engine/world.hpp"

namespace lockstep::engine {

/// Applies pending marks and optional components to a block, and returns the rows that are to die.
/// `journal` may be null.
std::span<const u32> apply_marks(const World& world, u32 table, Rows& rows, Bench& bench, Journal* journal, u64 step);

void log_births(const World& world, u32 table, const Rows& born, Journal& journal, u64 step);

void commit_marks(World& world, u32 table, u32 chunk, u64 step, Desk& desk);

/// Gives ids to the litters of one commit: by system, table, parent and child.
void number_births(World& world, const Program& program, u32 commit);

/// Sends one litter to the chunks that it will live in.
void place_births(World& world, const Program& program, u32 nursery, u32 litter, u64 step, Desk& desk);

}  // namespace lockstep::engine
