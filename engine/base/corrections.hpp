// Notes where a function is given another value than release 0.1.0 gave it, so that a run which that release stored
// can be told from one whose code has been edited.
#pragma once

#include <atomic>

namespace lockstep::engine {

inline std::atomic<bool> has_noted_correction = false;

inline void note_correction() {
  if (!has_noted_correction.load(std::memory_order_relaxed)) has_noted_correction = true;
}

}  // namespace lockstep::engine
