// Carries out the ops of one stage, on all threads.
#pragma once

#include "engine/call/run_function.hpp"
#include "engine/call/threads.hpp"
#include "engine/observe/timeline.hpp"
#include "engine/observe/workload.hpp"
#include "engine/tick/profile.hpp"

namespace lockstep::engine {

class StageRunner {
 public:
  StageRunner(SliceState& state, Threads& threads, const TickContext& context, const Workload& workload,
              Timeline& timeline)
      : state_(state),
        threads_(threads),
        context_(context),
        workload_(workload),
        timeline_(timeline),
        profile_(state.schema, state.options.threads) {}

  /// With `hashing`, the last stage also hashes the chunks that have changed.
  void run(const Stage& stage, GraphTiming& timing, bool hashing);
  [[nodiscard]] Profile& profile() { return profile_; }
  [[nodiscard]] const Profile& profile() const { return profile_; }

 private:
  struct OpRunner;

  [[nodiscard]] u32 jobs_of(const Pass& pass) const;
  [[nodiscard]] bool watches_variables() const;
  [[nodiscard]] std::string systems_of(const Stage& stage) const;
  void run_job(const Stage& stage, u32 node, u32 index, u32 thread);
  void run_pass(const Pass& pass, u32 index, u32 thread);

  SliceState& state_;
  Threads& threads_;
  const TickContext& context_;
  const Workload& workload_;
  Timeline& timeline_;
  Profile profile_;
  std::vector<u32> widths_;
  u64 stages_run_ = 0;
  bool hashing_ = false;
};

}  // namespace lockstep::engine
