// Counter-based random numbers: what an entity draws depends on nothing that any other entity or system does.
#pragma once

#include <bit>
#include <cmath>
#include <functional>
#include <limits>

#include "lockstep/detail/call.hpp"
#include "lockstep/maths.hpp"

namespace lockstep {
class Random;
}

namespace lockstep::detail {
inline constexpr u64 longest_exact_shuffle = 64;
u64 shuffle_exactly(u64 key, u64 index, u64 count);
double draw_gamma(Random random, double shape, double scale);
double draw_beta(Random random, double a, double b);
i64 draw_poisson(Random random, double mean);
i64 draw_binomial(Random random, i64 trials, double probability);
}  // namespace lockstep::detail

LOCKSTEP_BEGIN_INLINED
namespace lockstep {

/// A stream for one entity in one run of one system. Draw in separate statements, or inside braces:
/// compilers evaluate the arguments of a call in different orders.
class Random {
  using Needs = detail::Precondition;

 public:
  u64 bits() { return detail::mix(row_->draws += 0x9E3779B97F4A7C15); }

  /// Uniform in [0, 1).
  template <std::floating_point T = double>
  T uniform() {
    if constexpr (std::is_same_v<T, float>) return static_cast<float>(static_cast<i32>(bits() >> 40)) * 0x1p-24F;
    return static_cast<T>(static_cast<double>(static_cast<i64>(bits() >> 11)) * 0x1p-53);
  }

  /// Uniform in [low, high), or `low` if they are equal. Both are finite.
  template <std::floating_point T>
  T uniform(T low, T high) {
    constexpr T largest = std::numeric_limits<T>::max();
    row_->require((low <= high) & (low >= -largest) & (high <= largest), Needs::ordered_reals);
    // A range whose width overflows is drawn at half its size.
    const bool is_wide = high - low > largest;
    const T shrink = is_wide ? T{0.5} : T{1};
    const T value = (low * shrink + (high * shrink - low * shrink) * uniform<T>()) * (is_wide ? T{2} : T{1});
    return value < high ? value : low;
  }

  /// Uniform among the integers from 0 to `count` - 1, where `count` is at least 1. The bias is below `count` / 2^64.
  template <std::integral T>
  T below(T count) {
    row_->require(count > 0, Needs::positive_count);
    return scale(bits(), std::max(count, T{0}));
  }

  /// Uniform among the integers from `low` to `high`, both included.
  template <std::integral T>
  T between(T low, T high) {
    row_->require(low <= high, Needs::ordered_integers);
    using Unsigned = std::make_unsigned_t<T>;
    const auto count =
        static_cast<Unsigned>(static_cast<Unsigned>(std::max(low, high)) - static_cast<Unsigned>(low) + 1);
    const u64 draw = bits();
    return static_cast<T>(static_cast<Unsigned>(low) + (count == 0 ? static_cast<Unsigned>(draw) : scale(draw, count)));
  }

  /// Never true for a probability of 0 or less, and always for 1 or more.
  bool chance(double probability) {
    row_->require(probability == probability, Needs::known_chance);
    return uniform() < probability;
  }

  double exponential(double mean = 1) {
    row_->require(mean >= 0, Needs::non_negative_spread);
    return -mean * math::log(1 - uniform());
  }

  double normal(double mean = 0, double deviation = 1) {
    row_->require(deviation >= 0, Needs::non_negative_spread);
    const double radius = std::sqrt(exponential(2));
    return mean + deviation * radius * math::cos(2 * math::pi * uniform());
  }

  /// Its logarithm has this mean and deviation.
  double log_normal(double mean, double deviation) { return math::exp(normal(mean, deviation)); }

  double weibull(double shape, double scale = 1) {
    row_->require((shape > 0) & (scale >= 0), Needs::positive_shape);
    return scale * math::pow(exponential(), 1 / shape);
  }

  /// Its mean is `shape` times `scale`.
  double gamma(double shape, double scale = 1) { return detail::draw_gamma(*this, shape, scale); }
  double beta(double a, double b) { return detail::draw_beta(*this, a, b); }
  i64 poisson(double mean) { return detail::draw_poisson(*this, mean); }
  i64 binomial(i64 trials, double probability) { return detail::draw_binomial(*this, trials, probability); }

