// Turns the steps of a plan into ops, and gathers those into stages.
#pragma once

#include "engine/base/assert.hpp"
#include "engine/plan/program.hpp"

namespace lockstep::engine {

/// It keeps `program.after` up to date.
class StageBuilder {
 public:
  StageBuilder(const Schema& schema, const Schedule& schedule, Program& program, u32 slices)
      : schema_(schema),
        schedule_(schedule),
        program_(program),
        known_(program.after),
        slices_(slices),
        has_pending_(schema.tables.size()),
        may_die_(schema.tables.size()) {}

  void add_run(u32 step);
  void add_commit(u32 step);
  /// Ends the stage, with the ops that go before and after such a barrier.
  void add_barrier(Barrier barrier);
  void finish();

  /// The birth buffers that a barrier must count before the next commit can number them.
  std::vector<u32> uncounted;

 private:
  void add_run(const FunctionInstance& instance, u32 step);
  void take_views(const FunctionInfo& function, u32 step);
  void add_aftermath(const FunctionInfo& function, u32 step);
  void end_stage(std::optional<Barrier> barrier, std::vector<CollectiveOp> collectives = {});

  const Schema& schema_;
  const Schedule& schedule_;
  Program& program_;
  KnownState& known_;
  u32 slices_;
  std::vector<bool> has_pending_;  // For each table: deaths or changes of presence await a commit.
  std::vector<bool> may_die_;      // Deaths do.
  std::vector<u32> unborn_;        // The birth buffers of the next commit.
  std::vector<Op> ops_;
  std::vector<u32> steps_;
};

}  // namespace lockstep::engine
