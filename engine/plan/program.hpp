// How a slice executes one section of a tick: stages of fused passes, with a barrier between each two.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/job_graph.hpp"
#include "engine/plan/known_state.hpp"
#include "engine/plan/op.hpp"
#include "engine/plan/plan.hpp"

namespace lockstep::engine {

/// Where to put barriers. Every choice gives the same world.
enum class BarrierPolicy : u8 {
  fused,     ///< Only where data crosses slices.
  strict,    ///< Also after every phase, with a hash.
  stepwise,  ///< Also after every system, with a hash.
};

/// Ops that run back to back on each chunk of a table while it is in cache, or one op that has no table.
struct Pass {
  u32 table = none;
  std::vector<Op> ops;
  std::string name;
  /// A pass that it runs on each chunk just before searching that chunk, while both are in cache.
  u32 pulls = none;
  bool is_pulled = false;  ///< It then runs only on the chunks that were not searched.
};

struct Barrier {
  std::vector<u32> migrants{};    ///< Tables.
  std::vector<u32> halos{};       ///< Tables.
  std::vector<u32> mail{};        ///< Channels whose letters go to the slice that their place names.
  std::vector<u32> broadcasts{};  ///< Channels whose letters go to every slice.
  std::vector<u32> births{};      ///< Birth buffers to count.
  std::vector<u32> closes{};      ///< The steps that complete a reduction.
  u32 relay = none;               ///< The slice whose globals all take over.
  u32 step_hash = none;           ///< The last step before a hash is taken.
};

struct Stage {
  std::vector<Pass> passes{};
  JobGraph graph{};
  // Each stage but the last has one of these two.
  std::optional<Barrier> barrier;
  std::vector<CollectiveOp> collectives{};
  std::vector<u32> steps;  ///< Those of the plan that it runs.
};

/// Where the births in one buffer come from: one parameter of a function, in one step.
struct BirthSource {
  u32 parents = none;  ///< A table. Without one, every slice runs the function and has all its births.
  u32 table = 0;
  u32 step = 0;
};

struct Program {
  Program(const Schema& schema, const Schedule& schedule, const Section& section, const KnownState& known,
          BarrierPolicy barrier_policy, u32 slices);

  Agenda agenda;
  SectionEnd end;
  KnownState before, after;
  Plan plan;
  std::vector<Stage> stages;
  std::vector<BirthSource> birth_buffers;
  std::vector<bool> adds_to;  ///< For each reduction.
  std::vector<double> radii;  ///< For each table, the largest at which this tick searches it.
  /// For each channel: letters from the steps before this one are read before anything hashes or stores them.
  std::vector<u32> unhashed_before;
};

}  // namespace lockstep::engine
