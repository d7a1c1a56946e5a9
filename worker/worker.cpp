#include "worker/worker.hpp"

#include <spdlog/spdlog.h>

#include "engine/names.hpp"
#include "engine/self_check.hpp"

namespace lockstep::worker {

using namespace proto;

Worker::Worker(Transport& transport, std::span<const Definition> models, const engine::Options& options,
               const std::string& name)
    : Role(transport), models_(models), options_(options) {
  for (const Peer peer : {ventilator_peer, sink_peer}) send(peer, Hello{.is_worker = true, .name = name});
}

void Worker::on(Peer from, auto& /*unexpected*/) {
  throw std::runtime_error(
      fmt::format("the address given for the {} answers as something else; check --ventilator and --sink",
                  from == sink_peer ? "sink" : "ventilator"));
}

void Worker::receive(Peer from, Message message, Time /*now*/) {
  std::visit([&](auto& body) { this->on(from, body); }, message);
}

engine::Slice& Worker::slice() const {
  if (!slice_) throw std::runtime_error("work came before a slice");
  return *slice_;
}

void Worker::on(Peer from, Setup& setup) {
  if (from != ventilator_peer || schema_) return on(from, from);
  if (const auto difference = engine::first_difference(setup.arithmetic, engine::floating_point_check(options_.simd))) {
    engine::refuse(
        "this machine computes differently: here {}, and at the ventilator {}. Check that nothing was built with "
        "fast-math",
        difference->second, difference->first);
  }
  schema_ = build_model(models_, setup);
  schedule_ = std::make_unique<engine::Schedule>(*schema_);
  options_.seed = setup.recipe.seed;
  options_.pacing = setup.recipe.pacing;
  announce_if_ready();
}

void Worker::on(Peer from, Ready& /*ready*/) {
  if (from != sink_peer) return on(from, from);
  sink_knows_us_ = true;
  announce_if_ready();
}

void Worker::announce_if_ready() {
  if (!schema_ || !sink_knows_us_) return;
  spdlog::info("joined a run of {}", schema_->name);
  send(ventilator_peer, Ready{});
}

void Worker::on(Peer from, Assign& assign) {
  if (!schema_ || slice_) return on(from, from);
  assignment_ = assign;
  options_.hashing = assign.hashing;
  options_.logging = assign.logging;
  options_.tracing = assign.tracing;
  slice_ = std::make_unique<engine::Slice>(*schema_, *schedule_, options_, assign.partition, assign.slice);
  spdlog::info("working on slice {} of {}, with {} thread{} and {} vector code", assign.slice + 1,
               assign.partition.slices(), options_.threads, options_.threads == 1 ? "" : "s",
               options_.simd == engine::Simd::none ? "no" : engine::name_of(options_.simd));
  send(sink_peer, assign);
  state_ = State::loading;
}

void Worker::on(Peer from, Freight& freight) {
  if (freight.purpose != Freight::Purpose::state) {
    std::ranges::move(freight.parcels, std::back_inserter(early_parcels_));
    return;
  }
  if (state_ != State::loading) throw std::runtime_error("rows came for a slice that is not loading");
  for (const engine::Parcel& parcel : freight.parcels) slice().load(parcel);
  if (!freight.last) return send(from, Credit{});
  if (assignment_.restores) {
    slice().restore();
  } else {
    slice().populate(engine::Origin(*schema_, assignment_.first_free));
  }
  state_ = State::idle;
}

void Worker::on(Peer /*from*/, Credit& /*credit*/) {
  if (saving_) saving_->credit();
}

void Worker::on(Peer /*from*/, Task& task) {
  const auto exists = [&](const engine::Turn& turn) { return turn.system < slice().world().schema.systems.size(); };
  if (!std::ranges::all_of(task.agenda, exists)) throw std::runtime_error("a task names a system that the model lacks");
  orders_.emplace_back(std::move(task));
}

void Worker::on(Peer /*from*/, Checkpoint& /*checkpoint*/) { orders_.emplace_back(); }

void Worker::on(Peer /*from*/, Release& release) {
  if (state_ != State::at_barrier || release.barrier != barrier_)
    throw std::runtime_error("a barrier was released out of turn");
  std::ranges::move(release.bundle.parcels, std::back_inserter(early_parcels_));
  release.bundle.parcels = std::exchange(early_parcels_, {});
  slice().resume(release.bundle);
  ++barrier_;
  state_ = State::computing;
}

void Worker::on(Peer /*from*/, Finish& /*finish*/) {
  spdlog::info("the run is over");
  end({});
}

void Worker::on(Peer /*from*/, Fail& fail) { end({fail.status, std::move(fail.reason)}); }

void Worker::lose(Peer peer, const std::string& how) {
  fail({1, fmt::format("lost the {}: {}", peer == sink_peer ? "sink" : "ventilator", how)});
}

void Worker::interrupt() { fail({1, "interrupted"}); }

void Worker::fail(Ending ending) {
  send(ventilator_peer, Fail{ending.status, ending.reason});
  end(std::move(ending));
}

Time Worker::act(Time now) {
  if (state_ == State::idle && !orders_.empty()) start_order();
  if (state_ == State::computing) compute();
  if (state_ == State::saving && saving_ && saving_->pump(transport())) {
    saving_.reset();
    state_ = State::idle;
  }
  return state_ == State::computing || (state_ == State::idle && !orders_.empty()) ? now : Time::max();
}

void Worker::start_order() {
  std::optional<Task> order = std::move(orders_.front());
  orders_.pop_front();
  if (!order) {
    saving_.emplace(std::make_unique<engine::StateSource>(slice().world()));
    state_ = State::saving;
    return;
  }
  task_ = std::move(*order);
  if (!task_.partition.cuts.empty()) slice().repartition(task_.partition);
  slice().begin(task_.first_tick, task_.agenda, task_.hashes_last && task_.ticks == 1);
  state_ = State::computing;
}

void Worker::compute() {
  while (state_ == State::computing) {
    std::optional<engine::Bundle> bundle = slice().advance();
    if (!bundle) {
      end_tick();
      continue;
    }
    send_overflow(transport(), sink_peer, Freight::Purpose::barrier, bundle->parcels);
    send(sink_peer, Arrive{barrier_, std::move(*bundle)});
    state_ = State::at_barrier;
  }
}

// Nothing waits for a report, so small ones are saved up until the task ends.
void Worker::end_tick() {
  constexpr std::size_t worth_sending = std::size_t{256} << 10;
  engine::Bundle bundle = slice().report();
  report_bytes_ += (bundle.sums.size() + bundle.maxima.size()) * sizeof(u64);
  for (const engine::Parcel& parcel : bundle.parcels) report_bytes_ += parcel.bytes.size();
  const bool is_large = report_bytes_ > worth_sending;
  if (is_large && !report_.ticks.empty()) send_report();
  send_overflow(transport(), sink_peer, Freight::Purpose::report, bundle.parcels);
  report_.ticks.push_back({task_.first_tick++, std::move(bundle)});
  report_.ends_task = --task_.ticks == 0;
  if (report_.ends_task) {
    if (task_.wants_samples) report_.samples = slice().samples();
    state_ = State::idle;
  } else {
    slice().begin(task_.first_tick, task_.agenda, task_.hashes_last && task_.ticks == 1);
  }
  if (is_large || report_.ends_task) send_report();
}

void Worker::send_report() {
  send(sink_peer, std::exchange(report_, {}));
  report_bytes_ = 0;
}

}  // namespace lockstep::worker
