// Elementary functions that give the same bits on every CPU, which the C library's do not.
// Each is within one unit in the last place. `std::sqrt`, `abs`, `floor`, `fmod` and the like are exact, and safe.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <numbers>

namespace lockstep::math {

inline constexpr double pi = std::numbers::pi;

struct SinCos {
  double sin, cos;
};

[[gnu::const]] SinCos sin_cos(double x);
[[gnu::const]] double exp(double x);
[[gnu::const]] double log(double x);
[[gnu::const]] double pow(double x, double y);
[[gnu::const]] double atan2(double y, double x);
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
  return static_cast<T>(sin(double{x}));
}
template <std::same_as<float> T>
T cos(T x) {
  return static_cast<T>(cos(double{x}));
}
template <std::same_as<float> T>
T exp(T x) {
  return static_cast<T>(exp(double{x}));
}
template <std::same_as<float> T>
T log(T x) {
  return static_cast<T>(log(double{x}));
}
template <std::same_as<float> T>
T pow(T x, T y) {
  return static_cast<T>(pow(double{x}, double{y}));
}
template <std::same_as<float> T>
T hypot(T x, T y) {
  return static_cast<T>(std::sqrt(double{x} * x + double{y} * y));
}
template <std::same_as<float> T>
T atan2(T y, T x) {
  return static_cast<T>(atan2(double{y}, double{x}));
}

}  // namespace lockstep::math
