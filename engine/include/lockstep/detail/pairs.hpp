// The arithmetic that the elementary functions are made of.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "lockstep/detail/doubt.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail::elementary {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// An unevaluated sum, with about 106 bits.
struct Pair {
  double high, low = 0;
};

inline constexpr Pair half_pi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
inline constexpr Pair ln2{0x1.62e42fefa2000p-1, 0x1.9ef35793c7673p-41};  // The high part times an exponent is exact.

inline Pair exact_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// The two ways differ only if the low part underflows, and no result depends on one that small.
inline Pair exact_product(double a, double b) {
  const double product = a * b;
  if (in_vector_loop()) return {product, __builtin_fma(a, b, -product)};
  const auto halves = [](double x) {
    const double spread = x * (0x1p27 + 1);
    const double high = spread - (spread - x);
    return Pair{high, x - high};
  };
  const Pair p = halves(a);
  const Pair q = halves(b);
  return {product, ((p.high * q.high - product) + p.high * q.low + p.low * q.high) + p.low * q.low};
}

inline Pair operator-(Pair a) { return {-a.high, -a.low}; }

inline Pair operator+(Pair a, Pair b) {
  const Pair sum = exact_sum(a.high, b.high);
  return exact_sum(sum.high, sum.low + (a.low + b.low));
}

inline Pair operator*(Pair a, Pair b) {
  const Pair product = exact_product(a.high, b.high);
  return exact_sum(product.high, product.low + (a.high * b.low + a.low * b.high));
}

inline Pair operator/(Pair a, Pair b) {
  const double quotient = a.high / b.high;
  return exact_sum(quotient, (a + -(Pair{quotient} * b)).high / b.high);
}

template <std::size_t N>
double polynomial(double x, const std::array<double, N>& coefficients) {
  double value = coefficients.back();
  LOCKSTEP_UNROLLED_LOOP
  for (std::size_t i = 2; i <= N; ++i) value = value * x + coefficients[N - i];
  return value;
}

/// 1/first!, 1/(first + step)! and so on.
template <std::size_t N>
constexpr std::array<double, N> inverse_factorials(int first, int step) {
  std::array<double, N> terms{};
  for (double& term : terms) {
    double factorial = 1;
    for (int k = 2; k <= first; ++k) factorial *= k;
    term = 1 / factorial;
    first += step;
  }
  return terms;
}

/// 1/first, 1/(first + 2) and so on.
template <std::size_t N>
constexpr std::array<double, N> inverse_odds(int first) {
  std::array<double, N> terms{};
  for (double& term : terms) term = 1.0 / std::exchange(first, first + 2);
  return terms;
}

inline double nearest_integer(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

/// The low bits of the nearest integer. AVX2 cannot convert a double to a 64-bit integer.
inline u64 low_bits(double x) { return std::bit_cast<u64>(x + 0x1.8p52); }

inline double power_of_two(double exponent) { return std::bit_cast<double>(low_bits(exponent + 1023) << 52); }

}  // namespace lockstep::detail::elementary
LOCKSTEP_END_INLINED
