// Where a slice's time goes, which the balancer and the live page ask for. No result depends on it.
#pragma once

#include "engine/glimpse.hpp"
#include "engine/stopwatch.hpp"
#include "engine/world.hpp"

namespace lockstep::engine {

class Workload {
 public:
  explicit Workload(const World& world) : world_(world), is_shared_(world.partition.slices() > 1) {}

  /// Time in which other slices could be waiting for this one.
  [[nodiscard]] Stopwatch time_stage() { return Stopwatch(is_shared_ ? &waited_for_seconds_ : nullptr); }
  [[nodiscard]] Stopwatch time_chunk(u32 table, u32 chunk) const {
    return Stopwatch(is_shared_ && table != none ? &world_.stores[table][chunk].seconds : nullptr);
  }
  [[nodiscard]] Stopwatch time_busy() { return Stopwatch(world_.options.timing ? &load_.busy : nullptr); }
  void arrive_at_barrier() {
    if (world_.options.timing) arrived_ = Timer::now();
  }
  void leave_barrier() {
    if (world_.options.timing) load_.waiting += seconds_since(arrived_);
  }

  /// Weighs places by the seconds spent on them since the last call or, unless `is_timed`, by their rows.
  [[nodiscard]] std::vector<Sample> take_samples(bool is_timed);
  void forget_times();
  /// Adds this slice's part of a glimpse: sampled rows, and its load since the last one.
  void add_glimpse(std::span<const u64> strides, RowFinder& finder, std::vector<Parcel>& parcels);

 private:
  const World& world_;
  bool is_shared_;
  double waited_for_seconds_ = 0;
  Glimpse::Load load_;
  Timer::time_point glimpsed_ = Timer::now(), arrived_;
};

}  // namespace lockstep::engine
