#include "ventilator/ventilator.hpp"

#include <spdlog/spdlog.h>

#include "engine/self_check.hpp"

namespace lockstep::ventilator {
namespace {

using namespace proto;
using engine::none;

/// With a second task queued, a worker never waits for the ventilator.
constexpr std::size_t tasks_in_flight = 2;
/// Short enough to stop promptly, and long enough that its messages cost nothing.
constexpr Seconds task_length(0.05);
constexpr auto sampling_gap = std::chrono::seconds(1);
/// Boundaries stay where they are until the fullest slice is this far above what moving them would give.
constexpr double tolerated_imbalance = 1.1;

double heaviest_slice(const engine::Partition& partition, u32 domain, const std::vector<engine::Sample>& samples) {
  std::vector<double> weights(partition.slices());
  for (const engine::Sample& sample : samples) {
    if (sample.domain == domain) weights[partition.owner(domain, sample.key)] += sample.weight;
  }
  return std::ranges::max(weights);
}

}  // namespace

Ventilator::Ventilator(Transport& transport, const engine::Schema& schema, const record::Recipe& recipe,
                       const engine::Inputs& inputs, record::Conduct conduct, Muster muster)
    : Role(transport),
      schema_(schema),
      schedule_(schema),
      setup_{recipe, schema.describe(), engine::floating_point_check(engine::Simd::none)},
      inputs_(inputs),
      conduct_(std::move(conduct)),
      muster_(std::move(muster)) {
  send(sink_peer, Hello{.name = "the ventilator"});
  send(sink_peer, setup_);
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
  if (auto* ready = std::get_if<Ready>(&message)) sink_ = std::move(*ready);
  if (const auto* progress = std::get_if<Progress>(&message)) take(*progress, now);
  if (const auto* failure = std::get_if<Fail>(&message)) fail({failure->status, failure->reason});
  if (!std::holds_alternative<Finish>(message) || state_ != State::finishing) return;
  for (const auto& member : members_) send(member.first, Finish{});
  end({});
}

void Ventilator::from_worker(Peer from, Member& member, const Message& message, Time now) {
  if (std::holds_alternative<Ready>(message) && !std::exchange(member.ready, true)) {
    last_joined_ = now;
    spdlog::info("worker {} joined{}", member.name,
                 state_ == State::mustering ? "" : ", and stands by since the run has begun");
  }
  if (std::holds_alternative<Credit>(message) && loading_) loading_->credit();
  const auto* failure = std::get_if<Fail>(&message);
  if (failure == nullptr) return;
  if (member.slice != none) return fail({failure->status, fmt::format("worker {}: {}", member.name, failure->reason)});
  spdlog::warn("worker {} was refused or left: {}", member.name, failure->reason);
  members_.erase(from);
}

void Ventilator::lose(Peer peer, const std::string& how) {
  if (peer == sink_peer) return fail({1, "lost the sink: " + how});
  const auto member = members_.extract(peer);
  if (!member || state_ == State::finishing) return;
  const std::string reason = fmt::format("lost worker {}: {}", member.mapped().name, how);
  if (member.mapped().slice != none) return fail({1, reason});
  spdlog::warn("{}", reason);
}

void Ventilator::interrupt() {
  const bool can_save = state_ != State::mustering && sink_ && sink_->records;
  if (!can_save || std::exchange(summary_.interrupted, true)) return fail({1, "interrupted"});
  spdlog::warn("stopping after a checkpoint; interrupt again to stop at once");
}

void Ventilator::fail(Ending ending) {
  const Fail message{ending.status, ending.reason};
  send(sink_peer, message);
  for (const auto& member : members_) send(member.first, message);
  end(std::move(ending));
}

void Ventilator::push(const Message& message) {
  for (const Peer peer : slices_) send(peer, message);
}

Time Ventilator::act(Time now) {
  const Time due = state_ == State::mustering ? start_if_mustered(now) : Time::max();
  if (loading_ && loading_->pump(transport())) loading_.reset();
  return state_ == State::running ? supply(now) : due;
}

Time Ventilator::start_if_mustered(Time now) {
  const auto joined = std::ranges::count_if(members_, [](const auto& member) { return member.second.ready; });
  if (!sink_ || joined < muster_.workers) return Time::max();
  if (const Time due = last_joined_ + std::chrono::duration_cast<Time::duration>(muster_.gather); now < due) return due;
  for (auto& [peer, member] : members_) {
    if (!member.ready || slices_.size() == max_workers) continue;
    member.slice = engine::count_of(slices_);
    slices_.push_back(peer);
  }
  summary_.workers = engine::count_of(slices_);
  checkpointed_ = sink_->restores;
  issued_ = checkpointed_.value_or(0);
  partition_ = muster_.partition ? *muster_.partition
               : checkpointed_   ? engine::even_partition(schema_, sink_->samples, summary_.workers)
                                 : inputs_.partition(schema_, summary_.workers);
  spdlog::info("running {} on {} worker{}", schema_.name, slices_.size(), slices_.size() == 1 ? "" : "s");
  Assign assign{0,
                partition_,
                inputs_.origin(schema_).first_free,
                checkpointed_.has_value(),
                sink_->records || sink_->hashes || conduct_.keeps_hashes,
                sink_->records,
                sink_->traces};
  for (; assign.slice < slices_.size(); ++assign.slice) send(slices_[assign.slice], assign);
  // After a checkpoint the first task has no systems, and only shows that the world is the one that was saved.
  Task task{.first_tick = issued_, .hashes_last = checkpointed_ || is_over(), .wants_samples = true};
  if (!checkpointed_) {
    schedule_.fill_agenda(0, task.agenda);
    loading_.emplace(std::make_unique<engine::InputSource>(inputs_), schema_, partition_, slices_);
  }
  push(task);
  in_flight_.push_back({1, true});
  state_ = State::starting;
  return Time::max();
}

void Ventilator::take(const Progress& progress, Time now) {
  if (progress.checkpointed) {
    if (timer_) timer_->taken(std::max(checkpoint_began_.value_or(now), last_progress_), now);
    checkpoint_began_.reset();
    last_progress_ = now;
    return;
  }
  if (in_flight_.empty() || progress.series.size() != engine::series_columns(schema_).size()) {
    throw std::runtime_error("the sink reported a task that it was not given");
  }
  const Issued task = in_flight_.front();
  in_flight_.pop_front();
  if (state_ == State::starting) {
    state_ = State::running;
    began_ = now;
    first_progress_ = progress;
    first_progress_.bytes += transport().bytes();
    timer_.emplace(conduct_.checkpoint_every, now);
    if (conduct_.realtime) pacer_.emplace(schema_.spec.rate, progress.tick, now);
  } else {
    const double fitting = task.ticks * (task_length / std::max(Seconds(now - last_progress_), Seconds(1e-6)));
    task_ticks_ = static_cast<u32>(std::clamp<double>(fitting, 1, std::min(4 * task.ticks, max_task_ticks)));
    if (pacer_) pacer_->note_end(progress.tick, now, summary_);
  }
  last_progress_ = now;
  summary_.tick = progress.tick;
  summary_.series = progress.series;
  summary_.entity_ticks = progress.entity_ticks - first_progress_.entity_ticks;
  summary_.barriers = progress.barriers - first_progress_.barriers;
  summary_.bytes_sent = progress.bytes + transport().bytes() - first_progress_.bytes;
  summary_.step_seconds = Seconds(now - began_).count();
  if (!progress.hashes.empty()) summary_.hash = progress.hashes.back();
  if (conduct_.keeps_hashes) std::ranges::copy(progress.hashes, std::back_inserter(summary_.hashes));
  if (task.sampled && !muster_.partition) rebalance(progress.samples);
  if (conduct_.on_progress) conduct_.on_progress(progress.tick);
}

void Ventilator::rebalance(const std::vector<engine::Sample>& samples) {
  const engine::Partition even = engine::even_partition(schema_, samples, partition_.slices());
  for (u32 domain = 0; domain < schema_.domains; ++domain) {
    if (heaviest_slice(partition_, domain, samples) <= tolerated_imbalance * heaviest_slice(even, domain, samples))
      continue;
    partition_.cuts[domain] = even.cuts[domain];
    partition_moved_ = true;
  }
}

bool Ventilator::wants_checkpoint(Time now) const {
  if (!sink_ || !sink_->records || !timer_ || checkpointed_ == issued_) return false;
  if (is_over() || (issued_ == 0 && !setup_.recipe.inputs.empty())) return true;
  if (issued_ == 0 || (checkpoint_began_ && conduct_.checkpoint_every == 0)) return false;
  return timer_->is_due(issued_, now, record::world_bytes(schema_, summary_.series));
}

Time Ventilator::supply(Time now) {
  for (;;) {
    if (wants_checkpoint(now)) {
      if (checkpoint_began_) return Time::max();  // The sink writes one at a time.
      push(Checkpoint{});
      checkpointed_ = issued_;
      checkpoint_began_ = now;
    }
    if (is_over() || in_flight_.size() >= tasks_in_flight) break;
    if (pacer_ && now < pacer_->start_of(issued_ + 1)) return pacer_->start_of(issued_ + 1);
    const Task task = next_task(now);
    push(task);
    in_flight_.push_back({task.ticks, task.wants_samples});
  }
  if (is_over() && in_flight_.empty() && !checkpoint_began_) {
    summary_.interrupted = issued_ < setup_.recipe.ticks;
    send(sink_peer, Finish{});
    state_ = State::finishing;
  }
  return Time::max();
}

Task Ventilator::next_task(Time now) {
  Task task{.first_tick = ++issued_};
  schedule_.fill_agenda(issued_, task.agenda);
  const auto pauses = [&] {
    return pacer_ || is_over() || (conduct_.checkpoint_every != 0 && issued_ % conduct_.checkpoint_every == 0);
  };
  for (engine::Agenda agenda; task.ticks < task_ticks_ && !pauses(); ++task.ticks, ++issued_) {
    schedule_.fill_agenda(issued_ + 1, agenda);
    if (agenda != task.agenda) break;
  }
  task.hashes_last = is_over();
  if (std::exchange(partition_moved_, false)) task.partition = partition_;
  task.wants_samples = now >= next_sampling_ && std::ranges::none_of(in_flight_, &Issued::sampled);
  if (task.wants_samples) next_sampling_ = now + sampling_gap;
  return task;
}

}  // namespace lockstep::ventilator
