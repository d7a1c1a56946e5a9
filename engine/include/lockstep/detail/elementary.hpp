// The elementary functions of doubles, which define the results of lockstep::math.
//
// Only IEEE addition, multiplication and division are used, in a fixed order. Changing any of it changes worlds. There
// are no calls or lookups, and every branch may be computed and thrown away, so all of it can become vector code.
#pragma once

#include <cmath>
#include <numbers>

#include "lockstep/detail/pairs.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail::elementary {

struct SinCos {
  double sin, cos;
};

/// Up to here, a few pieces of pi are enough to reduce an angle.
inline constexpr double largest_ordinary_angle = 0x1p19;

/// Pi/2 in pieces so short that their products with a number of quarter turns are exact.
inline constexpr std::array half_pi_pieces{0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104};

struct Reduced {
  Pair angle;  ///< Within about pi/4 of zero.
  u64 quarter_turns;
};

inline Reduced reduce_ordinary(double size) {
  const double turns = nearest_integer(size * (2 / std::numbers::pi));
  const Pair first = exact_sum(size - turns * half_pi_pieces[0], -turns * half_pi_pieces[1]);
  return {first + Pair{-turns * half_pi_pieces[2], -turns * half_pi_pieces[3]}, low_bits(turns)};
}

/// The sine and cosine of `x`, from those of its reduced size. Branches would be mispredicted for random angles.
inline SinCos turn_back(SinCos reduced, u64 quarter_turns, double x) {
  const auto sin = std::bit_cast<u64>(reduced.sin);
  const auto cos = std::bit_cast<u64>(reduced.cos);
  const u64 swap = (sin ^ cos) & (0 - (quarter_turns & 1));
  constexpr u64 sign = u64{1} << 63;
  return {std::bit_cast<double>(sin ^ swap ^ ((quarter_turns << 62 ^ std::bit_cast<u64>(x)) & sign)),
          std::bit_cast<double>(cos ^ swap ^ ((quarter_turns + 1) << 62 & sign))};
}

inline SinCos sin_cos(const Reduced& reduced, double x) {
  constexpr auto sine_terms = inverse_factorials<8>(3, 2);
  constexpr auto cosine_terms = inverse_factorials<8>(4, 2);
  const auto [r, tail] = reduced.angle;
  const Pair square = exact_product(r, r);
  const double z = square.high;
  const Pair head = exact_sum(1, -z / 2);
  return turn_back({r + (tail * head.high - r * z * polynomial(-z, sine_terms)),
                    head.high + ((head.low - square.low / 2) + (z * z * polynomial(-z, cosine_terms) - r * tail))},
                   reduced.quarter_turns, x);
}

inline double exp(Pair x) {
  if (std::isnan(x.high)) return not_a_number;
  if (x.high > 710) return infinity;
  if (x.high < -746) return 0;
  const double doublings = nearest_integer(x.high * std::numbers::log2e);
  const Pair r = exact_sum(x.high - doublings * ln2.high, x.low - doublings * ln2.low);
  constexpr auto terms = inverse_factorials<13>(2, 1);
  const Pair linear = exact_sum(1, r.high);
  const double value = linear.high + (linear.low + (r.low * linear.high + r.high * r.high * polynomial(r.high, terms)));
  // In two steps, since the whole power may be out of range. Only the second can round.
  const double half = nearest_integer(doublings / 2);
  return value * power_of_two(half) * power_of_two(doublings - half);
}

/// A mantissa from sqrt(1/2) up to sqrt(2), times a power of two.
struct Scaled {
  double mantissa, exponent;
};

inline Scaled split_normal(double x) {
  constexpr auto one = std::bit_cast<u64>(1.0);
  const auto bits = std::bit_cast<u64>(x);
  const u64 biased = (bits + (one - std::bit_cast<u64>(std::numbers::sqrt2 / 2))) >> 52;
  return {std::bit_cast<double>(bits - (biased << 52) + one),
          std::bit_cast<double>(biased | std::bit_cast<u64>(0x1p52)) - (0x1p52 + 1023)};
}

/// x = 2^exponent (1 + s) / (1 - s), so that log x = exponent log 2 + 2 atanh s, with s below 0.172.
struct LogParts {
  double exponent;
  Pair s;
};

inline LogParts split_for_log(double x) {
  const bool is_subnormal = x < std::numeric_limits<double>::min();
  const auto [mantissa, exponent] = split_normal(x * (is_subnormal ? 0x1p54 : 1));
  return {exponent - (is_subnormal ? 54 : 0), Pair{mantissa - 1} / exact_sum(mantissa, 1)};
}

/// Deals with the special cases, and leaves finite positive numbers to `ordinary`.
double log_with(double x, auto ordinary) {
  if (x == 0) return -infinity;
  if (!(x > 0)) return not_a_number;
  if (x == infinity) return x;
  return ordinary();
}

