// What a run is asked to do besides computing, and what it says at its end. One process and a cluster share these.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "engine/glimpse.hpp"
#include "engine/hash.hpp"

namespace lockstep::record {

/// Someone who watches a run.
class Onlooker {
 public:
  using Time = std::chrono::steady_clock::time_point;

  virtual ~Onlooker() = default;
  /// Takes rows of the series, end to end, of which the last is this tick's.
  virtual void see_series(u64 tick, std::span<const u64> rows, Time now) = 0;
  /// The strides for a glimpse at this tick, or none if no glimpse is wanted.
  virtual std::vector<u64> ask_for_glimpse(u64 tick, Time now) = 0;
  /// `workers` has a name for each slice; in one process it is empty.
  virtual void see_glimpse(u64 tick, engine::Hash hash, std::vector<engine::Parcel> parcels, std::vector<u64> strides,
                           std::span<const std::string> workers) = 0;
};

struct Conduct {
  bool realtime = false;
  bool keeps_hashes = false;  ///< Hash every tick, and return them all.
  u64 checkpoint_every = 0;   ///< Ticks; 0 spaces checkpoints by their cost.
  std::function<void(u64 tick)> on_progress{};
  Onlooker* onlooker = nullptr;
};

struct Summary {
  u64 tick = 0;  ///< The last that was computed.
  engine::Hash hash{};
  std::vector<u64> series{};
  u64 entity_ticks = 0;
  double step_seconds = 0;
  u64 barriers = 0, bytes_sent = 0, recoveries = 0;
  u32 workers = 0;
  u64 late_ticks = 0;
  double worst_lateness = 0;
  bool interrupted = false;
  std::vector<engine::Hash> hashes{};
  std::vector<std::string> remarks{};  ///< Of a checked run.
};

/// Holds ticks to the wall clock. Each has its own slot, counted from the start so that lateness does not add up.
class Pacer {
 public:
  using Time = std::chrono::steady_clock::time_point;

  Pacer(double rate, u64 tick, Time now) : rate_(rate), first_(tick + 1), began_(now) {}

  [[nodiscard]] Time start_of(u64 tick) const {
    constexpr double century = 3e9;  // The clock overflows after three.
    const std::chrono::duration<double> seconds(std::min(static_cast<double>(tick - first_) / rate_, century));
    return began_ + std::chrono::duration_cast<Time::duration>(seconds);
  }

  /// A tick is late if it ends after its slot.
  void note_end(u64 tick, Time now, Summary& summary) const {
    const double lateness = std::chrono::duration<double>(now - start_of(tick + 1)).count();
    if (lateness <= 0) return;
    ++summary.late_ticks;
    summary.worst_lateness = std::max(summary.worst_lateness, lateness);
  }

 private:
  double rate_;
  u64 first_;
  Time began_;
};

}  // namespace lockstep::record
