// All that a run decides between its ticks: when to checkpoint, how fast to go, what to show and what to count. One
// process and a cluster share it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "engine/observe/preview.hpp"
#include "engine/tick/profile.hpp"
#include "record/recorder.hpp"

namespace lockstep::record {

/// Someone who watches a run.
class RunObserver {
 public:
  using Time = std::chrono::steady_clock::time_point;

  virtual ~RunObserver() = default;
  /// Takes rows of the series, end to end, of which the last is this tick's.
  virtual void see_series(u64 tick, std::span<const u64> rows, Time now) = 0;
  /// The strides for a preview at this tick, or none if no preview is wanted.
  virtual std::vector<u64> ask_for_preview(u64 tick, Time now) = 0;
  /// `workers` has a name for each slice; in one process it is empty.
  virtual void see_preview(u64 tick, engine::Hash hash, std::vector<engine::Parcel> parcels, std::vector<u64> strides,
                           std::span<const std::string> workers) = 0;
};

struct RunOptions {
  bool realtime = false;
  bool keeps_hashes = false;  ///< Hash every tick, and return them all.
  u64 checkpoint_every = 0;   ///< Ticks; 0 spaces checkpoints by their cost.
  std::function<void(u64 tick)> on_progress{};
  RunObserver* observer = nullptr;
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
  bool has_stopped = false;  ///< The model has ended the run.
  std::vector<engine::Hash> hashes{};
  std::vector<std::string> remarks{};           ///< Of a checked run.
  std::vector<engine::ProfileEntry> profile{};  ///< Of a profiled one. It adds up to `step_seconds` for each thread.
};

/// Ticks that have just ended. The last is `tick`.
struct FinishedTicks {
  u64 tick = 0;
  std::span<const engine::Hash> hashes;  ///< Of the last few, as many as were hashed.
  std::span<const u64> series;           ///< A row for each.
  std::span<const u64> entities;         ///< In each.
  std::vector<u64> strides{};            ///< Empty unless the last has a preview.
  std::vector<engine::Parcel> preview{};
  std::span<const std::string> workers{};
  bool has_stopped = false;
};

class RunPolicy {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Seconds = std::chrono::duration<double>;

  RunPolicy(const engine::Schema& schema, const RunSpec& spec, RunOptions options)
      : schema_(schema), spec_(spec), options_(std::move(options)), last_tick_(spec.ticks) {}

  [[nodiscard]] const RunOptions& options() const { return options_; }
  /// As asked for, until the model ends the run sooner.
  [[nodiscard]] u64 last_tick() const { return last_tick_; }
  [[nodiscard]] bool has_begun() const { return began_.has_value(); }

  /// The strides for a preview of this tick, or none.
  std::vector<u64> preview_strides(u64 tick, Time now) const;
  /// A tick that is computed again after a rollback counts once.
  void note(FinishedTicks ticks, Time now);

  /// With `realtime`, holds the ticks after this one to the wall clock. Each has its own slot, counted from now so that
  /// lateness does not add up. Without a tick, nothing is held.
  void pace_from(std::optional<u64> tick, Time now);
  [[nodiscard]] Time start_of(u64 tick) const;

  /// Whether something may have to be done after this tick, so that it cannot be run in one go with the next.
  [[nodiscard]] bool looks_after(u64 tick) const;
  /// `is_stored` says that the run has a directory, and `recovers` that it needs checkpoints to go back to. Those that
  /// are not asked for are spaced so as to take under 5% of the run.
  [[nodiscard]] bool wants_checkpoint(u64 tick, Time now, bool is_stored, bool recovers) const;
  void note_checkpoint(Time began, Time now);

  Summary summary;

 private:
  const engine::Schema& schema_;
  const RunSpec& spec_;
  RunOptions options_;
  u64 last_tick_;
  std::optional<Time> began_;  // When the first world was ready.
  std::optional<std::pair<u64, Time>> paced_from_;
  Time checkpointed_;
  std::optional<Seconds> checkpoint_cost_;
};

}  // namespace lockstep::record
