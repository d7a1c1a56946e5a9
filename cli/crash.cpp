#include "cli/crash.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "engine/base/signal_stack.hpp"
#include "engine/call/run_function.hpp"

namespace lockstep::cli {
namespace {

std::atomic<const LastWords*> last_words = nullptr;

// Telling the ventilator is not safe in a signal handler. The process is dying anyway, and the alarm ends a deadlock.
void on_crash(int signal) {
  if (const engine::RunningSystem& crumb = engine::running_system; crumb.system != nullptr) {
    alarm(2);
    std::array<char, 256> where{};
    fmt::format_to_n(where.data(), where.size() - 1, "tick {}, system {}: it crashed with SIG{}{}", crumb.tick,
                     crumb.system, sigabbrev_np(signal),
                     signal == SIGSEGV ? ", as from a bad index or pointer, or a stack overflow" : "");
    const LastWords* const words = last_words;
    if (words == nullptr || words->prints_too) dprintf(STDERR_FILENO, "error: %s\n", where.data());
    if (words == nullptr) _exit(1);
    words->tell(where.data());
    usleep(200'000);
  }
  static_cast<void>(std::signal(signal, SIG_DFL));
  static_cast<void>(std::raise(signal));
}

}  // namespace

void handle_crashes() {
  static const engine::SignalStack signal_stack;
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK;
  action.sa_handler = on_crash;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP}) sigaction(signal, &action, nullptr);
}

LastWords::LastWords(std::function<void(const char*)> teller, bool prints)
    : tell(std::move(teller)), prints_too(prints) {
  last_words = this;
}

LastWords::~LastWords() { last_words = nullptr; }

}  // namespace lockstep::cli
