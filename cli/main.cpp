#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/config.hpp"
#include "cli/crash.hpp"
#include "cli/one_process.hpp"
#include "engine/names.hpp"
#include "engine/registry.hpp"
#include "proto/role.hpp"

namespace lockstep::cli {
namespace {

/// A role that runs by itself keeps a log with times. Any other command speaks only when something is wrong.
void configure_log(const Arguments& arguments) {
  const bool is_role = arguments.command == "ventilator" || arguments.command == "sink" ||
                       arguments.command == "worker" || !arguments.bind.empty();
  const bool keeps_log = is_role && !arguments.is_child;
  const std::string erase_bar = isatty(STDERR_FILENO) != 0 ? "\x1b[K" : "";
  spdlog::set_pattern(erase_bar + (keeps_log ? "%Y-%m-%d %H:%M:%S.%e " + arguments.command + " %l: %v" : "%l: %v"));
  spdlog::set_level(keeps_log ? spdlog::level::info : spdlog::level::warn);
}

int dispatch(int argc, char** argv) {
  auto parsed = parse_arguments(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  auto& arguments = std::get<Arguments>(parsed);
  configure_log(arguments);
  if (!arguments.is_child) handle_interrupts();
  handle_crashes();
  engine::check_unique(engine::names_of(engine::registered_models()), "model");
  apply_config(arguments);
  const std::map<std::string_view, int (*)(const Arguments&)> commands{
      {"models", models_command},   {"plan", plan_command},     {"run", run_command},
      {"ventilator", run_command},  {"verify", verify_command}, {"resume", resume_command},
      {"export", export_command},   {"replay", replay_command}, {"history", history_command},
      {"compare", compare_command}, {"keygen", keygen_command}, {"sink", sink_command},
      {"worker", worker_command},   {"health", health_command}, {"sweep", sweep_command},
      {"report", report_command}};
  const int status = commands.at(arguments.command)(arguments);
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  return status;
}

}  // namespace
}  // namespace lockstep::cli

int main(int argc, char** argv) try {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("lockstep"));
  spdlog::set_pattern("%l: %v");
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A file that may grow no more is then an error like a full disk.
  return lockstep::cli::dispatch(argc, argv);
} catch (const std::exception& error) {
  static_cast<void>(std::fflush(stdout));
  const lockstep::proto::Ending ending = lockstep::proto::ending_of(error);
  spdlog::error("{}", ending.reason);
  return ending.status;
}
