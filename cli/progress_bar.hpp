// Shows how far a run is on standard error: a bar on a terminal, and otherwise a line in the log now and then.
#pragma once

#include <chrono>
#include <optional>

#include "lockstep/types.hpp"

namespace lockstep::cli {

class ProgressBar {
 public:
  explicit ProgressBar(u64 ticks, const char* unit = "tick");
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(u64 tick);

 private:
  using Time = std::chrono::steady_clock::time_point;

  u64 ticks_;
  const char* unit_;
  bool on_terminal_;
  bool drawn_ = false;
  std::optional<u64> first_tick_;
  Time began_, shown_;
};

}  // namespace lockstep::cli
