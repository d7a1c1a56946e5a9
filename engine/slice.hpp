// One slice of a world, and the machine that runs its ticks from barrier to barrier. It knows nothing of transport.
#pragma once

#include <functional>
#include <list>
#include <optional>

#include "engine/populate.hpp"
#include "engine/report.hpp"
#include "engine/workload.hpp"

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

  /// With `strides`, from `sampling_strides`, the tick's report has a glimpse.
  void begin(u64 tick, const Agenda& agenda, bool hashing, std::span<const u64> strides = {});
  /// Runs to the next barrier and returns what this slice brings to it, or nothing at the end of the tick.
  std::optional<Bundle> advance();
  /// Spends a little of the wait at a barrier on sorting that would follow it. False if none is left.
  bool sort_ahead();
  /// Crosses the barrier.
  void resume(const Bundle& release);
  /// This slice's part of the tick that has just ended.
  Bundle report();

  /// Where this slice's work has been since the last call, in seconds; before any tick has run, where its rows lie.
  [[nodiscard]] std::vector<Sample> take_samples() { return workload_.take_samples(ticks_run_ > 1); }
  /// This slice's part of the world hash, between ticks.
  [[nodiscard]] Hash hash() { return hash_now(false); }
  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] const Program& program() const { return compiled_.front().program; }
  [[nodiscard]] const Stage& stage() const { return program().stages[stage_]; }
  [[nodiscard]] Hash latest_probe() const { return probes_.back(); }

 private:
  struct Compiled {
    Program program;
    std::vector<Pace> paces;
  };

  void choose_program(const Agenda& agenda);
  void rechunk();
  void open_nurseries();
  [[nodiscard]] u32 width_of(const Pass& pass) const;
  [[nodiscard]] bool goes_backwards(const Pass& pass);
  void run_stage(const Stage& stage, Pace& pace);
  [[nodiscard]] bool watches_variables();
  [[nodiscard]] std::string systems_of(const Stage& stage) const;
  void run_job(const Stage& stage, u32 node, u32 index, u32 thread);
  void run_pass(const Pass& pass, u32 index, u32 thread);
  void run_op(const Op& op, u32 index, u32 thread);

  void start_waiting();
  void stop_waiting();
  [[nodiscard]] Bundle pack(const Barrier& barrier);
  void close(u32 step, BundleReader& reader);
  [[nodiscard]] Accumulator collect(u32 reduction);
  [[nodiscard]] Hash hash_now(bool with_pending);

  const Schedule& schedule_;
  World world_;
  Crew crew_;
  Workload workload_;
  Knowledge known_;
  std::list<Compiled> compiled_;  // The latest first.
  Moment moment_;
  std::vector<bool> went_backwards_;  // For each table.
  bool hashing_ = false;
  std::size_t stage_ = 0;
  u32 sorted_ahead_ = 0;  // Chunks, at this barrier.
  std::vector<Jobs> widths_;
  double busy_seconds_ = 0;  // In a recent tick.
  u64 ticks_run_ = 0, stages_run_ = 0;
  u64 first_timed_tick_ = 0;  // Moving rows is not the work that is to be balanced.
  std::vector<u64> strides_;
  std::vector<Hash> probes_;
  Timeline timeline_;
};

}  // namespace lockstep::engine
