#include <malloc.h>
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
#include "engine/base/errors.hpp"
#include "engine/base/static_watch.hpp"
#include "engine/schema/registry.hpp"
#include "proto/role.hpp"

// lockstep_add_model generates a file that defines these three, and links it before the model's files. This one is
// linked right after them, so their variables lie between each pair of marks.
extern "C" const char* const lockstep_add_model_digests;
extern "C" std::byte lockstep_first_data, lockstep_first_zero;
std::byte lockstep_last_data{1}, lockstep_last_zero{};

// Sanitizers and coverage keep their own books among a file's variables.
extern "C" [[gnu::weak]] void __asan_init(), __tsan_init(), __msan_init(), __gcov_init(), llvm_gcov_init();

// The linker sends calls of __cxa_guard_release here. One is made when a function's static has been initialised.
extern "C" void __real___cxa_guard_release(void* guard) noexcept;
extern "C" void __wrap___cxa_guard_release(void* guard) noexcept {
  __real___cxa_guard_release(guard);
  lockstep::engine::note_initialised(guard);
}

namespace lockstep::cli {
namespace {

void identify_models() {
  engine::register_sources(lockstep_add_model_digests);
  if (std::ranges::any_of(std::array{__asan_init, __tsan_init, __msan_init, __gcov_init, llvm_gcov_init},
                          std::identity()))
    return;
  const auto between = [](const std::byte* first, const std::byte* last) {
    const auto begin = reinterpret_cast<std::uintptr_t>(first);
    return std::span(first, std::max(begin, reinterpret_cast<std::uintptr_t>(last)) - begin);
  };
  engine::watch_variables(
      {between(&lockstep_first_data, &lockstep_last_data), between(&lockstep_first_zero, &lockstep_last_zero)});
}

/// For benchmarks. It is in the environment so that a local cluster's workers inherit it.
void turn_off_shortcut() {
  const char* const name = std::getenv("LOCKSTEP_WITHOUT");  // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  if (name == nullptr) return;
  const auto* const found = std::ranges::find(engine::shortcut_names, std::string_view(name));
  if (found == engine::shortcut_names.end())
    engine::refuse("LOCKSTEP_WITHOUT is '{}', but must be one of {}", name, fmt::join(engine::shortcut_names, ", "));
  engine::tuning.shortcuts_off = 1U << (found - engine::shortcut_names.begin());
}

/// Chunks and letters come and go in every tick, and would each time fault their pages in.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
}

/// A role that runs by itself keeps a log with times. Any other command speaks only when something is wrong.
void configure_log(const Arguments& arguments) {
  const bool is_role = arguments.command == "ventilator" || arguments.command == "sink" ||
                       arguments.command == "worker" || !arguments.role.bind.empty();
  const bool keeps_log = is_role && !arguments.role.is_child;
  const std::string erase_bar = isatty(STDERR_FILENO) != 0 ? "\x1b[K" : "";
  spdlog::set_pattern(erase_bar + (keeps_log ? "%Y-%m-%d %H:%M:%S.%e " + arguments.command + " %l: %v" : "%l: %v"));
  spdlog::set_level(keeps_log ? spdlog::level::info : spdlog::level::warn);
}

int dispatch(int argc, char** argv) {
  auto parsed = parse_arguments(argc, argv);
  if (const int* status = std::get_if<int>(&parsed)) return *status;
  auto& arguments = std::get<Arguments>(parsed);
  configure_log(arguments);
  if (!arguments.role.is_child) handle_interrupts();
  handle_crashes();
  identify_models();
  turn_off_shortcut();
  keep_freed_memory();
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
  // Closing a copy makes a network file system report a full disk or quota.
  if (std::fflush(stdout) != 0 || (close(dup(STDOUT_FILENO)) != 0 && errno != EBADF))
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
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
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::fflush(stdout));
  const lockstep::proto::Ending ending = lockstep::proto::ending_of(error);
  spdlog::error("{}", ending.reason);
  return ending.status;
}
