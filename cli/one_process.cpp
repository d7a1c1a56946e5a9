#include "cli/one_process.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "engine/tick/simulation.hpp"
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

void add_profile(const engine::Slice& slice, record::Summary& summary) {
  summary.profile = slice.profile().entries();
  double rest = summary.step_seconds * slice.state().options.threads;
  for (const engine::ProfileEntry& entry : summary.profile) rest -= entry.seconds;
  summary.profile.push_back({"idle, recording and the rest", false, std::max(rest, 0.0)});
}

class Run {
 public:
  Run(const Job& job, engine::Options options, const record::Outputs& outputs, const record::RunOptions& run_options,
      const engine::Partition* partition)
      : job_(job),
        policy_(*job.schema, job.spec, run_options),
        recorder_(*job.schema, job.spec, outputs),
        simulation_(*job.schema, complete(options),
                    partition != nullptr ? *partition : engine::even_partition(*job.schema, {}, 1)),
        is_stored_(recorder_.run() != nullptr),
        times_each_tick_(is_stored_ || run_options.realtime || run_options.observer != nullptr) {
    if (!is_stored_) return;
    stop = Stop::after_saving;
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // So that it is saved if its output's reader goes.
  }
  ~Run() { stop = Stop::at_once; }
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  record::Summary finish() && {
    record::Summary& summary = policy_.summary;
    begin();
    policy_.pace_from(summary.tick, now_);
    while (summary.tick < policy_.last_tick() && stop != Stop::asked && !recorder_.has_lost_reader()) {
      const Steady::time_point due = policy_.start_of(summary.tick + 1);
      if (now_ >= due) {
        step();
        continue;
      }
      std::this_thread::sleep_until(std::min(due, now_ + std::chrono::milliseconds(100)));  // To notice an interrupt.
      now_ = Steady::now();
    }
    summary.interrupted = summary.tick < policy_.last_tick();
    if (is_stored_) save();
    recorder_.finish(summary.has_stopped);
    for (const auto& remark : simulation_.slices().front().state().remarks) summary.remarks.push_back(remark.second);
    if (simulation_.slices().front().state().options.profiling) add_profile(simulation_.slices().front(), summary);
    return std::move(summary);
  }

 private:
  engine::Options complete(engine::Options options) const {
    options.seed = job_.spec.seed;
    options.logged = job_.spec.logged;
    options.barrier_policy = std::max(options.barrier_policy, job_.spec.barrier_policy);
    options.hashing = policy_.options().keeps_hashes;
    options.timing = policy_.options().observer != nullptr;
    recorder_.configure(options);
    return options;
  }

  void begin() {
    const record::Seal* seal = recorder_.start();
    if (seal == nullptr) {
      simulation_.start(job_.inputs);
      return step();
    }
    record::check_restored(*seal, simulation_.restore(*recorder_.read_start(), seal->tick));
    saved_ = seal->tick;
    now_ = Steady::now();
    policy_.note(
        {seal->tick, {&seal->hash, 1}, seal->series, std::array{u64{0}}, {}, {}, {}, simulation_.has_stopped()}, now_);
  }

  void step() {
    const u64 tick = simulation_.next_tick();
    const bool is_last = tick == job_.spec.ticks;
    std::vector<u64> strides = policy_.preview_strides(tick, now_);
    engine::TickRecord record = simulation_.step(is_last || !strides.empty(), strides);
    recorder_.add(record);
    if (times_each_tick_ || tick == 0 || is_last || record.has_stopped) now_ = Steady::now();
    const auto hashes = record.hash ? std::span(&*record.hash, 1) : std::span<engine::Hash>();
    policy_.note({tick,
                  hashes,
                  record.series,
                  {&record.entities, 1},
                  std::move(strides),
                  std::move(record.preview.parcels),
                  {},
                  record.has_stopped},
                 now_);
    if (is_stored_ && policy_.wants_checkpoint(tick, now_, true, false)) save();
  }

  void save() {
    if (saved_ == policy_.summary.tick) return;
    saved_ = policy_.summary.tick;
    const auto began = Steady::now();
    recorder_.run()->save(*simulation_.state());
    now_ = Steady::now();
    policy_.note_checkpoint(began, now_);
  }

  const Job& job_;
  record::RunPolicy policy_;
  record::Recorder recorder_;
  engine::Simulation simulation_;
  bool is_stored_, times_each_tick_;
  std::optional<u64> saved_;
  Steady::time_point now_ = Steady::now();
};

}  // namespace

record::Summary run_in_process(const Job& job, engine::Options options, const record::Outputs& outputs,
                               const record::RunOptions& run_options, const engine::Partition* partition) {
  return Run(job, options, outputs, run_options, partition).finish();
}

void handle_interrupts() {
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, on_interrupt));
  if (!proto::is_ignored(SIGHUP)) static_cast<void>(std::signal(SIGHUP, on_interrupt));
}

}  // namespace lockstep::cli
