#include <spdlog/spdlog.h>

#include <iostream>

#include "cli/brood.hpp"
#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/grid.hpp"
#include "cli/machine.hpp"
#include "cli/one_process.hpp"
#include "cli/progress.hpp"
#include "cli/scratch.hpp"
#include "engine/corrections.hpp"
#include "engine/names.hpp"
#include "engine/simulation.hpp"
#include "engine/stopwatch.hpp"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;
using ventilator::Dispatcher;

/// Runs go to child processes, so that one that crashes takes no other with it.
class LocalDispatcher : public Dispatcher {
 public:
  LocalDispatcher(proto::Transport& transport, const record::Sweep& sweep, const std::deque<u64>& runs, Prepare prepare,
                  Take take, Brood& brood, const Arguments& arguments, u32 workers)
      : Dispatcher(transport, sweep, runs, std::move(prepare), std::move(take)),
        brood_(brood),
        arguments_(arguments),
        workers_(workers) {}

 protected:
  proto::Time act(proto::Time now) override {
    Dispatcher::act(now);
    if (now < next_look_ || ending()) return next_look_;
    brood_.children.collect();
    if (outcomes_seen_ != outcomes_taken()) spawned_since_ = 0;
    outcomes_seen_ = outcomes_taken();
    spawned_since_ += workers_ - brood_.children.count("worker");
    if (spawned_since_ > 20 * workers_) throw std::runtime_error("the sweep's processes keep ending");
    brood_.spawn_workers(arguments_, workers_, nullptr);
    return next_look_ = now + 100ms;
  }

 private:
  Brood& brood_;
  const Arguments& arguments_;
  u32 workers_;
  proto::Time next_look_;
  u64 outcomes_seen_ = 0, spawned_since_ = 0;
};

u32 local_workers(const Arguments& arguments, const Grid& grid, std::size_t runs) {
  const u32 by_cpus = usable_cpus() / arguments.threads.value_or(1);
  const double fitting = std::min<double>(by_cpus, usable_bytes() / grid.most_bytes());
  return static_cast<u32>(std::clamp<double>(arguments.workers.value_or(fitting), 1, static_cast<double>(runs)));
}

proto::Ending dispatch(const record::Sweep& sweep, Grid& grid, record::SweepWriter& writer,
                       const Arguments& arguments) {
  std::deque<u64> runs;
  for (u64 run = 0; run < sweep.runs(); ++run) {
    if (!writer.has_succeeded(run)) runs.push_back(run);
  }
  if (runs.empty()) return {};
  Progress progress(sweep.runs(), "run");
  const auto take = [&, done = sweep.runs() - runs.size(), complaints = 0](const record::Outcome& outcome) mutable {
    writer.add(outcome);
    progress.show(++done);
    if (!outcome.error.empty() && ++complaints <= 10)
      spdlog::warn("run {} ({}) failed: {}", outcome.run, sweep.describe(outcome.run), outcome.error);
  };
  const RestoreInterrupts restore;
  if (!arguments.bind.empty()) {
    proto::Shell shell(proto::Key::read(arguments.key), {.health = arguments.health});
    spdlog::info("listening on port {}; waiting for workers to do {} runs", shell.listen(arguments.bind), runs.size());
    Dispatcher dispatcher(shell, sweep, runs, std::bind_front(&Grid::prepare, &grid), take);
    return shell.run(dispatcher);
  }
  const auto prepare = [&](u64 run) {
    ventilator::Setting setting = grid.prepare(run);
    check_memory(*setting.schema);
    return setting;
  };
  Brood brood;
  proto::Shell shell(brood.key, {.health = arguments.health});
  brood.listen(shell);
  LocalDispatcher dispatcher(shell, sweep, runs, prepare, take, brood, arguments,
                             local_workers(arguments, grid, runs.size()));
  return shell.run(dispatcher);
}

