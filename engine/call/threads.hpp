// What it takes to run jobs on a slice.
#pragma once

#include <deque>

#include "engine/base/executor.hpp"
#include "engine/call/thread_state.hpp"

namespace lockstep::engine {

struct Threads {
  explicit Threads(const SliceState& state) : executor(state.options.threads, state.options.chunk_rows != 0) {
    for (u32 thread = 0; thread < state.options.threads; ++thread) states.emplace_back(state, thread);
  }

  /// For work between jobs.
  [[nodiscard]] ThreadScratch& scratch() { return states.front().scratch; }
  /// Empties every thread's part of a reduction into one.
  [[nodiscard]] Accumulator collect(u32 reduction) {
    Accumulator total = states.front().reductions[reduction];
    for (std::size_t thread = 1; thread < states.size(); ++thread) total.merge(states[thread].reductions[reduction]);
    for (ThreadState& state : states) state.reductions[reduction].clear();
    return total;
  }

  Executor executor;
  std::deque<ThreadState> states;
};

}  // namespace lockstep::engine