  /// An index, with a chance in proportion to its weight. `weight` gives that of an item.
  template <class Weight = std::identity>
  std::size_t weighted(const auto& items, Weight weight = {}) {
    double total = 0;
    bool are_valid = true;
    for (const auto& item : items) {
      total += weight(item);
      are_valid &= weight(item) >= 0;
    }
    if (!are_valid || !(total > 0 && total <= std::numeric_limits<double>::max()))
      detail::throw_misuse("weighted() needs finite weights of 0 or more, and one above 0");
    const double draw = uniform(0.0, total);
    std::size_t index = 0;
    for (double sum = 0; const auto& item : items) {
      sum += weight(item);
      index += sum <= draw ? 1 : 0;
    }
    return index;
  }

  /// A unit vector.
  template <std::floating_point T = double, std::size_t Dimensions = 2>
  Offset<T, Dimensions> direction() {
    const auto [sin, cos] = math::sin_cos(2 * math::pi * uniform());
    if constexpr (Dimensions == 2) {
      return {static_cast<T>(cos), static_cast<T>(sin)};
    } else {
      const double z = 2 * uniform() - 1, across = std::sqrt(1 - z * z);
      return {static_cast<T>(across * cos), static_cast<T>(across * sin), static_cast<T>(z)};
    }
  }

  /// One of the letters, neighbours, contacts or members, of which there must be at least one.
  template <class Choices>
  auto pick(const Choices& choices) {
    const std::size_t count = choices.size();
    if constexpr (requires { Choices::lockstep_members; }) {
      row_->require(count != 0, Needs::some_members);
      return choices[scale(bits(), count)];
    } else {
      if (count == 0) detail::throw_misuse("pick() was given nothing to pick from; test empty() first");
      const std::size_t index = below(count);
      if (index >= count) __builtin_unreachable();  // So that operator[] checks nothing.
      return choices[index];
    }
  }

  /// Where `index` lands in a shuffle of 0 to `count` - 1. Every entity sees the same shuffle, so different
  /// indices give different results: use it to deal out cells or to draw without replacement.
  [[nodiscard]] u64 shuffled(u64 index, u64 count) const {
    if (index >= count) detail::throw_misuse("shuffled() needs an index below the count");
    if (count <= detail::longest_exact_shuffle) return detail::shuffle_exactly(key_, index, count);
    const int half = (static_cast<int>(std::bit_width(count - 1)) + 1) / 2;
    const u64 mask = (u64{1} << half) - 1;
    do {  // A Feistel network permutes a power of four; walking its cycle brings the result into range.
      for (u64 round = 0; round < 8; ++round) {
        const u64 low = index & mask;
        index = low << half | ((index >> half) ^ (detail::mix(detail::mix(key_ + round) ^ low) & mask));
      }
    } while (index >= count);
    return index;
  }

 private:
  friend detail::Access;
  Random(detail::RowState* row, u64 key) : row_(row), key_(key) {}

  /// Takes a draw for a fraction of 2^64, and returns that fraction of `count`.
  template <class T>
  static T scale(u64 draw, T count) {
    const auto range = static_cast<u64>(count);
    // The same product in halves, which vector units can do.
    constexpr u64 half = 0xFFFFFFFF;
    const u64 lower = (draw >> 32) * (range & half) + (((draw & half) * (range & half)) >> 32);
    if constexpr (sizeof(T) <= 4) return static_cast<T>(lower >> 32);
    if (!detail::in_vector_loop()) return static_cast<T>((static_cast<__uint128_t>(draw) * range) >> 64);
    const u64 middle = (draw & half) * (range >> 32) + (lower & half);
    return static_cast<T>((draw >> 32) * (range >> 32) + (lower >> 32) + (middle >> 32));
  }

  detail::RowState* row_;  // Shared, so that a copy passed to a helper does not repeat draws.
  u64 key_;
};

}  // namespace lockstep
LOCKSTEP_END_INLINED
