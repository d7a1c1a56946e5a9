#include "cli/progress_bar.hpp"

#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;
constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(u64 ticks, const char* unit)
    : ticks_(ticks), unit_(unit), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) static_cast<void>(std::fputs(erase_line, stderr));
}

void ProgressBar::show(u64 tick) {
  const Time now = std::chrono::steady_clock::now();
  if (!first_tick_) {
    first_tick_ = tick;
    began_ = shown_ = now;
  }
  if (now - shown_ < (on_terminal_ ? 100ms : 10s) || tick == *first_tick_) return;
  shown_ = now;
  const double rate = static_cast<double>(tick - *first_tick_) / std::chrono::duration<double>(now - began_).count();
  const auto left = static_cast<u64>(static_cast<double>(ticks_ - tick) / rate);
  const std::string text = fmt::format("{} {} of {}, {:.1f} a second, {}:{:02}:{:02} left", unit_, tick, ticks_, rate,
                                       left / 3600, left / 60 % 60, left % 60);
  if (!on_terminal_) return spdlog::info("{}", text);

  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const std::size_t columns = window.ws_col == 0 ? 80 : window.ws_col;
  const std::size_t width = std::min<std::size_t>(30, columns / 4);
  const std::string line = fmt::format("[{:<{}}] {}", std::string(tick * width / ticks_, '#'), width, text);
  // The cursor goes back to the start, so that a line of the log overwrites the bar.
  static_cast<void>(std::fputs((erase_line + line.substr(0, columns - 1) + '\r').c_str(), stderr));
  drawn_ = true;
}

}  // namespace lockstep::cli
