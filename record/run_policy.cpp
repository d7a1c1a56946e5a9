#include "record/run_policy.hpp"

namespace lockstep::record {
namespace {

/// The size of the rows that a row of the series counts.
double world_bytes(const engine::Schema& schema, std::span<const u64> series) {
  double bytes = 0;
  for (std::size_t table = 0; table < std::min(schema.tables.size(), series.size()); ++table) {
    const engine::TableInfo& info = schema.tables[table];
    bytes += static_cast<double>(series[table]) * info.state_layout.row_bytes * info.copies();
  }
  return bytes;
}

}  // namespace

std::vector<u64> RunPolicy::preview_strides(u64 tick, Time now) const {
  return options_.observer == nullptr ? std::vector<u64>() : options_.observer->ask_for_preview(tick, now);
}

void RunPolicy::note(FinishedTicks ticks, Time now) {
  if (ticks.has_stopped) last_tick_ = ticks.tick;
  summary.has_stopped |= ticks.has_stopped;
  if (options_.observer != nullptr) options_.observer->see_series(ticks.tick, ticks.series, now);
  if (!ticks.strides.empty() && !ticks.hashes.empty()) {
    options_.observer->see_preview(ticks.tick, ticks.hashes.back(), std::move(ticks.preview), std::move(ticks.strides),
                                   ticks.workers);
  }
  if (const double lateness = paced_from_ ? Seconds(now - start_of(ticks.tick + 1)).count() : 0; lateness > 0) {
    ++summary.late_ticks;
    summary.worst_lateness = std::max(summary.worst_lateness, lateness);
  }
  const bool is_first = !began_;
  if (is_first) began_ = checkpointed_ = now;
  summary.step_seconds = Seconds(now - *began_).count();
  if (ticks.tick < summary.tick) return;

  const u64 fresh = is_first ? 1 : ticks.tick - summary.tick;
  const auto last = [](auto values, u64 count) { return values.last(std::min<u64>(count, values.size())); };
  for (const u64 entities : last(ticks.entities, is_first ? 0 : fresh)) summary.entity_ticks += entities;
  if (options_.keeps_hashes) std::ranges::copy(last(ticks.hashes, fresh), std::back_inserter(summary.hashes));
  if (!ticks.hashes.empty()) summary.hash = ticks.hashes.back();
  const auto row = ticks.series.last(ticks.series.size() / ticks.entities.size());
  summary.series.assign(row.begin(), row.end());
  summary.tick = ticks.tick;
  if (options_.on_progress) options_.on_progress(ticks.tick);
}

void RunPolicy::pace_from(std::optional<u64> tick, Time now) {
  paced_from_.reset();
  if (options_.realtime && tick) paced_from_ = {*tick + 1, now};
}

RunPolicy::Time RunPolicy::start_of(u64 tick) const {
  constexpr double century = 3e9;  // The clock overflows after three.
  if (!paced_from_) return Time::min();
  const auto [first, then] = *paced_from_;
  const Seconds seconds(std::min(static_cast<double>(tick - first) / schema_.spec.rate, century));
  return then + std::chrono::duration_cast<Time::duration>(seconds);
}

bool RunPolicy::looks_after(u64 tick) const {
  const u64 every = options_.checkpoint_every;
  return options_.realtime || tick >= last_tick_ || (every != 0 && tick % every == 0) || spec_.snapshots.contains(tick);
}

bool RunPolicy::wants_checkpoint(u64 tick, Time now, bool is_stored, bool recovers) const {
  constexpr Seconds shortest_gap(5);
  constexpr double gap_per_cost = 30;
  constexpr double guessed_bytes_per_second = 100e6;
  const bool must_be_kept =
      tick >= last_tick_ || spec_.snapshots.contains(tick) || (tick == 0 && !spec_.inputs.empty());
  if (must_be_kept || tick == 0) return must_be_kept && is_stored;
  if (!is_stored && !recovers) return false;
  if (options_.checkpoint_every != 0) return tick % options_.checkpoint_every == 0;
  if (now - checkpointed_ < shortest_gap) return false;
  const Seconds guess(world_bytes(schema_, summary.series) / guessed_bytes_per_second);
  return now - checkpointed_ >= gap_per_cost * checkpoint_cost_.value_or(guess);
}

void RunPolicy::note_checkpoint(Time began, Time now) {
  checkpoint_cost_ = now - began;
  checkpointed_ = now;
}

}  // namespace lockstep::record
