#include "engine/base/ratio.hpp"

#include <cmath>
#include <utility>

namespace lockstep::engine {

// Euclid's algorithm gives the continued fraction of the quotient, whose convergents are its best approximations.
Ratio Ratio::of(double top, double bottom) {
  constexpr double tolerance = 0x1p-50;
  const double quotient = top / bottom;
  int exponent = 0;
  auto rest = static_cast<__uint128_t>(std::ldexp(std::frexp(quotient, &exponent), 53));
  __uint128_t divisor = __uint128_t{1} << (53 - exponent);
  Ratio latest{1, 0};
  Ratio before{0, 1};
  for (;;) {
    const auto term = static_cast<u64>(rest / divisor);
    rest = std::exchange(divisor, rest % divisor);
    before = std::exchange(
        latest, {term * latest.numerator + before.numerator, term * latest.denominator + before.denominator});
    const double value = static_cast<double>(latest.numerator) / static_cast<double>(latest.denominator);
    if (std::abs(value - quotient) <= quotient * tolerance) return latest;
  }
}

}  // namespace lockstep::engine
