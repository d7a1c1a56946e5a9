#include "worker/epoch.hpp"

#include <spdlog/spdlog.h>

namespace lockstep::worker {
namespace {

using namespace proto;

/// Messages of parcels that the sink has not answered. It bounds what one worker can make the sink hold.
constexpr u32 bulk_window = 3;

engine::Options with(engine::Options options, const Assign& assign) {
  options.hashing = assign.hashing;
  options.logging = assign.logging;
  options.tracing = assign.tracing;
  options.timing = true;
  return options;
}

}  // namespace

WorkerEpoch::WorkerEpoch(Role& role, const engine::Schema& schema, const engine::Schedule& schedule,
                         engine::Options options, const Assign& assign)
    : role_(role),
      schema_(schema),
      assignment_(assign),
      slice_(schema, schedule, with(options, assign), assign.partition, assign.slice) {
  spdlog::info("working on slice {} of {}, with {} thread{} and {} vector code", assign.slice + 1,
               assign.partition.slices(), options.threads, options.threads == 1 ? "" : "s",
               options.simd == engine::Simd::none ? "no" : engine::name_of(options.simd));
  role.send(sink_peer, assign);
}

void WorkerEpoch::receive(Peer from, Message& message) {
  if (auto* bulk = std::get_if<BulkParcels>(&message)) take(from, *bulk);
  if (auto* release = std::get_if<Release>(&message)) take(*release);
  if (std::holds_alternative<Credit>(message)) bulk_in_flight_ -= std::min(bulk_in_flight_, 1U);
  if (std::holds_alternative<Checkpoint>(message)) orders_.emplace_back();
  if (auto* task = std::get_if<Task>(&message)) {
    const auto exists = [&](const engine::Turn& turn) { return turn.system < schema_.systems.size(); };
    if (!std::ranges::all_of(task->agenda, exists))
      throw std::runtime_error("a task names a system that the model lacks");
    orders_.emplace_back(std::move(*task));
  }
}

void WorkerEpoch::take(Peer from, BulkParcels& bulk) {
  if (!bulk.last) role_.send(from, Credit{});
  if (bulk.purpose != BulkParcels::Purpose::state) {
    std::ranges::move(bulk.parcels, std::back_inserter(early_parcels_));
    return;
  }
  if (state_ != State::loading) throw std::runtime_error("rows came for a slice that is not loading");
  for (const engine::Parcel& parcel : bulk.parcels) slice_.load(parcel);
  if (!bulk.last) return;
  if (assignment_.restores) {
    slice_.restore();
  } else {
    slice_.populate(engine::Origin(schema_, assignment_.first_free));
  }
  state_ = State::idle;
}

void WorkerEpoch::take(Release& release) {
  if (state_ != State::at_barrier || release.barrier != barrier_)
    throw std::runtime_error("a barrier was released out of turn");
  std::ranges::move(release.bundle.parcels, std::back_inserter(early_parcels_));
  release.bundle.parcels = std::exchange(early_parcels_, {});
  slice_.resume(release.bundle);
  ++barrier_;
  state_ = State::computing;
}

bool WorkerEpoch::work() {
  flush();
  if (state_ == State::idle && !orders_.empty()) start_order();
  while (state_ == State::computing && for_sink_.empty()) compute();
  while (state_ == State::saving && for_sink_.empty()) save();
  return state_ == State::idle && !orders_.empty();
}

void WorkerEpoch::start_order() {
  std::optional<Task> order = std::move(orders_.front());
  orders_.pop_front();
  state_ = order ? State::computing : State::saving;
  if (!order) return static_cast<void>(saving_.emplace(slice_.state()));
  // The ventilator runs ahead of what it knows. A restored world reports once, even if its run had stopped.
  if (has_reported_stop_) {
    state_ = State::idle;
    return;
  }
  task_ = std::move(*order);
  if (!task_.partition.cuts.empty()) slice_.repartition(task_.partition);
  begin_tick();
}

void WorkerEpoch::begin_tick() {
  const bool is_last = task_.ticks == 1;
  slice_.begin(task_.first_tick, task_.agenda, task_.hashes_last && is_last,
               is_last ? task_.strides : std::span<const u64>());
}

void WorkerEpoch::compute() {
  if (std::optional<engine::Bundle> bundle = slice_.advance()) {
    std::ranges::move(take_overflow(BulkParcels::Purpose::barrier, bundle->parcels), std::back_inserter(for_sink_));
    for_sink_.emplace_back(Arrive{barrier_, std::move(*bundle)});
    state_ = State::at_barrier;
  } else {
    end_tick();
  }
  flush();
}

// Nothing waits for a report, so small ones are saved up until the task ends.
void WorkerEpoch::end_tick() {
  constexpr std::size_t worth_sending = std::size_t{256} << 10;
  const auto post_report = [&] {
    for_sink_.emplace_back(std::exchange(report_, {}));
    report_bytes_ = 0;
  };
  engine::Bundle bundle = slice_.report();
  report_bytes_ += (bundle.sums.size() + bundle.maxima.size()) * sizeof(u64);
  for (const engine::Parcel& parcel : bundle.parcels) report_bytes_ += parcel.bytes.size();
  // The sink gives an overflow to the first tick of the report that follows it.
  std::vector<BulkParcels> overflow = take_overflow(BulkParcels::Purpose::report, bundle.parcels);
  const bool is_large = report_bytes_ > worth_sending || !overflow.empty();
  if (is_large && !report_.ticks.empty()) post_report();
  std::ranges::move(overflow, std::back_inserter(for_sink_));
  report_.ticks.push_back({task_.first_tick++, std::move(bundle)});
  --task_.ticks;
  has_reported_stop_ = slice_.state().has_stopped;
  report_.ends_task = task_.ticks == 0 || has_reported_stop_;
  if (report_.ends_task) {
    if (task_.wants_samples) report_.samples = slice_.take_samples();
    state_ = State::idle;
  } else {
    begin_tick();
  }
  if (is_large || report_.ends_task) post_report();
}

void WorkerEpoch::save() {
  BulkParcels bulk{BulkParcels::Purpose::state};
  if (std::optional<engine::Parcel> parcel = saving_.value().next()) {
    bulk.parcels.push_back(std::move(*parcel));
  } else {
    bulk.last = true;
    bulk.hash = slice_.hash();
    saving_.reset();
    state_ = State::idle;
  }
  for_sink_.emplace_back(std::move(bulk));
  flush();
}

void WorkerEpoch::flush() {
  for (; !for_sink_.empty(); for_sink_.pop_front()) {
    if (const auto* bulk = std::get_if<BulkParcels>(&for_sink_.front()); bulk != nullptr && !bulk->last) {
      if (bulk_in_flight_ == bulk_window) return;
      ++bulk_in_flight_;
    }
    role_.send(sink_peer, for_sink_.front());
  }
}

}  // namespace lockstep::worker
