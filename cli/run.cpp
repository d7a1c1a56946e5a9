#include <spdlog/spdlog.h>

#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/one_process.hpp"
#include "cli/progress.hpp"
#include "engine/names.hpp"
#include "engine/registry.hpp"
#include "engine/scalar.hpp"
#include "record/stored_run.hpp"
#include "view/watch.hpp"

namespace lockstep::cli {
namespace {

using record::Summary;

void print_json(const Job& job, const Arguments& arguments, const Summary& summary,
                const std::optional<Summary>& alone) {
  nlohmann::ordered_json json{{"model", job.recipe.model},
                              {"seed", job.recipe.seed},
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
  if (arguments.realtime) json["late_ticks"] = summary.late_ticks;
  if (summary.interrupted) json["interrupted"] = true;
  if (alone) json["single_process_hash"] = alone->hash.hex();
  fmt::print("{}\n", json.dump());
}

void print_text(const Job& job, const Arguments& arguments, const Summary& summary,
                const std::optional<Summary>& alone) {
  const std::string where = summary.workers == 0
                                ? "in one process"
                                : fmt::format("on {} worker{}", summary.workers, summary.workers == 1 ? "" : "s");
  fmt::print("{}, seed {}: tick {} {}, after {:.3f} s", job.recipe.model, job.recipe.seed, summary.tick, where,
             summary.step_seconds);
  if (summary.entity_ticks != 0)
    fmt::print(" ({:.1f} ns per entity and tick)",
               summary.step_seconds * 1e9 / static_cast<double>(summary.entity_ticks));
  fmt::print("\n");
  const std::vector<engine::Field> columns = series_columns(*job.schema);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    fmt::print("  {:<17} {}\n", columns[column].name,
               engine::is_missing(summary.series, column)
                   ? "missing"
                   : engine::to_text(columns[column].scalar, &summary.series[column]));
  }
  if (summary.recoveries != 0) fmt::print("recoveries          {}\n", summary.recoveries);
  if (arguments.realtime)
    fmt::print("late ticks          {}, the worst by {:.1f} ms\n", summary.late_ticks, summary.worst_lateness * 1e3);
  fmt::print("{:<19} {}\n", alone && summary.workers != 0 ? "cluster hash" : "hash", summary.hash.hex());
  if (alone)
    fmt::print("single-process hash {}\nthe hashes {}\n", alone->hash.hex(),
               alone->hash == summary.hash ? "match" : "DIFFER");
}

Summary run_with_progress(const Job& job, const Arguments& arguments, record::Onlooker* onlooker) {
  Progress progress(job.recipe.ticks);
  const record::Conduct conduct{.realtime = arguments.realtime,
                                .checkpoint_every = arguments.checkpoint_every,
                                .on_progress = [&](u64 tick) { progress.show(tick); },
                                .onlooker = onlooker};
  if (arguments.command == "ventilator") return run_as_ventilator(job, arguments, conduct);
  if (arguments.workers.value_or(0) > 0) return run_on_local_cluster(job, arguments, conduct);
  return run_in_process(job, machine_options(arguments), outputs_of(arguments), conduct);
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
  if (arguments.watch) watch.emplace(*arguments.watch, *job.schema, job.recipe, arguments.out);
  const Summary summary = watch ? run_watched(job, arguments, *watch) : run_with_progress(job, arguments, nullptr);
  std::optional<Summary> alone;
  if (arguments.check && !summary.interrupted) {
    Progress progress(job.recipe.ticks);
    alone =
        run_in_process(job, machine_options(arguments), {}, {.on_progress = [&](u64 tick) { progress.show(tick); }});
  }
  (arguments.json ? print_json : print_text)(job, arguments, summary, alone);
  if (summary.interrupted) {
    throw std::runtime_error(fmt::format("interrupted after tick {}, which is saved; go on with `resume {}`",
                                         summary.tick, arguments.out.empty() ? "DIR" : arguments.out));
  }
  if (alone && alone->hash != summary.hash)
    throw std::runtime_error("the two runs gave different worlds; `verify` finds where they part");
  if (watch) linger(*watch);
  return 0;
}

/// Runs the stored run in `arguments.out` to this total.
int go_on(const Arguments& arguments, u64 ticks) {
  const record::Manifest manifest = record::Manifest::read(arguments.out);
  auto schema = record::rebuild(manifest, engine::registered_models());
  engine::Inputs inputs(*schema);
  const engine::Pacing pacing = arguments.strict ? engine::Pacing::strict : engine::Pacing::fused;
  return execute(
      {{manifest.model, manifest.settings(), manifest.inputs, manifest.seed, ticks, pacing, true, manifest.snapshots},
       std::move(schema),
       std::move(inputs)},
      arguments);
}

}  // namespace

int run_command(const Arguments& arguments) {
  if (arguments.checkpoint_every != 0 && arguments.out.empty() && arguments.command == "run" &&
      arguments.workers.value_or(0) == 0)
    engine::refuse("--checkpoint-every needs --out or --workers");
  if (!arguments.snapshots.empty() && arguments.out.empty() && arguments.command == "run")
    engine::refuse("snapshots need --out");
  Job job = prepare_job(arguments, arguments.command == "run" || arguments.check);
  // A cluster may have to start over from them.
  job.inputs.is_read_once = arguments.command == "run" && arguments.workers.value_or(0) == 0 && !arguments.check;
  return execute(job, arguments);
}

int resume_command(const Arguments& given) {
  if (record::Sweep::is_in(given.path)) return resume_sweep(given);
  const record::StoredRun stored(given.path, engine::registered_models(), machine_options(given));
  const u64 ticks = given.ticks.value_or(stored.manifest().ticks);
  if (given.out.empty()) {
    if (given.tick || !given.settings.empty())
      engine::refuse("--from and --set make a branch and leave this run alone, so they need --out NEW");
    Arguments arguments = given;
    arguments.out = given.path;
    return go_on(arguments, ticks);
  }
  const u64 from = stored.resolve(given.tick);
  const bool is_new = !std::filesystem::exists(given.out);
  stored.branch(from, given.out, split_pairs(given.settings, "--set", "KEY=VALUE"), ticks);
  try {
    return go_on(given, ticks);
  } catch (const UsageError&) {
    // A branch that has not got anywhere is only a copy, and would stand in the way of the corrected command.
    if (record::StoredRun(given.out, {}, {}).resolve(std::nullopt) != from) throw;
    record::vacate(given.out);
    std::error_code not_empty;
    if (is_new) std::filesystem::remove(given.out, not_empty);
    throw;
  }
}

}  // namespace lockstep::cli
