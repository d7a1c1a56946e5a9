// Wall-clock time, for sharing out work and for display. No result depends on it.
#pragma once

#include "engine/base/tuning.hpp"

namespace lockstep::engine {

inline double seconds_since(Time then) { return std::chrono::duration<double>(tuning.now() - then).count(); }

/// Adds the time that it lives to a total, if it is given one.
class Stopwatch {
 public:
  explicit Stopwatch(double* total) : total_(total), began_(total == nullptr ? Time() : tuning.now()) {}
  ~Stopwatch() {
    if (total_ != nullptr) *total_ += seconds_since(began_);
  }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;

 private:
  double* total_;
  Time began_;
};

}  // namespace lockstep::engine
