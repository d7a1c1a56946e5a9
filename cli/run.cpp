#include <spdlog/spdlog.h>

#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/one_process.hpp"
#include "cli/progress_bar.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"
#include "engine/schema/registry.hpp"
#include "record/stored_run.hpp"
#include "view/watch.hpp"

namespace lockstep::cli {
namespace {

using record::Summary;

void print_json(const Job& job, const Arguments& arguments, const Summary& summary,
                const std::optional<Summary>& alone) {
  nlohmann::ordered_json json{{"model", job.spec.model},
                              {"seed", job.spec.seed},
                              {"ticks", summary.tick},
                              {"hash", summary.hash.hex()},
                              {"final", nlohmann::ordered_json::object()},
                              {"entity_ticks", summary.entity_ticks},
                              {"step_seconds", summary.step_seconds},
                              {"barriers", summary.barriers},
                              {"bytes_sent", summary.bytes_sent},
                              {"recoveries", summary.recoveries},
                              {"workers", summary.workers}};
  const std::vector<engine::Field> columns = series_columns(*job.schema);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    engine::visit_scalar(columns[column].scalar, [&]<class T>(T value) {
      std::memcpy(&value, &summary.series[column], sizeof value);
      auto& entry = json["final"][columns[column].name];
      if (!engine::is_missing(summary.series, column)) entry = value;
    });
  }
  if (arguments.run.realtime) json["late_ticks"] = summary.late_ticks;
  for (const auto& [name, is_system, seconds] : summary.profile)
    json["profile"][is_system ? "systems" : "engine"][name] = seconds;
  if (summary.has_stopped) json["stopped"] = true;
  if (summary.interrupted) json["interrupted"] = true;
  if (alone) json["single_process_hash"] = alone->hash.hex();
  fmt::print("{}\n", json.dump());
}

void print_profile(std::span<const engine::ProfileEntry> profile) {
  double total = 0;
  for (const engine::ProfileEntry& entry : profile) total += entry.seconds;
  if (total == 0) return;
  fmt::print("profile\n");
  for (const auto& [name, is_system, seconds] : profile)
    fmt::print("  {:5.1f}%  {} {}\n", 100 * seconds / total, is_system ? "system" : "engine:", name);
}

void print_text(const Job& job, const Arguments& arguments, const Summary& summary,
                const std::optional<Summary>& alone) {
  const std::string where = summary.workers == 0
                                ? "in one process"
                                : fmt::format("on {} worker{}", summary.workers, summary.workers == 1 ? "" : "s");
  fmt::print("{}, seed {}: {}tick {} {}, after {:.3f} s", job.spec.model, job.spec.seed,
             summary.has_stopped ? "stopped at " : "", summary.tick, where, summary.step_seconds);
  if (summary.entity_ticks != 0)
    fmt::print(" ({:.1f} ns per entity and tick)",
               summary.step_seconds * 1e9 / static_cast<double>(summary.entity_ticks));
  fmt::print("\n");
  const std::vector<engine::Field> columns = series_columns(*job.schema);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const std::string& name = columns[column].name;
    const std::string measure = name.substr(0, name.find(':'));
    if (measure != name) {
      const u32 groups =
          job.schema->reductions[engine::index_by_name(job.schema->reductions, measure, "measure")].groups();
      fmt::print("  {:<17} {} groups; --json and `export` give them\n", measure, groups);
      column += groups - 1;
      continue;
    }
    fmt::print("  {:<17} {}\n", name,
               engine::is_missing(summary.series, column)
                   ? "missing"
                   : engine::to_text(columns[column].scalar, &summary.series[column]));
  }
  print_profile(summary.profile);
  if (summary.recoveries != 0) fmt::print("recoveries          {}\n", summary.recoveries);
  if (arguments.run.realtime)
    fmt::print("late ticks          {}, the worst by {:.1f} ms\n", summary.late_ticks, summary.worst_lateness * 1e3);
  fmt::print("{:<19} {}\n", alone && summary.workers != 0 ? "cluster hash" : "hash", summary.hash.hex());
  if (alone)
    fmt::print("single-process hash {}\nthe hashes {}\n", alone->hash.hex(),
               alone->hash == summary.hash ? "match" : "DIFFER");
}

Summary run_with_progress(const Job& job, const Arguments& arguments, record::RunObserver* observer) {
  ProgressBar progress(job.spec.ticks);
  const record::RunOptions run_options{.realtime = arguments.run.realtime,
                                       .checkpoint_every = arguments.run.checkpoint_every,
                                       .on_progress = [&](u64 tick) { progress.show(tick); },
                                       .observer = observer};
  if (arguments.command == "ventilator") return run_as_ventilator(job, arguments, run_options);
  if (arguments.machine.workers.value_or(0) > 0) return run_on_local_cluster(job, arguments, run_options);
  engine::Options options = machine_options(arguments.machine);
  options.profiling = arguments.run.profile;
  return run_in_process(job, options, outputs_of(arguments.output), run_options);
}

