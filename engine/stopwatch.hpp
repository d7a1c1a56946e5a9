// Wall-clock time, for sharing out work and for display. No result depends on it.
#pragma once

#include <chrono>

namespace lockstep::engine {

using Timer = std::chrono::steady_clock;

inline double seconds_since(Timer::time_point then) {
  return std::chrono::duration<double>(Timer::now() - then).count();
}

/// Adds the time that it lives to a total, if it is given one.
class Stopwatch {
 public:
  explicit Stopwatch(double* total) : total_(total), began_(total == nullptr ? Timer::time_point() : Timer::now()) {}
  ~Stopwatch() {
    if (total_ != nullptr) *total_ += seconds_since(began_);
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

 private:
  double* total_;
  Timer::time_point began_;
};

}  // namespace lockstep::engine
