#include "sink/round_table.hpp"

#include <spdlog/spdlog.h>

namespace lockstep::sink {
namespace {

using namespace proto;
using engine::Parcel;

/// While more than this many parcels are on their way to workers, senders get no credit for more.
constexpr u32 most_forwarded = 8;

}  // namespace

RoundTable::RoundTable(Role& role, const engine::Schema& schema, record::Recorder& recorder, Merge merge, Tell tell)
    : role_(role),
      schema_(schema),
      recorder_(recorder),
      merge_(std::move(merge)),
      tell_(std::move(tell)),
      tally_(schema),
      checks_restore_(recorder.start() != nullptr) {}

void RoundTable::receive(Peer from, Message& message) {
  if (const auto* assign = std::get_if<Assign>(&message)) return seat(from, *assign);
  const auto seated = slices_.find(from);
  if (seated == slices_.end()) return;
  if (auto* arrive = std::get_if<Arrive>(&message)) take(seated->second, *arrive);
  if (auto* report = std::get_if<Report>(&message)) take(seated->second, *report);
  if (auto* freight = std::get_if<Freight>(&message)) take(seated->second, *freight);
  if (std::holds_alternative<Credit>(message)) {
    if (restoring_) return restoring_->credit();
    forwarded_ -= std::min(forwarded_, 1U);
  }
  settle_credits();
}

void RoundTable::pump() {
  if (restoring_ && restoring_->pump(role_)) restoring_.reset();
}

void RoundTable::seat(Peer from, const Assign& assign) {
  if (seats_.empty()) {
    assign.partition.check(schema_);
    seats_.resize(assign.partition.slices());
  }
  if (assign.partition.slices() != seats_.size() || seats_[assign.slice].peer)
    return role_.send(from, Fail{2, "another worker holds that slice"});
  seats_[assign.slice].peer = from;
  slices_[from] = assign.slice;
  for (Parcel& parcel : std::exchange(seats_[assign.slice].unsent, {})) {
    --forwarded_;
    forward(assign.slice, std::move(parcel));
  }
  if (!checks_restore_ || slices_.size() < seats_.size()) return;
  std::vector<Peer> peers(seats_.size());
  for (const auto& [peer, slice] : slices_) peers[slice] = peer;
  restoring_.emplace(recorder_.read_start(), schema_, assign.partition, std::move(peers));
}

void RoundTable::take(u32 slice, Freight& freight) {
  Seat& seat = seats_[slice];
  for (Parcel& parcel : freight.parcels) {
    if (freight.purpose == Freight::Purpose::state) {
      recorder_.run()->add_state(parcel);
    } else if (freight.purpose == Freight::Purpose::report) {
      seat.report_parcels.push_back(std::move(parcel));
    } else if (const u32 to = parcel.to; to != Parcel::everyone) {
      forward(to, std::move(parcel));
    } else {
      for (u32 other = 0; other < seats_.size(); ++other) {
        if (other != slice) forward(other, parcel);
      }
    }
  }
  if (!freight.last) return owed_credit_.push_back(seat.peer.value());
  seat.saved = freight.hash;
  if (all_seats([](const Seat& other) { return other.saved.has_value(); })) seal_checkpoint();
}

// What is too large to wait for the barrier is passed on at once, so that the sink never holds much of the world.
void RoundTable::forward(u32 slice, Parcel parcel) {
  Seat& seat = seats_.at(slice);
  ++forwarded_;
  if (!seat.peer) return seat.unsent.push_back(std::move(parcel));
  Message message = Freight{};
  std::get<Freight>(message).parcels.push_back(std::move(parcel));
  role_.send(*seat.peer, message);
}

void RoundTable::settle_credits() {
  for (; !owed_credit_.empty() && forwarded_ <= most_forwarded; owed_credit_.pop_front())
    role_.send(owed_credit_.front(), Credit{});
}

void RoundTable::seal_checkpoint() {
  engine::Hash hash;
  for (Seat& seat : seats_) hash += std::exchange(seat.saved, std::nullopt).value();
  recorder_.run()->seal_checkpoint(hash);
  spdlog::info("saved tick {}", progress_.tick);
  Progress saved{.tick = progress_.tick, .hashes = {hash}, .checkpointed = true};
  tell_(saved);
}

void RoundTable::take(u32 slice, Arrive& arrive) {
  if (arrive.barrier != barrier_ || seats_[slice].arrival)
    throw std::runtime_error("a worker came to a barrier out of turn");
  seats_[slice].arrival = std::move(arrive.bundle);
  if (!all_seats([](const Seat& seat) { return seat.arrival.has_value(); })) return;
  std::vector<engine::Bundle> bundles;
  bundles.reserve(seats_.size());
  for (Seat& seat : seats_) bundles.push_back(std::exchange(seat.arrival, std::nullopt).value());
  merge_(bundles);
  for (u32 to = 0; to < seats_.size(); ++to) {
    for (Freight& freight : take_overflow(Freight::Purpose::barrier, bundles[to].parcels)) {
      ++forwarded_;
      role_.send(seats_[to].peer.value(), std::move(freight));
    }
    role_.send(seats_[to].peer.value(), Release{barrier_, std::move(bundles[to])});
  }
  ++barrier_;
  ++progress_.barriers;
}

void RoundTable::take(u32 slice, Report& report) {
  if (report.ticks.empty()) throw std::runtime_error("a worker reported no ticks");
  Seat& seat = seats_[slice];
  std::vector<Parcel>& parcels = report.ticks.front().bundle.parcels;
  parcels.insert(parcels.begin(), std::move_iterator(seat.report_parcels.begin()),
                 std::move_iterator(seat.report_parcels.end()));
  seat.report_parcels.clear();
  if (report.ends_task) seat.task_ends.emplace_back(report.ticks.back().tick, std::move(report.samples));
  std::ranges::move(report.ticks, std::back_inserter(seat.ticks));
  record_ticks();
}

void RoundTable::record_ticks() {
  std::vector<engine::Bundle> reports(seats_.size());
  while (all_seats([](const Seat& seat) { return !seat.ticks.empty(); })) {
    const u64 tick = seats_.front().ticks.front().tick;
    const bool ends_task = !seats_.front().task_ends.empty() && seats_.front().task_ends.front().first == tick;
    for (std::size_t slice = 0; slice < seats_.size(); ++slice) {
      Seat& seat = seats_[slice];
      if (seat.ticks.front().tick != tick) throw std::runtime_error("workers reported different ticks");
      reports[slice] = std::move(seat.ticks.front().bundle);
      seat.ticks.pop_front();
      if (!ends_task || seat.task_ends.empty()) continue;
      std::ranges::copy(seat.task_ends.front().second, std::back_inserter(progress_.samples));
      seat.task_ends.pop_front();
    }
    engine::TickRecord record = tally_.add_up(tick, reports);
    if (std::exchange(checks_restore_, false)) {
      record::check_restored(*recorder_.start(), record.hash.value_or(engine::Hash{}));
      record.series = recorder_.start()->series;
    } else {
      recorder_.add(record);
    }
    progress_.tick = tick;
    progress_.entities.push_back(record.entities);
    std::ranges::copy(record.series, std::back_inserter(progress_.series));
    progress_.glimpse = std::move(record.glimpse.parcels);
    if (record.hash) progress_.hashes.push_back(*record.hash);
    if (!ends_task) continue;
    tell_(progress_);
    progress_ = {.tick = tick};
  }
}

}  // namespace lockstep::sink
