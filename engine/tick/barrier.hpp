// What a slice brings to a barrier, and what it takes from it. Both go through the same things in the same order.
#pragma once

#include "engine/call/run_function.hpp"
#include "engine/call/threads.hpp"

namespace lockstep::engine {

Bundle pack_barrier(SliceState& state, Threads& threads, const TickContext& context, const Barrier& barrier);
void unpack_barrier(SliceState& state, Threads& threads, const TickContext& context, const Barrier& barrier,
                    const Bundle& release);

}  // namespace lockstep::engine
