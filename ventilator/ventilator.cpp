#include "ventilator/ventilator.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/self_check.hpp"

namespace lockstep::ventilator {
namespace {

using namespace proto;

/// Workers tend to come in groups, and one change of epoch serves them all.
constexpr Seconds stragglers(0.3);
constexpr Seconds between_calls(1), between_complaints(30);
/// Ends a run whose workers keep dying without a word, where it gets no further.
constexpr u32 most_deaths_in_one_place = 12;

}  // namespace

Ventilator::Ventilator(Transport& transport, const engine::Schema& schema, const record::RunSpec& spec,
                       const engine::Inputs& inputs, record::RunOptions run_options, ClusterOptions cluster)
    : Role(transport),
      setup_{spec, schema.describe(), engine::floating_point_check(engine::Simd::none)},
      run_{
          schema,          engine::Schedule(schema), setup_.spec, inputs, {schema, setup_.spec, std::move(run_options)},
          cluster.recovers},
      cluster_(cluster) {
  greet_sink();
}

void Ventilator::greet_sink() {
  send(sink_peer, Hello{.name = "the ventilator"});
  const std::string_view names = setup_.spec.names ? std::string_view(*setup_.spec.names) : "";
  for (std::size_t first = 0; first < names.size(); first += engine::tuning.parcel_bytes)
    send(sink_peer, NamesPart{std::string(names.substr(first, engine::tuning.parcel_bytes))});
}

u32 Ventilator::count_members(auto test) const {
  return static_cast<u32>(
      std::ranges::count_if(members_, [&](const auto& member) { return std::invoke(test, member.second); }));
}

// A restarted ventilator counts on from the sink's epoch.
bool Ventilator::opens_epoch(Peer from, const Message& message) const {
  return from == sink_peer && std::holds_alternative<Ready>(message) && !setup_.continues;
}

void Ventilator::receive(Peer from, Message message, Time now) {
  if (from == sink_peer) return from_sink(message, now);
  if (const auto member = members_.find(from); member != members_.end())
    return from_worker(from, member->second, message, now);
  const auto* hello = std::get_if<Hello>(&message);
  if (hello == nullptr || !accepts(from, *hello, "ventilator")) return;
  if (!hello->is_worker) return send(from, Fail{2, "the address given as --sink is a ventilator's"});
  members_[from] = {hello->name};
  send(from, setup_);
}

void Ventilator::from_sink(Message& message, Time now) {
  if (const auto* ready = std::get_if<Ready>(&message); ready != nullptr && state_ == State::calling_sink) {
    run_.sink = *ready;
    has_begun_ |= ready->has_begun;
    setup_.continues = true;
    last_joined_ = std::max(last_joined_, has_begun_ ? now : Time{});
    state_ = State::awaiting_workers;
  }
  if (const auto* rewound = std::get_if<Rewound>(&message); rewound != nullptr && state_ == State::rewinding)
    start(*rewound);
  if (auto* progress = std::get_if<Progress>(&message); progress != nullptr && current_)
    current_->take(std::move(*progress), bytes(), now);
  if (const auto* failure = std::get_if<Fail>(&message)) fail({failure->status, failure->reason});
  if (std::holds_alternative<Leave>(message)) stop();
}

void Ventilator::from_worker(Peer from, Member& member, const Message& message, Time now) {
  if (std::holds_alternative<Ready>(message) && !member.ready) {
    member.ready = true;
    last_joined_ = now;
    spdlog::info("worker {} joined", member.name);
  }
  if (std::holds_alternative<Credit>(message) && current_ && member.working) current_->credit();
  if (std::holds_alternative<Leave>(message)) member.leaving = true;
  if (std::holds_alternative<Withdraw>(message)) {
    member.ready = false;
    if (member.working) abandon_epoch(fmt::format("worker {} lost the sink", member.name));
  }
  if (const auto* crash = std::get_if<Crash>(&message)) note_crash(member, crash->where);
  if (const auto* failure = std::get_if<Fail>(&message)) {
    if (member.working) return fail({failure->status, fmt::format("worker {}: {}", member.name, failure->reason)});
    spdlog::warn("worker {} was refused or gave up: {}", member.name, failure->reason);
    members_.erase(from);
  }
}

void Ventilator::note_crash(const Member& member, const std::string& where) {
  if (last_crash_ == where) return fail({1, where + "; it did so again, so the run cannot get past it"});
  last_crash_ = where;
  spdlog::warn("worker {}: {}", member.name, where);
}

void Ventilator::lose(const LinkEvent& loss, Time /*now*/) {
  if (loss.peer == sink_peer) {
    if (loss.loss == Loss::final) return fail({1, "lost the sink: " + loss.how});
    if (state_ != State::calling_sink) abandon_epoch("lost the sink: " + loss.how);
    state_ = State::calling_sink;
    next_call_ = {};
    return greet_sink();
  }
  const auto member = members_.extract(loss.peer);
  if (!member) return;
  const std::string reason = fmt::format("lost worker {}: {}", member.mapped().name, loss.how);
  if (!member.mapped().working) return spdlog::info("{}", reason);
  if (tick_of_last_death_ != summary().tick) deaths_there_ = 0;
  tick_of_last_death_ = summary().tick;
  if (loss.loss == Loss::closed) ++deaths_there_;
  if (deaths_there_ == most_deaths_in_one_place) {
    return fail({1, fmt::format("workers died {} times without getting past tick {}; they may be out of memory",
                                deaths_there_, summary().tick)});
  }
  abandon_epoch(reason);
}

void Ventilator::abandon_epoch(const std::string& reason) {
  if (!cluster_.recovers) return fail({1, reason});
  spdlog::warn("{}{}", reason, current_ ? "; going back to the last checkpoint" : "");
  run_.policy.summary.recoveries += current_ ? 1 : 0;
  end_epoch();
}

void Ventilator::end_epoch() {
  current_.reset();
  for (auto& member : members_) member.second.working = false;
  state_ = State::awaiting_workers;
  next_complaint_ = {};
}

// The sink's request is not counted as a second signal, since a supervisor signals all roles together.
void Ventilator::interrupt() {
  if (was_signalled_) return fail({1, "interrupted"});
  was_signalled_ = true;
  stop();
}

void Ventilator::stop() {
  if (!current_ || !run_.sink.records) return fail({1, "interrupted"});
  if (!is_stopping_) spdlog::warn("stopping after a checkpoint; interrupt again to stop at once");
  is_stopping_ = true;
}

// All is safely written by now, so there is no answer to wait for, and no moment at which only some know the end.
void Ventilator::finish() {
  send(sink_peer, Finish{});
  for (const auto& member : members_) send(member.first, Finish{});
  end({});
}

void Ventilator::fail(Ending ending) {
  const Fail message{ending.status, ending.reason};
  send(sink_peer, message);
  for (const auto& member : members_) send(member.first, message);
  end(std::move(ending));
}

Time Ventilator::act(Time now) {
  const Time due = state_ == State::running ? run(now) : Time::max();
  std::erase_if(members_, [&](const auto& entry) {
    const bool goes = entry.second.leaving && !entry.second.working;
    if (goes) spdlog::info("worker {} left", entry.second.name);
    if (goes) send(entry.first, Finish{});
    return goes;
  });
  if (is_stopping_ && state_ != State::running) fail({1, "interrupted before a new checkpoint could be made"});
  return state_ == State::calling_sink ? call_sink(now) : state_ == State::awaiting_workers ? await_workers(now) : due;
}

Time Ventilator::call_sink(Time now) {
  if (now >= next_call_) {
    send(sink_peer, setup_);
    next_call_ = after(now, between_calls);
  }
  return next_call_;
}

Time Ventilator::await_workers(Time now) {
  if (count_members(&Member::ready) < (has_begun_ ? 1 : cluster_.workers)) {
    if (!has_begun_) return Time::max();
    if (!members_.empty()) return Time::max();  // They are on their way back to the sink.
    if (now >= next_complaint_) {
      spdlog::warn("no workers are left; waiting for one to join");
      next_complaint_ = after(now, between_complaints);
    }
    return next_complaint_;
  }
  if (const Time due = after(last_joined_, has_begun_ ? stragglers : cluster_.gather); now < due) return due;
  next_epoch();
  send(sink_peer, Rewind{run_.policy.has_begun() ? summary().tick + 1 : 0});
  state_ = State::rewinding;
  return Time::max();
}

void Ventilator::start(const Rewound& rewound) {
  std::vector<Peer> workers;
  std::vector<std::string> names;
  for (auto& [peer, member] : members_) {
    member.working = member.ready && !member.leaving && workers.size() < max_workers;
    if (!member.working) continue;
    workers.push_back(peer);
    names.push_back(member.name);
  }
  has_begun_ = true;
  if (workers.empty()) return end_epoch();
  run_.policy.summary.workers = engine::count_of(workers);
  spdlog::info("running {} on {} worker{} from tick {}", run_.schema.name, workers.size(),
               workers.size() == 1 ? "" : "s", rewound.tick.value_or(0));
  current_ = std::make_unique<VentilatorEpoch>(*this, run_, std::move(workers), std::move(names), rewound);
  state_ = State::running;
}

Time Ventilator::run(Time now) {
  const bool has_newcomers = summary().workers < max_workers &&
                             count_members([](const Member& member) { return member.ready && !member.working; }) != 0;
  const Time admission = has_newcomers ? after(last_joined_, stragglers) : Time::max();
  const bool has_leavers = count_members([](const Member& member) { return member.leaving && member.working; }) != 0;
  const Time due = current_->supply(is_stopping_ || now >= admission || has_leavers, now);
  if (!current_->is_at_rest()) return now < admission ? std::min(due, admission) : due;
  if (current_->has_issued_all() || is_stopping_) {
    current_->stop_here();
    finish();
  } else {
    end_epoch();
  }
  return Time::max();
}

}  // namespace lockstep::ventilator
