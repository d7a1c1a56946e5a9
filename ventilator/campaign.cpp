#include "ventilator/campaign.hpp"

#include <spdlog/spdlog.h>

namespace lockstep::ventilator {
namespace {

using namespace proto;

/// With a second task queued, a worker never waits for the ventilator.
constexpr std::size_t tasks_in_flight = 2;
/// Short enough to stop promptly, and long enough that its messages cost nothing.
constexpr Seconds task_length(0.05);
/// Its rows of the series come back in one message.
constexpr std::size_t most_values_in_a_task = 1 << 18;
constexpr Seconds sampling_gap(0.5);
constexpr double least_gain_seconds_a_tick = 100e-6;

engine::Partition first_partition(const Course& course, const Rewound& start, u32 slices) {
  return start.tick ? even_partition(course.schema, start.samples, slices)
                    : course.inputs.partition(course.schema, slices);
}

}  // namespace

Campaign::Campaign(Role& role, Course& course, std::vector<Peer> workers, std::vector<std::string> names,
                   const Rewound& start)
    : role_(role),
      course_(course),
      workers_(std::move(workers)),
      names_(std::move(names)),
      balancer_(course.schema, first_partition(course, start, engine::count_of(workers_))),
      issued_(start.tick.value_or(0)),
      sampled_tick_(issued_),
      checkpointed_(start.tick) {
  if (!start.tick && course.recipe.resumes && !course.recipe.inputs.empty())
    throw std::runtime_error("the run has no checkpoint to go on from");
  const Ready& sink = course.sink;
  Assign assign{0,
                balancer_.partition(),
                course.inputs.origin(course.schema).first_free,
                start.tick.has_value(),
                sink.records || sink.hashes || course.conduct.keeps_hashes,
                sink.records,
                sink.traces};
  for (; assign.slice < workers_.size(); ++assign.slice) role.send(workers_[assign.slice], assign);
  // After a checkpoint the first task has no systems, and only shows that the world is the one that was saved.
  Task task{.first_tick = issued_, .hashes_last = start.tick || has_issued_all(), .wants_samples = true};
  if (!start.tick) {
    course.schedule.fill_agenda(0, task.agenda);
    loading_.emplace(std::make_unique<engine::InputSource>(course.inputs), course.schema, balancer_.partition(),
                     workers_);
  }
  issue(std::move(task), {});
}

void Campaign::issue(Task task, Time now) {
  if (course_.conduct.onlooker != nullptr) task.strides = course_.conduct.onlooker->ask_for_glimpse(issued_, now);
  task.hashes_last |= !task.strides.empty();
  in_flight_.push_back({task.ticks, task.wants_samples, task.strides});
  push(std::move(task));
}

void Campaign::push(const Message& message) {
  for (const Peer peer : workers_) role_.send(peer, message);
}

void Campaign::credit() {
  if (loading_) loading_->credit();
}

void Campaign::take(Progress progress, u64 bytes, Time now) {
  const std::size_t columns = engine::series_width(series_columns(course_.schema).size());
  if (!progress.checkpointed) {
    if (progress.entities.empty() || progress.series.size() != columns * progress.entities.size())
      throw std::runtime_error("the sink reported another model's series");
    series_.assign(progress.series.end() - static_cast<std::ptrdiff_t>(columns), progress.series.end());
  }
  count(progress, bytes, now);
  if (!progress.hashes.empty()) hash_ = progress.hashes.back();
  const Time before = std::exchange(last_progress_, now);
  if (progress.checkpointed) {
    course_.timer.value().taken(std::max(std::exchange(checkpoint_began_, std::nullopt).value_or(now), before), now);
    return;
  }
  if (in_flight_.empty()) throw std::runtime_error("the sink reported a task that it was not given");
  const Issued task = std::move(in_flight_.front());
  in_flight_.pop_front();
  if (record::Onlooker* const onlooker = course_.conduct.onlooker) {
    onlooker->see_series(progress.tick, progress.series, now);
    if (!task.strides.empty())
      onlooker->see_glimpse(progress.tick, hash_, std::move(progress.glimpse), task.strides, names_);
  }
  if (!std::exchange(is_loaded_, true)) {
    next_sampling_ = after(now, sampling_gap);
    if (course_.conduct.realtime) pacer_.emplace(course_.schema.spec.rate, progress.tick, now);
  } else {
    const double fitting = task.ticks * (task_length / std::max(Seconds(now - before), Seconds(1e-6)));
    task_ticks_ = static_cast<u32>(std::clamp<double>(
        fitting, 1,
        std::min<std::size_t>({4 * task.ticks, max_task_ticks, most_values_in_a_task / (columns + 1) + 1})));
    if (pacer_) pacer_->note_end(progress.tick, now, course_.summary);
  }
  // The first samples count rows, and the rest seconds.
  const auto ticks =
      static_cast<double>(progress.tick - (task.sampled ? std::exchange(sampled_tick_, progress.tick) : 0));
  if (task.sampled && balancer_.weigh(progress.samples, ticks * least_gain_seconds_a_tick)) {
    has_moved_ = true;
    spdlog::info("moving slice boundaries after tick {}, to even out the work", issued_);
  }
}

void Campaign::stop_here() const {
  record::Summary& summary = course_.summary;
  summary.interrupted = !has_issued_all();
  summary.tick = issued_;
  summary.hash = hash_;
  summary.series = series_;
}

// A tick that is computed again after a rollback counts once.
void Campaign::count(const Progress& progress, u64 bytes, Time now) {
  record::Summary& summary = course_.summary;
  const u64 sent = progress.bytes + bytes - std::exchange(course_.bytes_counted, bytes);
  const bool is_first = !course_.began;
  if (is_first) {
    course_.began = now;
    course_.timer.emplace(course_.conduct.checkpoint_every, now);
  } else if (!progress.checkpointed || !has_issued_all()) {
    summary.barriers += progress.barriers;
    summary.bytes_sent += sent;
    summary.step_seconds = Seconds(now - *course_.began).count();
  }
  if (progress.tick < summary.tick) return;
  if (!progress.hashes.empty()) summary.hash = progress.hashes.back();
  if (progress.checkpointed) return;
  const auto fresh = [&](const auto& values) {
    return std::span(values).last(std::min<u64>(progress.tick - summary.tick + (is_first ? 1 : 0), values.size()));
  };
  for (const u64 entities : fresh(progress.entities)) summary.entity_ticks += is_first ? 0 : entities;
  if (course_.conduct.keeps_hashes) std::ranges::copy(fresh(progress.hashes), std::back_inserter(summary.hashes));
  summary.tick = progress.tick;
  summary.series = series_;
  if (course_.conduct.on_progress) course_.conduct.on_progress(progress.tick);
}

bool Campaign::wants_checkpoint(bool pausing, Time now) const {
  if (checkpointed_ == issued_) return false;
  if (has_issued_all() || course_.recipe.snapshots.contains(issued_)) return course_.sink.records;
  if (pausing) return true;
  if (issued_ == 0) return course_.sink.records && !course_.recipe.inputs.empty();
  if ((!course_.sink.records && !course_.recovers) || (checkpoint_began_ && course_.conduct.checkpoint_every == 0))
    return false;
  return course_.timer.value().is_due(issued_, now, record::world_bytes(course_.schema, course_.summary.series));
}

Time Campaign::supply(bool pausing, Time now) {
  if (loading_ && loading_->pump(role_)) loading_.reset();
  while (is_loaded_) {
    if (wants_checkpoint(pausing, now)) {
      if (checkpoint_began_) break;  // The sink writes one at a time.
      push(Checkpoint{});
      checkpointed_ = issued_;
      checkpoint_began_ = now;
    }
    at_rest_ = (pausing || has_issued_all()) && in_flight_.empty() && !checkpoint_began_;
    if (pausing || has_issued_all() || in_flight_.size() >= tasks_in_flight) break;
    if (pacer_ && now < pacer_->start_of(issued_ + 1)) return pacer_->start_of(issued_ + 1);
    issue(next_task(now), now);
  }
  return Time::max();
}

Task Campaign::next_task(Time now) {
  Task task{.first_tick = ++issued_};
  course_.schedule.fill_agenda(issued_, task.agenda);
  const u64 every = course_.conduct.checkpoint_every;
  const auto must_end = [&] {
    return pacer_ || has_issued_all() || (every != 0 && issued_ % every == 0) ||
           course_.recipe.snapshots.contains(issued_);
  };
  for (engine::Agenda agenda; task.ticks < task_ticks_ && !must_end(); ++task.ticks, ++issued_) {
    course_.schedule.fill_agenda(issued_ + 1, agenda);
    if (agenda != task.agenda) break;
  }
  task.hashes_last = has_issued_all();
  if (std::exchange(has_moved_, false)) {
    task.partition = balancer_.partition();
    next_sampling_ = after(now, sampling_gap);
  }
  task.wants_samples = course_.balances && now >= next_sampling_ && std::ranges::none_of(in_flight_, &Issued::sampled);
  if (task.wants_samples) next_sampling_ = after(now, sampling_gap);
  return task;
}

}  // namespace lockstep::ventilator
