// Whether a function runs faster with a prescan. That depends on how many rows act and on what the compiler could
// vectorise, so both ways are timed. They give the same world.
#pragma once

#include <algorithm>
#include <array>

#include "lockstep/types.hpp"

namespace lockstep::engine {

class PrescanChoice {
 public:
  /// For the next call. The first few take turns, and later the slower way gets a rare chance.
  [[nodiscard]] bool prescans() const {
    constexpr u64 opening_calls = 4, calls_between_tries = 61;
    if (few_act_) return true;
    if (calls_ < opening_calls) return calls_ % 2 == 0;
    return (seconds_per_row_[1] < seconds_per_row_[0]) != (calls_ % calls_between_tries == 0);
  }

  /// Where few act, a prescan costs little at worst, and the other way may need the rows put in order.
  void note_acting(std::size_t acting, u32 rows) { few_act_ = acting <= rows / 16; }

  void note_time(bool prescanned, double seconds_per_row) {
    // A slow call may have been interrupted, so an estimate rises only slowly.
    double& estimate = seconds_per_row_[prescanned ? 1 : 0];
    estimate = std::min(seconds_per_row, 1.1 * estimate);
    ++calls_;
  }

 private:
  u64 calls_ = 0;
  bool few_act_ = false;
  std::array<double, 2> seconds_per_row_{1, 1};
};

}  // namespace lockstep::engine
