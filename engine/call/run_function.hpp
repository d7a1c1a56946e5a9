// Runs one function of a model on one block of rows.
#pragma once

#include "engine/call/thread_state.hpp"

namespace lockstep::engine {

/// The tick that is being computed.
struct TickContext {
  u64 tick = 0;
  u64 serial = 0;  ///< Differs from one tick to the next, even if its number does not.
  u32 round = 0;   ///< Of a section that repeats.
  const Program* program = nullptr;
  const Schedule* schedule = nullptr;

  [[nodiscard]] Turn turn_of(u32 step) const {
    const Turn& turn = program->agenda[program->plan.steps[step].turn];
    return {turn.system, turn.run, turn.round + round};
  }
};

/// What the random streams of one run of a function start from.
detail::RandomKey random_key(u64 seed, u64 tick, const FunctionInfo& function, const Turn& turn, u64 salt);

/// What this thread is running, for the handler of a fatal signal.
struct RunningSystem {
  u64 tick = 0;
  const char* system = nullptr;  ///< Null outside a model's own code.
};
inline thread_local RunningSystem running_system;

/// For a function with no table, `chunk` is 0.
void run_function(SliceState& state, ThreadState& thread, const op::Run& op, u32 chunk, const TickContext& context);
/// Runs a table's generator on rows that are in no chunk yet.
void run_generator(SliceState& state, ThreadState& thread, u32 table, Rows& rows);

}  // namespace lockstep::engine
