// A whole world in one process: the same slices, plan and merging as a cluster, without the sockets.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/tick/slice.hpp"
#include "engine/tick/state_stream.hpp"

namespace lockstep::engine {

class Simulation {
 public:
  /// One of the next two must follow.
  Simulation(const Schema& schema, const Options& options, const Partition& partition);
  /// Makes the starting world. Tick 0 comes next.
  void start(const Inputs& inputs);
  void start(ParcelSource& inputs, const Origin& origin);
  /// Loads the world as it was saved after a tick, and returns its hash.
  Hash restore(ParcelSource& saved, u64 tick);

  /// Runs the next tick. `hashing` asks for its hash even if the options do not, and `strides` for a preview.
  TickRecord step(bool hashing = false, std::span<const u64> strides = {});
  /// Runs on to the next step hash that the barrier policy takes, and returns the hash there, or nothing at the end of
  /// a tick.
  std::optional<Hash> run_to_step_hash();
  /// Ends the tick that `run_to_step_hash` ran through.
  TickRecord end_tick() { return merger_.add_up(next_tick_++, bundles_); }
  /// The step of the plan that came just before the latest step hash.
  [[nodiscard]] const Step& hashed_step() const { return slices_.front().program().plan.steps[hashed_step_]; }
  void repartition(const Partition& partition);

  [[nodiscard]] u64 next_tick() const { return next_tick_; }
  /// Whether the model has ended the run.
  [[nodiscard]] bool has_stopped() const { return slices_.front().state().has_stopped; }
  /// The whole world, between two ticks.
  [[nodiscard]] std::unique_ptr<ParcelSource> state() const;
  /// A table in order of id, in its state layout.
  [[nodiscard]] Rows gather(u32 table) const;
  [[nodiscard]] const std::deque<Slice>& slices() const { return slices_; }

 private:
  void load(ParcelSource& source);
  void begin(bool hashing, std::span<const u64> strides = {});
  void begin_next(bool hashing, std::span<const u64> strides);

  const Schema& schema_;
  Schedule schedule_;
  ReportMerger merger_;
  std::deque<Slice> slices_;
  Agenda agenda_;
  std::vector<Bundle> bundles_;
  u64 next_tick_ = 0;
  bool in_tick_ = false, keeps_agenda_ = false;
  u32 hashed_step_ = 0;
};

}  // namespace lockstep::engine
