// Shorter ways to the elementary functions of floats, for vector loops.
//
// A float's result is defined as that of the double function, rounded. Each estimate here is a double with a known
// error, far below a float's last place. If both ends of that range round to one float, so does the defined result.
// About once in 500,000 times they do not, and the row is done again.
#pragma once

#include <algorithm>

#include "lockstep/detail/doubt.hpp"
#include "lockstep/detail/elementary.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail::elementary {

/// Relative. A power also magnifies the error of its logarithm, by up to 104.
inline constexpr double estimate_error = 0x1p-44, power_error = 0x1p-41;

/// A NaN is doubted too, so an estimate need not get its bits right.
inline float round_or_doubt(double estimate, double error = estimate_error) {
  const auto rounded = static_cast<float>(estimate * (1 - error));
  doubt_if(rounded != static_cast<float>(estimate * (1 + error)));
  return rounded;
}

/// The size of an angle. A doubted row still runs to its end, and may loop or index by the result. So that stays about
/// right for as long as it can, and is then that of 0.
inline double size_or_doubt(double angle) {
  const double size = std::abs(angle);
  doubt_if(!(size <= largest_ordinary_angle));
  return size <= 0x1p45 ? size : 0;
}

/// By Estrin's scheme, whose chain of dependent operations is far shorter than Horner's.
template <std::size_t N>
double quick_polynomial(double x, const std::array<double, N>& coefficients) {
  if constexpr (N == 1) {
    return coefficients[0];
  } else {
    std::array<double, (N + 1) / 2> pairs{};
    pairs.back() = coefficients.back();
    LOCKSTEP_UNROLLED_LOOP
    for (std::size_t i = 0; i < N / 2; ++i) pairs[i] = std::fma(x, coefficients[2 * i + 1], coefficients[2 * i]);
    return quick_polynomial(x * x, pairs);
  }
}

inline SinCos estimate_sin_cos(double x) {
  constexpr auto sine_terms = inverse_factorials<7>(1, 2);
  constexpr auto cosine_terms = inverse_factorials<8>(0, 2);
  const double size = size_or_doubt(x);
  const double turns = nearest_integer(size * (2 / std::numbers::pi));
  const double r =
      size - turns * half_pi_pieces[0] - turns * half_pi_pieces[1] - turns * (half_pi_pieces[2] + half_pi_pieces[3]);
  return turn_back({r * quick_polynomial(-r * r, sine_terms), quick_polynomial(-r * r, cosine_terms)}, low_bits(turns),
                   x);
}

inline double estimate_exp(double x) {
  constexpr auto terms = inverse_factorials<12>(0, 1);
  constexpr double beyond_floats = 110;
  const double bounded = std::clamp(x, -beyond_floats, beyond_floats);
  const double doublings = nearest_integer(bounded * std::numbers::log2e);
  return quick_polynomial(bounded - doublings * std::numbers::ln2, terms) * power_of_two(doublings);
}

inline double estimate_ordinary_log(double x) {
  constexpr auto terms = inverse_odds<9>(1);
  const auto [mantissa, exponent] = split_normal(x);
  const double s = (mantissa - 1) / (mantissa + 1);
  return exponent * std::numbers::ln2 + 2 * s * quick_polynomial(s * s, terms);
}

inline double estimate_log(double x) {
  return log_with(x, [=] { return estimate_ordinary_log(x); });
}

inline double estimate_pow(double x, double y) {
  return pow_with(x, y, [=](double size) { return estimate_exp(y * estimate_ordinary_log(size)); });
}

inline double estimate_atan2(double y, double x) {
  constexpr auto terms = inverse_odds<16>(1);
  constexpr double pi = std::numbers::pi;
  const bool is_steep = std::abs(y) > std::abs(x);
  const double small = std::abs(is_steep ? x : y);
  const double large = std::abs(is_steep ? y : x);
  // From an eighth of pi up, the angle is measured from the diagonal.
  const bool is_diagonal = small > (std::numbers::sqrt2 - 1) * large;
  const double run = is_diagonal ? small + large : large;
  const double ratio = (is_diagonal ? small - large : small) / (run == 0 ? 1 : run);
  double angle = ratio * quick_polynomial(-ratio * ratio, terms) + (is_diagonal ? pi / 4 : 0);
  if (is_steep) angle = pi / 2 - angle;
  if (std::signbit(x)) angle = pi - angle;
  return std::copysign(angle, y);
}

}  // namespace lockstep::detail::elementary
LOCKSTEP_END_INLINED
