// Where a slice's time goes, which the balancer and the live page ask for. No result depends on it.
#pragma once

#include "engine/base/stopwatch.hpp"
#include "engine/observe/preview.hpp"
#include "engine/storage/store.hpp"

namespace lockstep::engine {

class Workload {
 public:
  /// With `timing`, it also counts the time spent computing and at barriers.
  Workload(const Schema& schema, std::span<const Store> stores, bool has_other_slices, bool timing)
      : schema_(schema), stores_(stores), is_shared_(has_other_slices), timing_(timing) {}

  /// Time in which other slices could be waiting for this one.
  [[nodiscard]] Stopwatch time_stage() { return Stopwatch(is_shared_ ? &waited_for_seconds_ : nullptr); }
  [[nodiscard]] Stopwatch time_chunk(u32 table, u32 chunk) const {
    return Stopwatch(is_shared_ && table != none ? &stores_[table][chunk].seconds : nullptr);
  }
  [[nodiscard]] Stopwatch time_busy() { return Stopwatch(timing_ ? &load_.busy : nullptr); }
  void arrive_at_barrier() {
    if (timing_) arrived_ = tuning.now();
  }
  void leave_barrier() {
    if (timing_) load_.waiting += seconds_since(arrived_);
  }

  /// Weighs places by the seconds spent on them since the last call or, unless `is_timed`, by their rows.
  [[nodiscard]] std::vector<Sample> take_samples(bool is_timed);
  void forget_times();
  /// Adds this slice's part of a preview: sampled rows, and its load since the last one.
  void add_preview(std::span<const u64> strides, u32 slice, ThreadScratch& scratch, std::vector<Parcel>& parcels);

 private:
  const Schema& schema_;
  std::span<const Store> stores_;
  bool is_shared_, timing_;
  double waited_for_seconds_ = 0;
  Preview::Load load_;
  Time previewed_ = tuning.now(), arrived_;
};

}  // namespace lockstep::engine
