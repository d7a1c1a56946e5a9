// The arguments with which both sides call the elementary functions.
#pragma once

#include <cstdint>

namespace rules {

template <class T>
struct Arguments {
  T x, y;
};

/// `x` lies between -3 and 3, and `y` between 0 and 3, with no pattern that a branch predictor could learn.
template <class T>
Arguments<T> new_arguments(std::uint64_t index) {
  std::uint64_t bits = (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9;
  return {static_cast<T>(static_cast<double>(bits >> 40) * 0x6p-24 - 3),
          static_cast<T>(static_cast<double>(bits >> 16 & 0xFFFFFF) * 0x3p-24 + 0.01)};
}

}  // namespace rules
