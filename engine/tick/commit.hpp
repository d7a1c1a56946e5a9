// Carries out births, deaths and changes of presence.
#pragma once

#include "engine/call/thread_state.hpp"

namespace lockstep::engine {

struct Changes {
  std::span<const u32> rows, toggles;  ///< Of those that die or change their presences.
  std::span<const u32> dying;
};

/// Applies pending changes of presence and optional components to some rows of a block, or without a list to all.
/// `event_log` may be null.
Changes apply_changes(const SliceState& state, u32 table, Rows& rows, std::optional<std::span<const u32>> listed,
                      ThreadScratch& scratch, EventLog* event_log, u64 step);

void log_births(const SliceState& state, u32 table, const Rows& born, EventLog& event_log, u64 step);

void commit_changes(SliceState& state, u32 table, u32 chunk, u64 step, ThreadState& thread);

/// Gives ids to the newborn of one commit: by system, table, parent and child.
void number_births(SliceState& state, std::span<const u32> buffers);

/// Sends the newborn of one chunk of parents to the chunks that they will live in.
void place_births(SliceState& state, u32 buffer, u32 parents_chunk, u64 step, ThreadState& thread);

}  // namespace lockstep::engine