Summary run_watched(const Job& job, const Arguments& arguments, view::Watch& watch) {
  fmt::print(stderr, "watch it at {}\n", watch.url());
  try {
    Summary summary = run_with_progress(job, arguments, &watch);
    watch.end(summary.interrupted ? "interrupted" : "finished");
    return summary;
  } catch (const std::exception& error) {
    watch.end(fmt::format("failed: {}", error.what()));
    throw;
  }
}

/// A short run is over before anyone has opened its page, so at a terminal the page stays.
void linger(const view::Watch& watch) {
  if (tcgetpgrp(STDIN_FILENO) != getpgrp() || isatty(STDOUT_FILENO) == 0) return;
  fmt::print(stderr, "the page stays at {} until Ctrl-C\n", watch.url());
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, [](int) { _exit(0); }));
  for (;;) pause();
}

int execute(const Job& job, const Arguments& arguments) {
  std::optional<view::Watch> watch;
  if (arguments.run.watch) watch.emplace(*arguments.run.watch, *job.schema, job.spec, arguments.output.out);
  const Summary summary = watch ? run_watched(job, arguments, *watch) : run_with_progress(job, arguments, nullptr);
  std::optional<Summary> alone;
  if (arguments.run.check && !summary.interrupted) {
    ProgressBar progress(job.spec.ticks);
    alone = run_in_process(job, machine_options(arguments.machine), {},
                           {.on_progress = [&](u64 tick) { progress.show(tick); }});
  }
  const auto print = arguments.output.json ? print_json : print_text;
  print(job, arguments, summary, alone);
  if (summary.interrupted) {
    throw std::runtime_error(fmt::format("interrupted after tick {}, which is saved; go on with `resume {}`",
                                         summary.tick, arguments.output.out.empty() ? "DIR" : arguments.output.out));
  }
  if (alone && alone->hash != summary.hash)
    throw std::runtime_error("the two runs gave different worlds; `verify` finds where they part");
  if (watch) linger(*watch);
  return 0;
}

/// Runs the stored run in `arguments.output.out` to this total.
int continue_run(const Arguments& arguments, u64 ticks) {
  const record::Manifest manifest = record::Manifest::read(arguments.output.out);
  auto schema = record::rebuild(manifest, engine::registered_models());
  engine::Inputs inputs(*schema);
  const engine::BarrierPolicy barrier_policy =
      arguments.run.strict ? engine::BarrierPolicy::strict : engine::BarrierPolicy::fused;
  return execute({{manifest.model, manifest.settings(), manifest.inputs, manifest.seed, ticks, barrier_policy, true,
                   manifest.snapshots, manifest.logged},
                  std::move(schema),
                  std::move(inputs)},
                 arguments);
}

}  // namespace

int run_command(const Arguments& arguments) {
  if (arguments.run.checkpoint_every != 0 && arguments.output.out.empty() && arguments.command == "run" &&
      arguments.machine.workers.value_or(0) == 0)
    engine::refuse("--checkpoint-every needs --out or --workers");
  if (!arguments.run.snapshots.empty() && arguments.output.out.empty() && arguments.command == "run")
    engine::refuse("snapshots need --out");
  if (arguments.run.profile && arguments.machine.workers.value_or(0) != 0)
    engine::refuse("--profile needs one process; drop --workers, or use --trace to see where a cluster's time goes");
  Job job = prepare_job(arguments, arguments.command == "run" || arguments.run.check);
  // A cluster may have to start over from them.
  job.inputs.is_read_once =
      arguments.command == "run" && arguments.machine.workers.value_or(0) == 0 && !arguments.run.check;
  return execute(job, arguments);
}

int resume_command(const Arguments& given) {
  if (record::Sweep::is_in(given.path)) return resume_sweep(given);
  const record::StoredRun stored(given.path, engine::registered_models(), machine_options(given.machine));
  const u64 ticks = given.run.ticks.value_or(stored.manifest().ticks);
  record::Branching changes{ticks, split_pairs(given.model.settings, "--set", "KEY=VALUE"), given.run.seed,
                            files_of(given.model)};
  add_column_choices(given.model, changes.files, changes.loading.choices);
  if (given.output.out.empty()) {
    if (given.extract.tick || !given.model.settings.empty() || given.run.seed || !given.model.loads.empty())
      engine::refuse("--from, --set, --seed and --load make a branch and leave this run alone, so they need --out NEW");
    Arguments arguments = given;
    arguments.output.out = given.path;
    return continue_run(arguments, ticks);
  }
  const u64 from = stored.resolve(given.extract.tick);
  const bool is_new = !std::filesystem::exists(given.output.out);
  stored.branch(from, given.output.out, changes);
  try {
    return continue_run(given, ticks);
  } catch (const UsageError&) {
    // A branch that has not got anywhere is only a copy, and would stand in the way of the corrected command.
    if (record::StoredRun(given.output.out, {}, {}).resolve(std::nullopt) != from) throw;
    record::vacate(given.output.out);
    std::error_code not_empty;
    if (is_new) std::filesystem::remove(given.output.out, not_empty);
    throw;
  }
}

}  // namespace lockstep::cli
