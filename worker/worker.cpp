#include "worker/worker.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/errors.hpp"
#include "engine/base/self_check.hpp"

namespace lockstep::worker {

using namespace proto;

Worker::Worker(Transport& transport, std::span<const Definition> models, const engine::Options& options,
               std::string name, bool has_sink)
    : Role(transport),
      models_(models),
      options_(options),
      hello_{.is_worker = true, .name = std::move(name)},
      has_sink_(has_sink) {
  for (const Peer peer : {ventilator_peer, sink_peer}) send(peer, hello_);
}

bool Worker::opens_epoch(Peer from, const Message& message) const {
  return from == ventilator_peer && std::holds_alternative<Assign>(message);
}

void Worker::receive(Peer from, Message message, Time /*now*/) {
  if (auto* failure = std::get_if<Fail>(&message)) return end({failure->status, std::move(failure->reason)});
  if (std::holds_alternative<Finish>(message)) {
    spdlog::info(is_leaving_ ? "leaving, with nothing lost" : "the run is over");
    return end({});
  }
  if (const auto* sweep_run = std::get_if<SweepRun>(&message); sweep_run != nullptr && !sweep_) {
    check_arithmetic(sweep_run->setup);
    spdlog::info("joined a sweep of {}", sweep_run->setup.spec.model);
    sweep_ = std::make_unique<SweepWorker>(*this, models_, options_);
  }
  if (sweep_) return sweep_->receive(message);
  if (const auto* setup = std::get_if<Setup>(&message); setup != nullptr && from == ventilator_peer)
    return set_up(*setup);
  if (std::holds_alternative<Ready>(message) && from == sink_peer) {
    sink_knows_us_ = true;
    return announce_if_ready();
  }
  if (!belongs_to_epoch(message)) {
    engine::refuse("the address given for the {} answers as something else; check --ventilator and --sink",
                   from == sink_peer ? "sink" : "ventilator");
  }
  if (const auto* assign = std::get_if<Assign>(&message)) {
    current_.reset();  // First, so that two slices are never held at once.
    if (schema_ && sink_knows_us_)
      current_ = std::make_unique<WorkerEpoch>(*this, *schema_, *schedule_, options_, *assign);
  } else if (current_) {
    current_->receive(from, message);
  }
}

void Worker::check_arithmetic(const Setup& setup) const {
  if (const auto difference = engine::first_difference(setup.arithmetic, engine::floating_point_check(options_.simd))) {
    engine::refuse(
        "this machine computes differently: here {}, and at the ventilator {}. Check that nothing was built with "
        "fast-math",
        difference->second, difference->first);
  }
}

void Worker::set_up(const Setup& setup) {
  if (!has_sink_) engine::refuse("the ventilator has one run and not a sweep, so a worker needs --sink");
  check_arithmetic(setup);
  current_.reset();
  schema_ = build_model(models_, setup);
  schedule_ = std::make_unique<engine::Schedule>(*schema_);
  options_.seed = setup.spec.seed;
  options_.logged = setup.spec.logged;
  options_.barrier_policy = setup.spec.barrier_policy;
  announce_if_ready();
}

void Worker::announce_if_ready() {
  if (!schema_ || !sink_knows_us_) return;
  spdlog::info("joined a run of {}", schema_->name);
  send(ventilator_peer, Ready{});
}

void Worker::lose(const LinkEvent& loss, Time /*now*/) {
  const std::string reason = fmt::format("lost the {}: {}", loss.peer == sink_peer ? "sink" : "ventilator", loss.how);
  if (loss.peer == sink_peer && sweep_) return;
  if (loss.loss == Loss::final) return fail({1, reason});
  if (is_leaving_) return end({});
  spdlog::info("{}; calling it again", reason);
  current_.reset();
  if (loss.peer == ventilator_peer) {
    schema_.reset();
    sweep_.reset();
  } else {
    if (sink_knows_us_ && schema_) send(ventilator_peer, Withdraw{});
    sink_knows_us_ = false;
  }
  send(loss.peer, hello_);
}

void Worker::interrupt() {
  if (is_leaving_) return end({1, "interrupted"});
  is_leaving_ = true;
  send(ventilator_peer, Leave{});
  if (!schema_ && !sweep_) return end({});
  spdlog::info("handing back its slice; interrupt again to stop at once");
}

void Worker::fail(Ending ending) {
  send(ventilator_peer, Fail{ending.status, ending.reason});
  end(std::move(ending));
}

Time Worker::act(Time now) { return current_ && current_->work() ? now : Time::max(); }

}  // namespace lockstep::worker
