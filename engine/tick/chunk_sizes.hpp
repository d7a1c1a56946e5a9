// How many rows a chunk should have. No result depends on it.
#pragma once

#include "engine/call/slice_state.hpp"

namespace lockstep::engine {

/// The size that keeps a table's working set in a core's own cache.
u32 usual_chunk_rows(const SliceState& state, u32 table);

/// Splits chunks that are too large, and with `merges` joins those that are too small. `busy_seconds` is what a tick
/// takes on one thread, or 0 if it is not to be shared.
void resize_chunks(SliceState& state, ThreadScratch& scratch, double busy_seconds, bool merges);

}  // namespace lockstep::engine
