#include <spdlog/spdlog.h>

#include <iostream>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/local_launcher.hpp"
#include "cli/machine.hpp"
#include "cli/one_process.hpp"
#include "cli/progress_bar.hpp"
#include "cli/scratch.hpp"
#include "cli/sweep_grid.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/stopwatch.hpp"
#include "engine/tick/simulation.hpp"
#include "record/corrections.hpp"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;
using ventilator::SweepDispatcher;

/// Runs go to child processes, so that one that crashes takes no other with it.
class LocalDispatcher : public SweepDispatcher {
 public:
  LocalDispatcher(proto::Transport& transport, const record::Sweep& sweep, const std::deque<u64>& runs, Prepare prepare,
                  Take take, LocalLauncher& launcher, const MachineArguments& machine, u32 workers)
      : SweepDispatcher(transport, sweep, runs, std::move(prepare), std::move(take)),
        launcher_(launcher),
        machine_(machine),
        workers_(workers) {}

 protected:
  proto::Time act(proto::Time now) override {
    SweepDispatcher::act(now);
    if (now < next_look_ || ending()) return next_look_;
    launcher_.children.collect();
    if (outcomes_seen_ != outcomes_taken()) spawned_since_ = 0;
    outcomes_seen_ = outcomes_taken();
    spawned_since_ += workers_ - launcher_.children.count("worker");
    if (spawned_since_ > 20 * workers_) throw std::runtime_error("the sweep's processes keep ending");
    launcher_.spawn_workers(machine_, workers_, nullptr);
    return next_look_ = now + 100ms;
  }

 private:
  LocalLauncher& launcher_;
  const MachineArguments& machine_;
  u32 workers_;
  proto::Time next_look_;
  u64 outcomes_seen_ = 0, spawned_since_ = 0;
};

u32 local_workers(const MachineArguments& machine, const SweepGrid& grid, std::size_t runs) {
  const u32 by_cpus = usable_cpus() / machine.threads.value_or(1);
  const double fitting = std::min<double>(by_cpus, usable_bytes() / grid.most_bytes());
  return static_cast<u32>(std::clamp<double>(machine.workers.value_or(fitting), 1, static_cast<double>(runs)));
}

proto::Ending dispatch(const record::Sweep& sweep, SweepGrid& grid, record::SweepWriter& writer,
                       const Arguments& arguments) {
  std::deque<u64> runs;
  for (u64 run = 0; run < sweep.runs(); ++run) {
    if (!writer.has_succeeded(run)) runs.push_back(run);
  }
  if (runs.empty()) return {};
  ProgressBar progress(sweep.runs(), "run");
  const auto take = [&, done = sweep.runs() - runs.size(), complaints = 0](const record::Outcome& outcome) mutable {
    writer.add(outcome);
    progress.show(++done);
    if (!outcome.error.empty() && ++complaints <= 10)
      spdlog::warn("run {} ({}) failed: {}", outcome.run, sweep.describe(outcome.run), outcome.error);
  };
  const RestoreInterrupts restore;
  if (!arguments.role.bind.empty()) {
    proto::Shell shell(proto::Key::read(arguments.role.key), {.health = arguments.role.health});
    spdlog::info("listening on port {}; waiting for workers to do {} runs", shell.listen(arguments.role.bind),
                 runs.size());
    SweepDispatcher dispatcher(shell, sweep, runs, std::bind_front(&SweepGrid::prepare, &grid), take);
    return shell.run(dispatcher);
  }
  const auto prepare = [&](u64 run) {
    ventilator::Setting setting = grid.prepare(run);
    check_memory(*setting.schema);
    return setting;
  };
  LocalLauncher launcher;
  proto::Shell shell(launcher.key, {.health = arguments.role.health});
  launcher.listen(shell);
  LocalDispatcher dispatcher(shell, sweep, runs, prepare, take, launcher, arguments.machine,
                             local_workers(arguments.machine, grid, runs.size()));
  return shell.run(dispatcher);
}

/// A sweep of release 0.1.0 has no digest of its code, so its first and last finished runs are computed again.
void check_code(const record::Sweep& sweep, const record::Outcomes& outcomes, SweepGrid& grid,
                engine::Options options) {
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
    if (!record::is_corrected(*schema, ticks)) {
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
  if (!out.empty() && record::Sweep::is_in(out)) sweep.cell_size = record::Sweep::read(out).cell_size;
  SweepGrid grid(sweep, arguments.model.setting_places);
  const engine::Options options = machine_options(arguments.machine);
  std::optional<ScratchDirectory> scratch;
  const std::filesystem::path directory = out.empty() ? scratch.emplace().path() : std::filesystem::path(out);
  record::SweepWriter writer(directory, sweep,
                             [&](const record::Outcomes& stored) { check_code(sweep, stored, grid, options); });
  const auto began = engine::tuning.now();
  const proto::Ending ending = dispatch(sweep, grid, writer, arguments);
  const double seconds = engine::seconds_since(began);

  const u64 done = writer.successes();
  const u64 failed = writer.failures();
  if (out.empty()) {
    writer.write_table(*record::csv_writer(std::cout));
  } else {
    writer.finish();
  }
  if (arguments.output.json) {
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

int sweep_command(const Arguments& arguments) {
  return run_sweep(sweep_of(arguments), arguments, arguments.output.out);
}

int resume_sweep(const Arguments& arguments) {
  const bool changes = arguments.run.ticks || arguments.run.seed || arguments.extract.tick ||
                       !arguments.model.settings.empty() || !arguments.output.out.empty();
  const bool conducts = arguments.run.watch || !arguments.output.trace.empty() || !arguments.output.hashes.empty() ||
                        arguments.run.check || arguments.run.strict || arguments.run.realtime ||
                        arguments.run.checkpoint_every != 0;
  if (changes || conducts)
    engine::refuse(
        "{} holds a sweep, which goes on as it began; it takes only --workers, --threads, --simd, --json and the "
        "options for its input files",
        arguments.path);
  record::Sweep sweep = record::Sweep::read(arguments.path);
  add_inputs(arguments.model, sweep);
  for (const auto& [table, path] : sweep.files) {
    if (!sweep.inputs.contains(table)) engine::refuse("the sweep in {} loads no table {}", arguments.path, table);
    if (!std::filesystem::exists(path))
      engine::refuse("the sweep needs {}, which is not there; say where it is now with --load {}=FILE", path, table);
  }
  return run_sweep(std::move(sweep), arguments, arguments.path);
}

}  // namespace lockstep::cli