inline double log(double x) {
  return log_with(x, [=] {
    const auto [exponent, s] = split_for_log(x);
    constexpr auto terms = inverse_odds<11>(3);
    const double square = s.high * s.high;
    const Pair head = exact_sum(exponent * ln2.high, 2 * s.high);
    return head.high + (head.low + (exponent * ln2.low + 2 * (s.low + s.high * square * polynomial(square, terms))));
  });
}

inline Pair precise_log(double x) {
  const auto [exponent, s] = split_for_log(x);
  constexpr auto terms = inverse_odds<11>(7);
  const Pair square = s * s;
  const Pair from_fifth = Pair{0.2, -0x1.999999999999ap-57} + Pair{square.high * polynomial(square.high, terms)};
  const Pair from_third = Pair{1.0 / 3, 0x1.5555555555555p-56} + square * from_fifth;
  const Pair half = s + s * square * from_third;
  return exact_sum(exponent * ln2.high, exponent * ln2.low) + Pair{2 * half.high, 2 * half.low};
}

/// Deals with the special cases, and leaves the power of a finite positive number to `ordinary`.
double pow_with(double x, double y, auto ordinary) {
  if ((y == 0) | (x == 1)) return 1;
  if (std::isunordered(x, y)) return not_a_number;
  const double size = std::abs(x);
  const bool is_whole = y == std::floor(y);
  const bool is_odd = is_whole & (y / 2 != std::floor(y / 2));
  const double sign = is_odd ? std::copysign(1.0, x) : 1;
  if ((x < 0) & (size != infinity) & !is_whole) return not_a_number;
  if (size == 1) return sign;
  if ((size == 0) | (size == infinity) | (std::abs(y) > 0x1p70)) return sign * ((size > 1) == (y > 0) ? infinity : 0);
  return sign * ordinary(size);
}

inline double pow(double x, double y) {
  return pow_with(x, y, [=](double size) { return exp(precise_log(size) * Pair{y}); });
}

/// For a ratio from 0 to 1.
inline Pair arctangent(Pair ratio) {
  constexpr std::array<Pair, 9> of_eighths{{{0, 0},
                                            {0x1.fd5ba9aac2f6ep-4, -0x1.cd37686760c17p-59},
                                            {0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57},
                                            {0x1.6f61941e4def1p-2, -0x1.c63aae6f6e918p-56},
                                            {0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56},
                                            {0x1.1e00babdefeb4p-1, -0x1.928df287a668fp-58},
                                            {0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56},
                                            {0x1.700a7c5784634p-1, -0x1.8c34d25aadef6p-56},
                                            {0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55}}};
  const double eighths = nearest_integer(ratio.high * 8);
  Pair nearest = of_eighths[0];
  LOCKSTEP_UNROLLED_LOOP
  for (u32 place = 1; place < of_eighths.size(); ++place) {
    nearest.high = LOCKSTEP_UNPREDICTABLE(eighths == place) ? of_eighths[place].high : nearest.high;
    nearest.low = LOCKSTEP_UNPREDICTABLE(eighths == place) ? of_eighths[place].low : nearest.low;
  }
  const Pair rest = (ratio + Pair{-eighths / 8}) / (Pair{1} + ratio * Pair{eighths / 8});
  constexpr auto terms = inverse_odds<7>(3);
  const double square = rest.high * rest.high;
  return nearest + rest + Pair{-rest.high * square * polynomial(-square, terms)};
}

/// The angle of (large, small), where 0 <= small <= large.
inline Pair shallow_angle(double small, double large) {
  if (small == large) return large == 0 ? Pair{0} : Pair{half_pi.high / 2, half_pi.low / 2};
  if (small / large < 0x1p-60) return {small / large};
  const double scale = large > 0x1p500 ? 0x1p-600 : large < 0x1p-500 ? 0x1p600 : 1;
  return arctangent(Pair{small * scale} / Pair{large * scale});
}

inline double atan2(double y, double x) {
  if (std::isunordered(x, y)) return not_a_number;
  const double rise = std::abs(y);
  const double run = std::abs(x);
  const bool is_steep = rise > run;
  Pair angle = shallow_angle(is_steep ? run : rise, is_steep ? rise : run);
  if (is_steep) angle = half_pi + -angle;
  if (std::signbit(x)) angle = half_pi + half_pi + -angle;
  return std::copysign(angle.high, y);
}

}  // namespace lockstep::detail::elementary
LOCKSTEP_END_INLINED

namespace lockstep::detail::elementary {

// The same out of line, for all arguments, which is what scalar code calls.
[[gnu::const]] SinCos scalar_sin_cos(double x);
[[gnu::const]] double scalar_exp(double x);
[[gnu::const]] double scalar_log(double x);
[[gnu::const]] double scalar_pow(double x, double y);
[[gnu::const]] double scalar_atan2(double y, double x);
// Those results, rounded to floats.
[[gnu::const]] std::array<float, 2> float_sin_cos(float x);
[[gnu::const]] float float_exp(float x);
[[gnu::const]] float float_log(float x);
[[gnu::const]] float float_pow(float x, float y);
[[gnu::const]] float float_atan2(float y, float x);

}  // namespace lockstep::detail::elementary
