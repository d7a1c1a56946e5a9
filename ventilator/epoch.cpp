#include "ventilator/epoch.hpp"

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

engine::Partition first_partition(const RunState& run, const Rewound& start, u32 slices) {
  return start.tick ? even_partition(run.schema, start.samples, slices) : run.inputs.partition(run.schema, slices);
}

}  // namespace

VentilatorEpoch::VentilatorEpoch(Role& role, RunState& run, std::vector<Peer> workers, std::vector<std::string> names,
                                 const Rewound& start)
    : role_(role),
      run_(run),
      workers_(std::move(workers)),
      names_(std::move(names)),
      balancer_(run.schema, first_partition(run, start, engine::count_of(workers_))),
      issued_(start.tick.value_or(0)),
      sampled_tick_(issued_),
      checkpointed_(start.tick) {
  if (!start.tick && run.spec.resumes && !run.spec.inputs.empty())
    throw std::runtime_error("the run has no checkpoint to go on from");
  run.policy.pace_from(std::nullopt, {});
  const Ready& sink = run.sink;
  Assign assign{0,
                balancer_.partition(),
                run.inputs.origin(run.schema).first_free,
                start.tick.has_value(),
                sink.records || sink.hashes || run.policy.options().keeps_hashes,
                sink.records,
                sink.traces};
  for (; assign.slice < workers_.size(); ++assign.slice) role.send(workers_[assign.slice], assign);
  // After a checkpoint the first task has no systems, and only shows that the world is the one that was saved.
  Task task{.first_tick = issued_, .hashes_last = start.tick || has_issued_all(), .wants_samples = true};
  if (!start.tick) {
    run.schedule.fill_agenda(0, task.agenda);
    loading_.emplace(std::make_unique<engine::InputSource>(run.inputs), run.schema, balancer_.partition(), workers_);
  }
  issue(std::move(task), {});
}

void VentilatorEpoch::issue(Task task, Time now) {
  task.strides = run_.policy.preview_strides(issued_, now);
  task.hashes_last |= !task.strides.empty();
  in_flight_.push_back({task.ticks, task.wants_samples, task.strides});
  push(std::move(task));
}

void VentilatorEpoch::push(const Message& message) {
  for (const Peer peer : workers_) role_.send(peer, message);
}

void VentilatorEpoch::credit() {
  if (loading_) loading_->credit();
}

void VentilatorEpoch::take(Progress progress, u64 bytes, Time now) {
  record::Summary& summary = run_.policy.summary;
  if (run_.policy.has_begun() && !(progress.checkpointed && has_issued_all())) {
    summary.barriers += progress.barriers;
    summary.bytes_sent += progress.bytes + bytes - run_.bytes_counted;
  }
  run_.bytes_counted = bytes;
  if (!progress.hashes.empty()) hash_ = progress.hashes.back();
  if (progress.checkpointed) return take_checkpoint(progress, now);

  const std::size_t row_words = engine::series_width(series_columns(run_.schema).size());
  if (progress.entities.empty() || progress.series.size() != row_words * progress.entities.size())
    throw std::runtime_error("the sink reported another model's series");
  if (in_flight_.empty()) throw std::runtime_error("the sink reported a task that it was not given");
  const Issued task = std::move(in_flight_.front());
  in_flight_.pop_front();
  series_.assign(progress.series.end() - static_cast<std::ptrdiff_t>(row_words), progress.series.end());
  run_.policy.note({progress.tick, progress.hashes, progress.series, progress.entities, task.strides,
                    std::move(progress.preview), names_, progress.has_stopped},
                   now);
  if (progress.has_stopped) {  // The workers drop the tasks that they still have, and save the world as it is.
    issued_ = progress.tick;
    in_flight_.clear();
    if (checkpoint_began_) checkpointed_ = issued_;
  }
  if (is_loaded_) {
    size_tasks(task.ticks, row_words, now - last_progress_);
  } else {
    is_loaded_ = true;
    next_sampling_ = after(now, sampling_gap);
    run_.policy.pace_from(progress.tick, now);
  }
  last_progress_ = now;
  if (task.sampled) balance(progress);
}

void VentilatorEpoch::take_checkpoint(const Progress& progress, Time now) {
  if (progress.tick >= run_.policy.summary.tick) run_.policy.summary.hash = hash_;
  run_.policy.note_checkpoint(std::max(checkpoint_began_.value_or(now), last_progress_), now);
  checkpoint_began_.reset();
  last_progress_ = now;
}

void VentilatorEpoch::size_tasks(u32 ticks, std::size_t row_words, Seconds took) {
  const double fitting = ticks * (task_length / std::max(took, Seconds(1e-6)));
  const auto most = std::min<std::size_t>({4 * ticks, max_task_ticks, most_values_in_a_task / (row_words + 1) + 1});
  task_ticks_ = static_cast<u32>(std::clamp<double>(fitting, 1, most));
}

// The first samples count rows, and the rest seconds.
void VentilatorEpoch::balance(const Progress& progress) {
  const auto ticks = static_cast<double>(progress.tick - sampled_tick_);
  sampled_tick_ = progress.tick;
  const bool moves = balancer_.weigh(progress.samples, ticks * least_gain_seconds_a_tick);
  if (moves) spdlog::info("moving slice boundaries after tick {}, to even out the work", issued_);
  has_moved_ |= moves;
}

void VentilatorEpoch::stop_here() const {
  record::Summary& summary = run_.policy.summary;
  summary.interrupted = !has_issued_all();
  summary.tick = issued_;
  summary.hash = hash_;
  summary.series = series_;
}

bool VentilatorEpoch::wants_checkpoint(bool pausing, Time now) const {
  if (checkpointed_ == issued_) return false;
  if (pausing && !has_issued_all()) return true;
  if (checkpoint_began_ && !run_.policy.looks_after(issued_)) return false;
  return run_.policy.wants_checkpoint(issued_, now, run_.sink.records, run_.recovers);
}

Time VentilatorEpoch::supply(bool pausing, Time now) {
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
    if (const Time due = run_.policy.start_of(issued_ + 1); now < due) return due;
    issue(next_task(now), now);
  }
  return Time::max();
}

Task VentilatorEpoch::next_task(Time now) {
  Task task{.first_tick = ++issued_};
  run_.schedule.fill_agenda(issued_, task.agenda);
  for (engine::Agenda agenda; task.ticks < task_ticks_ && !run_.policy.looks_after(issued_); ++task.ticks, ++issued_) {
    run_.schedule.fill_agenda(issued_ + 1, agenda);
    if (agenda != task.agenda) break;
  }
  task.hashes_last = has_issued_all();
  if (has_moved_) {
    has_moved_ = false;
    task.partition = balancer_.partition();
    next_sampling_ = after(now, sampling_gap);
  }
  task.wants_samples = now >= next_sampling_ && std::ranges::none_of(in_flight_, &Issued::sampled);
  if (task.wants_samples) next_sampling_ = after(now, sampling_gap);
  return task;
}

}  // namespace lockstep::ventilator
