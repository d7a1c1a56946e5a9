#include "cli/cluster.hpp"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <csignal>

#include "cli/crash.hpp"
#include "cli/machine.hpp"
#include "cli/one_process.hpp"
#include "cli/scratch.hpp"
#include "engine/schema/registry.hpp"
#include "sink/sink.hpp"
#include "worker/worker.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
using proto::Seconds;

/// A child's parent hears of its failure and prints it, once.
int exit_status(const proto::Ending& ending, const Arguments& arguments) {
  if (!arguments.role.is_child) raise_if_failed(ending);
  return ending.status;
}

proto::ShellOptions shell_options(const RoleArguments& role) {
  return {Seconds(role.patience), role.is_child, role.health};
}

// Large parcels only pass through, so their memory goes straight back to the system. Those of a barrier come again at
// the next, and would each time fault their pages in.
void tune_heap_for_parcels() {
  mallopt(M_MMAP_THRESHOLD, 2 << 20);   // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  mallopt(M_TRIM_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

void raise_if_failed(const proto::Ending& ending) {
  if (ending.status == 2) throw UsageError(ending.reason);
  if (ending.status != 0) throw std::runtime_error(ending.reason);
}

ventilator::ClusterOptions cluster_options_of(const Arguments& arguments) {
  return {std::max(arguments.machine.workers.value_or(1), 1U), Seconds(arguments.role.gather),
          !arguments.role.fail_fast};
}

record::Summary run_as_ventilator(const Job& job, const Arguments& arguments, const record::RunOptions& run_options) {
  const ventilator::ClusterOptions cluster = cluster_options_of(arguments);
  const RestoreInterrupts restore;
  proto::Shell shell(proto::Key::read(arguments.role.key), shell_options(arguments.role));
  const int port = shell.listen(arguments.role.bind);
  shell.dial(proto::sink_peer, arguments.role.sink);
  spdlog::info("listening on port {}; waiting for the sink at {} and {} worker{}", port, arguments.role.sink,
               cluster.workers, cluster.workers == 1 ? "" : "s");
  ventilator::Ventilator role(shell, *job.schema, job.spec, job.inputs, run_options, cluster);
  raise_if_failed(shell.run(role));
  return role.summary();
}

int keygen_command(const Arguments& arguments) {
  if (arguments.role.keeps_key && fs::exists(arguments.path)) {
    proto::Key::read(arguments.path);
  } else {
    proto::Key::generate().write(arguments.path);
  }
  return 0;
}

int health_command(const Arguments& arguments) {
  std::error_code missing;
  const auto touched = fs::last_write_time(arguments.path, missing);
  if (missing || fs::file_time_type::clock::now() - touched > std::chrono::seconds(15)) {
    throw std::runtime_error("no role has touched " + arguments.path + " in the last 15 seconds");
  }
  return 0;
}

int sink_command(const Arguments& arguments) {
  record::Outputs outputs = outputs_of(arguments.output);
  // An unfinished run may be this sink's own from before a restart, which the ventilator's Setup will show.
  const bool may_go_on = fs::exists(outputs.directory / "manifest.json") && !arguments.output.out.empty() &&
                         !record::is_finished(outputs.directory);
  if (!arguments.output.out.empty() && !arguments.role.is_child && !may_go_on) record::check_vacant(outputs.directory);
  std::optional<ScratchDirectory> temporary;
  if (arguments.output.out.empty())
    outputs.scratch = arguments.role.scratch.empty() ? temporary.emplace().path() : fs::path(arguments.role.scratch);
  tune_heap_for_parcels();
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));  // It then ends the run in order.

  constexpr u32 most_io_threads = 8;
  proto::ShellOptions options = shell_options(arguments.role);
  options.io_threads = static_cast<int>(std::min(usable_cpus(), most_io_threads));
  proto::Shell shell(proto::Key::read(arguments.role.key), options);
  spdlog::info("listening on port {}; waiting for the ventilator",
               shell.listen(arguments.role.bind, arguments.role.listener));
  sink::Sink role(shell, engine::registered_models(), outputs, Seconds(arguments.role.patience));
  return exit_status(shell.run(role), arguments);
}

int worker_command(const Arguments& arguments) {
  const engine::Options options = machine_options(arguments.machine);
  tune_heap_for_parcels();
  proto::Shell shell(proto::Key::read(arguments.role.key), shell_options(arguments.role));
  shell.dial(proto::ventilator_peer, arguments.role.ventilator);
  const bool has_sink = !arguments.role.sink.empty();
  if (has_sink) shell.dial(proto::sink_peer, arguments.role.sink);
  spdlog::info("waiting for the ventilator at {}{}", arguments.role.ventilator,
               has_sink ? " and the sink at " + arguments.role.sink : "");
  worker::Worker role(shell, engine::registered_models(), options, proto::process_name(), has_sink);
  const LastWords last_words([&](const char* where) { shell.send(proto::ventilator_peer, 0, proto::Crash{where}); },
                             !arguments.role.is_child);
  return exit_status(shell.run(role), arguments);
}

}  // namespace lockstep::cli
