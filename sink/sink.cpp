#include "sink/sink.hpp"

#include <spdlog/spdlog.h>

namespace lockstep::sink {

using namespace proto;

Sink::Sink(Transport& transport, std::span<const Definition> models, record::Outputs outputs, Seconds patience)
    : Role(transport), models_(models), outputs_(std::move(outputs)), patience_(patience) {}

bool Sink::opens_epoch(Peer from, const Message& message) const {
  return from == ventilator_ && std::holds_alternative<Rewind>(message);
}

void Sink::merge(std::span<engine::Bundle> bundles) { engine::release(bundles); }

void Sink::receive(Peer from, Message message, Time /*now*/) {
  if (const auto* hello = std::get_if<Hello>(&message)) {
    if (!accepts(from, *hello, "sink")) return;
    std::set<Peer>& peers = hello->is_worker ? workers_ : candidates_;
    peers.insert(from);
    if (hello->is_worker) send(from, Ready{});
  } else if (const auto* part = std::get_if<NamesPart>(&message); part != nullptr && candidates_.contains(from)) {
    if (!schema_) names_[from] += part->text;
  } else if (from == ventilator_) {
    from_ventilator(from, message);
  } else if (const auto* setup = std::get_if<Setup>(&message); setup != nullptr && candidates_.contains(from)) {
    set_up(from, *setup);
  } else if (workers_.contains(from) && current_) {
    current_->receive(from, message);
  }
}

// A ventilator repeats its Setup until it is answered, so one that was restarted gets its turn when the old link is
// lost.
void Sink::set_up(Peer from, const Setup& setup) {
  const auto identity = [](const Setup& run) {
    return std::tie(run.description, run.spec.seed, run.spec.ticks, run.spec.inputs, run.spec.snapshots,
                    run.spec.logged);
  };
  if (schema_ && identity(setup) != identity(setup_))
    return send(from, Fail{2, "the sink is serving another run; restart it, or use the same options"});
  if (ventilator_) return;
  ventilator_ = from;
  deadline_.reset();
  if (!schema_) {
    setup_ = setup;
    if (names_.contains(from)) setup_.spec.names = std::make_shared<std::string>(std::move(names_.at(from)));
    names_.clear();
    schema_ = build_model(models_, setup);
    recorder_ = std::make_unique<record::Recorder>(
        *schema_, setup_.spec, outputs_, setup.continues ? record::Reopen::always : record::Reopen::if_unfinished);
    has_begun_ = !setup.spec.resumes && recorder_->start() != nullptr;
    spdlog::info("serving a run of {}", schema_->name);
  }
  send(from, Ready{!outputs_.directory.empty(), !outputs_.trace.empty(), !outputs_.hashes.empty(), has_begun_});
}

void Sink::from_ventilator(Peer from, const Message& message) {
  if (const auto* failure = std::get_if<Fail>(&message)) fail({failure->status, failure->reason});
  if (const auto* rewind = std::get_if<Rewind>(&message)) {
    current_.reset();
    recorder_->rewind(rewind->released);
    has_begun_ = true;
    const auto report = [this, from](Progress& progress) {
      progress.bytes = bytes() - bytes_reported_;
      bytes_reported_ = bytes();
      has_stopped_ |= progress.has_stopped;
      send(from, progress);
    };
    current_ = std::make_unique<SinkEpoch>(*this, *schema_, *recorder_, std::bind_front(&Sink::merge, this), report);
    const record::Seal* start = recorder_->start();
    if (start != nullptr) spdlog::info("going on from the checkpoint of tick {}", start->tick);
    send(from, start == nullptr ? Rewound{} : Rewound{start->tick, start->samples});
  }
  if (std::holds_alternative<Finish>(message)) {
    recorder_->finish(has_stopped_);
    send_to_all(Finish{});
    spdlog::info("the run is over");
    end({});
  }
}

Time Sink::act(Time now) {
  if (current_) current_->pump();
  if (recorder_ && recorder_->has_lost_reader() && !is_leaving_) {
    if (outputs_.directory.empty()) throw std::runtime_error("stopped, since nothing reads its output any more");
    interrupt();
  }
  if (deadline_ && now >= *deadline_)
    fail({1, fmt::format("no ventilator came back within {} seconds", patience_.count())});
  return deadline_.value_or(Time::max());
}

// A worker that has lost its link here finds out, and tells the ventilator itself.
void Sink::lose(const LinkEvent& loss, Time now) {
  workers_.erase(loss.peer);
  candidates_.erase(loss.peer);
  names_.erase(loss.peer);
  if (loss.peer != ventilator_) return;
  if (is_leaving_) return fail({1, "interrupted"});
  spdlog::warn("lost the ventilator: {}; waiting for it to come back", loss.how);
  ventilator_.reset();
  current_.reset();
  deadline_ = after(now, patience_);
}

void Sink::interrupt() {
  if (!ventilator_ || is_leaving_) return fail({1, "the sink was interrupted"});
  is_leaving_ = true;
  send(*ventilator_, Leave{});
}

void Sink::send_to_all(const Message& message) {
  if (ventilator_) send(*ventilator_, message);
  for (const Peer worker : workers_) send(worker, message);
}

void Sink::fail(Ending ending) {
  send_to_all(Fail{ending.status, ending.reason});
  end(std::move(ending));
}

}  // namespace lockstep::sink
