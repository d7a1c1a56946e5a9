// Elementary functions that give the same bits on every CPU, which the C library's do not.
// Each is within one unit in the last place. `std::sqrt`, `abs`, `floor`, `fmod` and the like are exact, and safe.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>

#include "lockstep/detail/estimates.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::math {

inline constexpr double pi = std::numbers::pi;

/// Has the members `sin` and `cos`.
using detail::elementary::SinCos;

inline SinCos sin_cos(double x) {
  using namespace detail::elementary;
  if (!detail::in_vector_loop()) return scalar_sin_cos(x);
  return detail::elementary::sin_cos(reduce_ordinary(size_or_doubt(x)), x);
}
inline double exp(double x) {
  return detail::in_vector_loop() ? detail::elementary::exp({x}) : detail::elementary::scalar_exp(x);
}
inline double log(double x) {
  return detail::in_vector_loop() ? detail::elementary::log(x) : detail::elementary::scalar_log(x);
}
inline double pow(double x, double y) {
  return detail::in_vector_loop() ? detail::elementary::pow(x, y) : detail::elementary::scalar_pow(x, y);
}
inline double atan2(double y, double x) {
  return detail::in_vector_loop() ? detail::elementary::atan2(y, x) : detail::elementary::scalar_atan2(y, x);
}
inline double sin(double x) { return sin_cos(x).sin; }
inline double cos(double x) { return sin_cos(x).cos; }

/// The length of a vector, to within two units in the last place, even where its square is out of range.
inline double hypot(double x, double y) {
  const double largest = std::max(std::abs(x), std::abs(y));
  const double scale = largest > 0x1p500 ? 0x1p-600 : largest < 0x1p-500 ? 0x1p600 : 1;
  const double unscale = largest > 0x1p500 ? 0x1p600 : largest < 0x1p-500 ? 0x1p-600 : 1;
  return std::sqrt((x * scale) * (x * scale) + (y * scale) * (y * scale)) * unscale;
}

// Templates, so that an integer argument goes to the double version.
template <std::same_as<float> T>
T sin(T x) {
  using namespace detail::elementary;
  return detail::in_vector_loop() ? round_or_doubt(estimate_sin_cos(x).sin) : float_sin_cos(x)[0];
}
template <std::same_as<float> T>
T cos(T x) {
  using namespace detail::elementary;
  return detail::in_vector_loop() ? round_or_doubt(estimate_sin_cos(x).cos) : float_sin_cos(x)[1];
}
template <std::same_as<float> T>
T exp(T x) {
  using namespace detail::elementary;
  return detail::in_vector_loop() ? round_or_doubt(estimate_exp(x)) : float_exp(x);
}
template <std::same_as<float> T>
T log(T x) {
  using namespace detail::elementary;
  return detail::in_vector_loop() ? round_or_doubt(estimate_log(x)) : float_log(x);
}
template <std::same_as<float> T>
T pow(T x, T y) {
  using namespace detail::elementary;
  return detail::in_vector_loop() ? round_or_doubt(estimate_pow(x, y), power_error) : float_pow(x, y);
}
template <std::same_as<float> T>
T hypot(T x, T y) {
  return static_cast<T>(std::sqrt(double{x} * x + double{y} * y));
}
template <std::same_as<float> T>
T atan2(T y, T x) {
  using namespace detail::elementary;
  return detail::in_vector_loop() ? round_or_doubt(estimate_atan2(y, x)) : float_atan2(y, x);
}

}  // namespace lockstep::math
LOCKSTEP_END_INLINED
