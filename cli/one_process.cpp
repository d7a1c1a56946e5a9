#include "cli/one_process.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "engine/simulation.hpp"
#include "proto/shell.hpp"

namespace lockstep::cli {
namespace {

using Steady = std::chrono::steady_clock;

enum class Stop : u8 { at_once, after_saving, asked };
std::atomic<Stop> stop = Stop::at_once;

extern "C" void on_interrupt(int signal) {
  if (signal == SIGHUP && stop == Stop::asked) return;  // A terminal that closes may send it twice.
  const bool waits = stop.exchange(Stop::asked) == Stop::after_saving;
  const std::string_view message =
      waits ? "\nstopping after a checkpoint; interrupt again to stop at once\n" : "\nerror: interrupted\n";
  static_cast<void>(write(STDERR_FILENO, message.data(), message.size()) < 0);
  if (!waits) _exit(1);
}

class Run {
 public:
  Run(const Job& job, engine::Options options, const record::Outputs& outputs, const record::Conduct& conduct,
      const engine::Partition* partition)
      : job_(job),
        conduct_(conduct),
        recorder_(*job.schema, job.recipe, outputs),
        simulation_(*job.schema, complete(options),
                    partition != nullptr ? *partition : engine::even_partition(*job.schema, {}, 1)),
        timer_(conduct.checkpoint_every, Steady::now()) {
    if (recorder_.run() == nullptr) return;
    stop = Stop::after_saving;
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // So that it is saved if its output's reader goes.
  }
  ~Run() { stop = Stop::at_once; }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  record::Summary finish() && {
    begin();
    const auto began = Steady::now();
    const record::Pacer pacer(job_.schema->spec.rate, summary_.tick, began);
    summary_.entity_ticks = 0;
    while (summary_.tick < job_.recipe.ticks && stop != Stop::asked && !recorder_.has_lost_reader()) {
      if (conduct_.realtime && wait_until(pacer.start_of(summary_.tick + 1))) continue;
      step();
      if (conduct_.realtime) pacer.note_end(summary_.tick, Steady::now(), summary_);
      if (recorder_.run() != nullptr && summary_.tick < job_.recipe.ticks &&
          (job_.recipe.snapshots.contains(summary_.tick) ||
           timer_.is_due(summary_.tick, Steady::now(), record::world_bytes(*job_.schema, summary_.series)))) {
        save();
      }
    }
    summary_.step_seconds = std::chrono::duration<double>(Steady::now() - began).count();
    summary_.interrupted = summary_.tick < job_.recipe.ticks;
    save();
    recorder_.finish();
    for (const auto& remark : simulation_.slices().front().world().remarks) summary_.remarks.push_back(remark.second);
    return std::move(summary_);
  }

 private:
  engine::Options complete(engine::Options options) const {
    options.seed = job_.recipe.seed;
    options.pacing = std::max(options.pacing, job_.recipe.pacing);
    options.hashing = conduct_.keeps_hashes;
    options.timing = conduct_.onlooker != nullptr;
    recorder_.configure(options);
    return options;
  }

  /// Returns true if it has slept, which it does only briefly so as to notice an interrupt.
  static bool wait_until(Steady::time_point due) {
    const auto now = Steady::now();
    if (now < due) std::this_thread::sleep_until(std::min(due, now + std::chrono::milliseconds(100)));
    return now < due;
  }

  void begin() {
    const record::Seal* seal = recorder_.start();
    if (seal == nullptr) {
      simulation_.start(job_.inputs);
      step();
      if (!job_.recipe.inputs.empty() || job_.recipe.snapshots.contains(0)) save();
      return;
    }
    record::check_restored(*seal, simulation_.restore(*recorder_.read_start(), seal->tick));
    summary_ = {.tick = seal->tick, .hash = seal->hash, .series = seal->series};
    saved_ = seal->tick;
  }

  void step() {
    const u64 tick = simulation_.next_tick();
    record::Onlooker* const onlooker = conduct_.onlooker;
    std::vector<u64> strides = onlooker == nullptr ? std::vector<u64>() : onlooker->ask_for_glimpse(tick, ended_);
    engine::TickRecord record = simulation_.step(tick == job_.recipe.ticks || !strides.empty(), strides);
    recorder_.add(record);
    if (onlooker != nullptr) onlooker->see_series(tick, record.series, ended_ = Steady::now());
    if (!strides.empty())
      onlooker->see_glimpse(tick, record.hash.value(), std::move(record.glimpse.parcels), std::move(strides), {});
    summary_.tick = record.tick;
    summary_.hash = record.hash.value_or(engine::Hash{});
    summary_.series = std::move(record.series);
    summary_.entity_ticks += record.entities;
    if (conduct_.keeps_hashes) summary_.hashes.push_back(summary_.hash);
    if (conduct_.on_progress) conduct_.on_progress(record.tick);
  }

  void save() {
    if (recorder_.run() == nullptr || std::exchange(saved_, summary_.tick) == summary_.tick) return;
    const auto began = Steady::now();
    recorder_.run()->save(*simulation_.state());
    timer_.taken(began, Steady::now());
  }

  const Job& job_;
  const record::Conduct& conduct_;
  record::Recorder recorder_;
  engine::Simulation simulation_;
  record::CheckpointTimer timer_;
  std::optional<u64> saved_;
  Steady::time_point ended_ = Steady::now();  // The last tick, if it is watched.
  record::Summary summary_;
};

}  // namespace

record::Summary run_in_process(const Job& job, engine::Options options, const record::Outputs& outputs,
                               const record::Conduct& conduct, const engine::Partition* partition) {
  return Run(job, options, outputs, conduct, partition).finish();
}

void handle_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, on_interrupt));
  if (!proto::is_ignored(SIGHUP)) static_cast<void>(std::signal(SIGHUP, on_interrupt));
}

}  // namespace lockstep::cli
