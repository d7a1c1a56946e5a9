// Exact ratios, recovered from rates that were rounded to doubles.
#pragma once

#include "lockstep/types.hpp"

namespace lockstep::engine {

struct Ratio {
  u64 numerator = 1, denominator = 1;

  /// The simplest ratio that `top / bottom` could be, had each been rounded a few times. So (1 / 86400.0) over
  /// (1 / 3600.0) is 1/24. The quotient must lie between 1e-14 and 1e14.
  static Ratio of(double top, double bottom);

  /// The product, rounded down.
  [[nodiscard]] u64 times(u64 count) const {
    if (denominator == 1) return count * numerator;
    return static_cast<u64>(static_cast<__uint128_t>(count) * numerator / denominator);
  }
  [[nodiscard]] u64 rounded_up() const { return (numerator + denominator - 1) / denominator; }
};

}  // namespace lockstep::engine
