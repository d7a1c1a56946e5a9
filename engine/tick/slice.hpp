// One slice of a world, as a state machine that goes from barrier to barrier. It knows nothing of transport.
#pragma once

#include "engine/collective/collective.hpp"
#include "engine/observe/report.hpp"
#include "engine/tick/program_cache.hpp"
#include "engine/tick/stage_runner.hpp"

namespace lockstep::engine {

class Slice {
 public:
  Slice(const Schema& schema, const Schedule& schedule, const Options& options, Partition partition, u32 index);

  /// Takes a parcel of a loaded table or a saved world, as `route_state` addressed it.
  void load(const Parcel& parcel);
  /// Generates the tables that were not loaded. Tick 0 comes next.
  void populate(const Origin& origin);
  /// Ends the loading of a saved world. Any tick may come next.
  void restore();
  /// Between ticks, moves the boundaries. Rows cross at the next barrier.
  void repartition(const Partition& partition);

  /// With `strides`, from `sampling_strides`, the tick's report has a preview.
  void begin(u64 tick, const Agenda& agenda, bool hashing, std::span<const u64> strides = {});
  /// Runs to the next barrier and returns what this slice brings to it, or nothing at the end of the tick.
  std::optional<Bundle> advance();
  /// Crosses the barrier. It may empty the release.
  void resume(Bundle& release);
  /// This slice's part of the tick that has just ended.
  Bundle report();

  /// Where this slice's work has been since the last call, in seconds; before any tick has run, where its rows lie.
  [[nodiscard]] std::vector<Sample> take_samples() { return workload_.take_samples(context_.serial > 1); }
  /// This slice's part of the world hash, between ticks.
  [[nodiscard]] Hash hash() { return state_.hash(false); }
  [[nodiscard]] const SliceState& state() const { return state_; }
  [[nodiscard]] const Profile& profile() const { return runner_.profile(); }
  [[nodiscard]] const Program& program() const { return current_->program; }
  [[nodiscard]] const Stage& stage() const { return program().stages[stage_]; }
  [[nodiscard]] Hash latest_step_hash() const { return step_hashes_.back(); }

 private:
  void begin_section();
  /// False if the tick has ended.
  bool end_section();
  /// Runs the stage's collectives on to their next barrier, if they have one.
  std::optional<Bundle> advance_collectives();
  void note_timings();

  SliceState state_;
  Threads threads_;
  Workload workload_;
  Timeline timeline_;
  TickContext context_;
  StageRunner runner_;
  KnownState known_;
  ProgramCache programs_;
  CollectiveContext collective_context_;
  std::optional<Collective> collective_;
  Agenda agenda_;
  std::vector<Section> sections_;
  TimedProgram* current_ = nullptr;
  std::size_t section_ = 0, stage_ = 0;
  std::vector<bool> added_to_;  // For each reduction, in this tick.
  bool hashing_ = false;
  double shared_seconds_ = 0;   // The work in a recent tick, if it is worth sharing among threads.
  u64 first_timed_serial_ = 0;  // Moving rows is not the work that is to be balanced.
  std::vector<u64> strides_;
  std::vector<Hash> step_hashes_;
};

}  // namespace lockstep::engine
