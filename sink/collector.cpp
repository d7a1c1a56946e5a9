#include "sink/collector.hpp"

#include <spdlog/spdlog.h>

namespace lockstep::sink {

using namespace proto;

Collector::Collector(const engine::Schema& schema, record::Recorder& recorder, u32 slices, Tell tell)
    : recorder_(recorder),
      tell_(std::move(tell)),
      merger_(schema),
      slices_(slices),
      checks_restore_(recorder.start() != nullptr) {}

void Collector::take(u32 slice, BulkParcels& bulk) {
  if (bulk.purpose == BulkParcels::Purpose::report) {
    std::ranges::move(bulk.parcels, std::back_inserter(slices_[slice].parcels));
    return;
  }
  for (const engine::Parcel& parcel : bulk.parcels) recorder_.run()->add_state(parcel);
  if (!bulk.last) return;
  slices_[slice].saved = bulk.hash;
  if (std::ranges::all_of(slices_, [](const Pending& each) { return each.saved.has_value(); })) seal_checkpoint();
}

void Collector::seal_checkpoint() {
  engine::Hash hash;
  for (Pending& slice : slices_) hash += std::exchange(slice.saved, {}).value();
  recorder_.run()->seal_checkpoint(hash);
  spdlog::info("saved tick {}", progress_.tick);
  Progress saved{.tick = progress_.tick, .hashes = {hash}, .checkpointed = true};
  tell_(saved);
}

void Collector::take(u32 slice, Report& report) {
  if (report.ticks.empty()) throw std::runtime_error("a worker reported no ticks");
  Pending& pending = slices_[slice];
  std::vector<engine::Parcel>& parcels = report.ticks.front().bundle.parcels;
  parcels.insert(parcels.begin(), std::move_iterator(pending.parcels.begin()),
                 std::move_iterator(pending.parcels.end()));
  pending.parcels.clear();
  if (report.ends_task) pending.task_ends.emplace_back(report.ticks.back().tick, std::move(report.samples));
  std::ranges::move(report.ticks, std::back_inserter(pending.ticks));
  while (std::ranges::none_of(slices_, [](const Pending& each) { return each.ticks.empty(); })) record_tick();
}

void Collector::record_tick() {
  const Pending& first = slices_.front();
  const u64 tick = first.ticks.front().tick;
  const bool ends_task = !first.task_ends.empty() && first.task_ends.front().first == tick;
  std::vector<engine::Bundle> reports;
  for (Pending& slice : slices_) {
    if (slice.ticks.front().tick != tick) throw std::runtime_error("workers reported different ticks");
    reports.push_back(std::move(slice.ticks.front().bundle));
    slice.ticks.pop_front();
    if (!ends_task || slice.task_ends.empty()) continue;
    std::ranges::copy(slice.task_ends.front().second, std::back_inserter(progress_.samples));
    slice.task_ends.pop_front();
  }
  engine::TickRecord record = merger_.add_up(tick, reports);
  if (checks_restore_) {
    record::check_restored(*recorder_.start(), record.hash.value_or(engine::Hash{}));
    record.series = recorder_.start()->series;
    checks_restore_ = false;
  } else {
    recorder_.add(record);
  }
  progress_.tick = tick;
  progress_.has_stopped = record.has_stopped;
  progress_.entities.push_back(record.entities);
  std::ranges::copy(record.series, std::back_inserter(progress_.series));
  progress_.preview = std::move(record.preview.parcels);
  if (record.hash) progress_.hashes.push_back(*record.hash);
  if (!ends_task) return;
  tell_(progress_);
  progress_ = {.tick = tick};
}

}  // namespace lockstep::sink
