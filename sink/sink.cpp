#include "sink/sink.hpp"

#include <spdlog/spdlog.h>

#include "engine/names.hpp"

namespace lockstep::sink {

using namespace proto;
using engine::none;
using engine::Parcel;

Sink::Sink(Transport& transport, std::span<const Definition> models, record::Outputs outputs)
    : Role(transport), models_(models), outputs_(std::move(outputs)) {}

void Sink::receive(Peer from, Message message, Time /*now*/) {
  const auto worker = workers_.find(from);
  if (const auto* hello = std::get_if<Hello>(&message)) {
    greet(from, *hello);
  } else if (from == ventilator_) {
    from_ventilator(message);
  } else if (worker != workers_.end() && worker->second != none) {
    from_worker(worker->second, message);
  } else if (const auto* assign = std::get_if<Assign>(&message); assign != nullptr && worker != workers_.end()) {
    seat(from, *assign);
  }
}

void Sink::greet(Peer from, const Hello& hello) {
  if (!accepts(from, hello, "sink")) return;
  if (hello.is_worker) {
    workers_.try_emplace(from, none);
    send(from, Ready{});
  } else if (ventilator_ && from != ventilator_) {
    send(from, Fail{2, "this sink already serves another ventilator"});
  } else {
    ventilator_ = from;
  }
}

void Sink::from_ventilator(Message& message) {
  if (const auto* setup = std::get_if<Setup>(&message); setup != nullptr && !schema_) set_up(*setup);
  if (const auto* failure = std::get_if<Fail>(&message)) fail({failure->status, failure->reason});
  if (std::holds_alternative<Finish>(message)) finish();
}

void Sink::set_up(const Setup& setup) {
  schema_ = build_model(models_, setup);
  if (setup.recipe.resumes && outputs_.directory.empty())
    engine::refuse("to go on with a run, the sink needs its directory as --out");
  tally_ = std::make_unique<engine::Tally>(*schema_);
  recorder_ = std::make_unique<record::Recorder>(*schema_, setup.recipe, outputs_);
  Ready ready{
      .records = !outputs_.directory.empty(), .traces = !outputs_.trace.empty(), .hashes = !outputs_.hashes.empty()};
  if (const record::Seal* start = recorder_->start()) {
    ready.restores = start->tick;
    ready.samples = start->samples;
    tally_->resume(start->series);
    checks_restore_ = true;
  }
  spdlog::info("serving a run of {}", schema_->name);
  send(ventilator_.value_or(0), ready);
}

void Sink::finish() {
  if (recorder_) recorder_->finish();
  for (const auto& worker : workers_) send(worker.first, Finish{});
  send(ventilator_.value_or(0), Finish{});
  spdlog::info("the run is over");
  end({});
}

void Sink::seat(Peer from, const Assign& assign) {
  if (!schema_) return send(from, Fail{2, "this sink serves another ventilator; check --sink"});
  assign.partition.check(*schema_);
  if (seats_.empty()) {
    seats_.resize(assign.partition.slices());
    unsent_.resize(seats_.size());
  }
  if (assign.partition.slices() != seats_.size() || seats_[assign.slice].peer)
    return send(from, Fail{2, "another worker holds that slice"});
  seats_[assign.slice].peer = from;
  workers_[from] = assign.slice;
  for (Parcel& parcel : std::exchange(unsent_[assign.slice], {})) forward(assign.slice, std::move(parcel));
  if (!checks_restore_ || !all_seats([](const Seat& other) { return other.peer.has_value(); })) return;
  std::vector<Peer> peers;
  peers.reserve(seats_.size());
  for (const Seat& other : seats_) peers.push_back(other.peer.value_or(0));
  const auto path = record::checkpoint_path(outputs_.directory, recorder_->start()->tick);
  restoring_.emplace(std::make_unique<record::CheckpointReader>(path), *schema_, assign.partition, std::move(peers));
}

void Sink::from_worker(u32 slice, Message& message) {
  if (auto* arrive = std::get_if<Arrive>(&message)) return take(slice, *arrive);
  if (auto* report = std::get_if<Report>(&message)) return take(slice, *report);
  if (auto* freight = std::get_if<Freight>(&message)) return take(slice, *freight);
  if (std::holds_alternative<Credit>(message) && restoring_) restoring_->credit();
}

record::RunWriter& Sink::run() const {
  if (recorder_->run() == nullptr) throw std::runtime_error("a checkpoint came to a sink that has no directory");
  return *recorder_->run();
}

void Sink::take(u32 slice, Freight& freight) {
  Seat& seat = seats_[slice];
  for (Parcel& parcel : freight.parcels) {
    if (freight.purpose == Freight::Purpose::state) {
      run().add_state(parcel);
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
  if (freight.purpose != Freight::Purpose::state) return;
  if (!freight.last) return send(seat.peer.value_or(0), Credit{});
  seat.saved = true;
  if (!all_seats(&Seat::saved)) return;
  run().seal_checkpoint();
  for (Seat& other : seats_) other.saved = false;
  send_progress(true);
}

// What is too large to wait for the barrier is passed on at once, so that the sink never holds much of the world.
void Sink::forward(u32 slice, Parcel parcel) {
  const std::optional<Peer> peer = seats_.at(slice).peer;
  if (!peer) return unsent_[slice].push_back(std::move(parcel));
  Message message = Freight{};
  std::get<Freight>(message).parcels.push_back(std::move(parcel));
  send(*peer, message);
}

void Sink::take(u32 slice, Arrive& arrive) {
  if (arrive.barrier != barrier_ || seats_[slice].arrival)
    throw std::runtime_error("a worker came to a barrier out of turn");
  seats_[slice].arrival = std::move(arrive.bundle);
  if (!all_seats([](const Seat& seat) { return seat.arrival.has_value(); })) return;
  std::vector<engine::Bundle> bundles;
  bundles.reserve(seats_.size());
  for (Seat& seat : seats_) bundles.push_back(std::exchange(seat.arrival, std::nullopt).value_or(engine::Bundle{}));
  acknowledge(barrier_++, bundles);
}

void Sink::acknowledge(u64 barrier, std::vector<engine::Bundle>& bundles) {
  engine::release(bundles);
  for (std::size_t slice = 0; slice < seats_.size(); ++slice) {
    const Peer peer = seats_[slice].peer.value_or(0);
    send_overflow(transport(), peer, Freight::Purpose::barrier, bundles[slice].parcels);
    send(peer, Release{barrier, std::move(bundles[slice])});
  }
}

void Sink::take(u32 slice, Report& report) {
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

void Sink::record_ticks() {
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
    engine::TickRecord record = tally_->add_up(tick, reports);
    if (std::exchange(checks_restore_, false)) {
      record::check_restored(*recorder_->start(), record.hash.value_or(engine::Hash{}));
    } else {
      recorder_->add(record);
    }
    progress_.tick = tick;
    progress_.entity_ticks += record.entities;
    progress_.series = std::move(record.series);
    if (record.hash) progress_.hashes.push_back(*record.hash);
    if (ends_task) send_progress(false);
  }
}

void Sink::send_progress(bool checkpointed) {
  progress_.barriers = barrier_;
  progress_.bytes = transport().bytes();
  progress_.checkpointed = checkpointed;
  send(ventilator_.value_or(0), progress_);
  progress_.hashes.clear();
  progress_.samples.clear();
}

Time Sink::act(Time /*now*/) {
  if (restoring_ && restoring_->pump(transport())) restoring_.reset();
  return Time::max();
}

void Sink::lose(Peer peer, const std::string& how) {
  if (peer == ventilator_) return fail({1, "lost the ventilator: " + how});
  const auto worker = workers_.find(peer);
  if (worker == workers_.end()) return;
  if (worker->second != none)
    send(ventilator_.value_or(0),
         Fail{1, fmt::format("the sink lost the worker of slice {}: {}", worker->second + 1, how)});
  workers_.erase(worker);
}

void Sink::interrupt() { fail({1, "the sink was interrupted"}); }

void Sink::fail(Ending ending) {
  const Fail message{ending.status, ending.reason};
  if (ventilator_) send(*ventilator_, message);
  for (const auto& worker : workers_) send(worker.first, message);
  end(std::move(ending));
}

}  // namespace lockstep::sink
