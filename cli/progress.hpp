// Shows how far a run is on standard error: a bar on a terminal, and otherwise a line in the log now and then.
#pragma once

#include <chrono>
#include <optional>

#include "lockstep/types.hpp"

namespace lockstep::cli {

class Progress {
 public:
  explicit Progress(u64 ticks, const char* unit = "tick");
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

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