/// A sweep of release 0.1.0 has no digest of its code, so its first and last finished runs are computed again.
void check_code(const record::Sweep& sweep, const record::Outcomes& outcomes, Grid& grid, engine::Options options) {
  std::set<u64> finished;
  for (u64 run = 0; run < sweep.runs(); ++run) {
    if (!outcomes.has_succeeded(run)) continue;
    if (finished.size() == 2) finished.erase(*finished.rbegin());
    finished.insert(run);
  }
  for (const u64 run : finished) {
    const auto [schema, inputs] = grid.prepare(run);
    const u64 ticks = sweep.ticks.value_or(schema->spec.default_ticks);
    options.seed = sweep.seed_of(run);
    engine::Simulation simulation(*schema, options, engine::even_partition(*schema, {}, 1));
    simulation.start(*inputs);
    while (simulation.next_tick() < ticks) simulation.step();
    if (simulation.step(true).hash == outcomes.read(run).hash) continue;
    if (!engine::is_corrected(*schema, ticks)) {
      engine::refuse(
          "run {} of this sweep ({}) now gives another hash, so the model's code has changed; use the "
          "executable that made it, or give another --out",
          run, sweep.describe(run));
    }
    spdlog::warn(
        "the finished runs of this sweep met a fault of release 0.1.0, which the changelog describes. They "
        "are kept as they are; sweep into a new directory to correct them");
    return;
  }
}

int run_sweep(record::Sweep sweep, const Arguments& arguments, const std::string& out) {
  Grid grid(sweep, arguments.setting_places);
  const engine::Options options = machine_options(arguments);
  std::optional<ScratchDirectory> scratch;
  const std::filesystem::path directory = out.empty() ? scratch.emplace().path() : std::filesystem::path(out);
  record::SweepWriter writer(directory, sweep,
                             [&](const record::Outcomes& stored) { check_code(sweep, stored, grid, options); });
  const auto began = engine::Timer::now();
  const proto::Ending ending = dispatch(sweep, grid, writer, arguments);
  const double seconds = engine::seconds_since(began);

  const u64 done = writer.successes();
  const u64 failed = writer.failures();
  if (out.empty()) {
    writer.write_table(*record::csv_writer(std::cout));
  } else {
    writer.finish();
  }
  if (arguments.json) {
    fmt::print("{{\"model\":\"{}\",\"runs\":{},\"done\":{},\"failed\":{},\"seconds\":{}}}\n", sweep.model, sweep.runs(),
               done, failed, seconds);
  } else if (!out.empty()) {
    fmt::print("{}: {} of {} runs are done, after {:.3f} s\n{}\n", sweep.model, done, sweep.runs(), seconds,
               (directory / "results.csv").string());
  }
  const std::string advice = out.empty() ? "" : "; the same command goes on from here";
  if (ending.status != 0) raise_if_failed({ending.status, ending.reason + advice});
  if (failed != 0)
    throw std::runtime_error(fmt::format("{} of {} runs failed; the column `error` says why", failed, sweep.runs()));
  return 0;
}

}  // namespace

int sweep_command(const Arguments& arguments) { return run_sweep(sweep_of(arguments), arguments, arguments.out); }

int resume_sweep(const Arguments& arguments) {
  const bool changes = arguments.ticks || arguments.tick || !arguments.settings.empty() || !arguments.out.empty();
  const bool conducts = arguments.watch || !arguments.trace.empty() || !arguments.hashes.empty() || arguments.check ||
                        arguments.strict || arguments.realtime || arguments.checkpoint_every != 0;
  if (changes || conducts)
    engine::refuse(
        "{} holds a sweep, which goes on as it began; it takes only --workers, --threads, --simd, --json and the "
        "options for its input files",
        arguments.path);
  record::Sweep sweep = record::Sweep::read(arguments.path);
  add_inputs(arguments, sweep);
  for (const auto& [table, path] : sweep.files) {
    if (!sweep.inputs.contains(table)) engine::refuse("the sweep in {} loads no table {}", arguments.path, table);
    if (!std::filesystem::exists(path))
      engine::refuse("the sweep needs {}, which is not there; say where it is now with --load {}=FILE", path, table);
  }
  return run_sweep(std::move(sweep), arguments, arguments.path);
}

}  // namespace lockstep::cli
