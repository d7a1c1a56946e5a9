// What all entities share: rules, globals and reductions.
#pragma once

#include <limits>

#include "lockstep/detail/spec.hpp"

namespace lockstep {

/// The constants that the model gave to `Model::rules`.
template <class Rules>
class Param {
 public:
  const Rules& operator*() const { return *rules_; }
  const Rules* operator->() const { return rules_; }

 private:
  friend detail::Access;
  explicit Param(const Rules* rules) : rules_(rules) {}
  const Rules* rules_;
};

/// One value for the whole world, which starts as `T{}`. `Global<const T>` reads it. Only a system that runs once a
/// tick, or a sequential one, may write it.
template <class T>
class Global {
 public:
  T& operator*() const { return *value_; }
  T* operator->() const { return value_; }

 private:
  friend detail::Access;
  explicit Global(T* value) : value_(value) {}
  T* value_;
};

namespace detail {

template <Name Title, Reduce How, class T>
struct Reduction {
  static_assert(std::is_same_v<T, double> || std::is_same_v<T, i64>, "lockstep: a reduction is of double or i64");
  static constexpr const char* lockstep_name = Title.text;
  static constexpr Reduce how = How;
  using Value = T;
};

/// The value that leaves a reduction unchanged.
template <class T>
constexpr T identity(Reduce how) {
  using Limits = std::numeric_limits<T>;
  if (how == Reduce::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (how == Reduce::max) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  return 0;
}

/// What one row has added to a reduction.
template <class T>
struct Share {
  T value = 0;
  /// In a Sum of doubles, what rounding has cut from `value`. In a Min or Max, 1 once a number has been added.
  T extra = 0;
  bool is_empty = true;
  u64 count = 0;  ///< In a Mean.
};

/// The rounded sum, and exactly what it lacks.
[[gnu::always_inline]] inline std::pair<double, double> two_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// False, with nothing changed, if the share cannot hold the exact sum.
[[gnu::always_inline]] inline bool add_exactly(Share<double>& share, double value) {
  const auto [sum, cut] = two_sum(share.value, value);
  const auto [extra, lost] = two_sum(share.extra, cut);
  if (lost == 0) share = {sum, extra, false, share.count};
  return lost == 0;
}

[[gnu::always_inline]] inline bool add_exactly(Share<i64>& share, i64 value) {
  const auto sum = static_cast<i64>(static_cast<u64>(share.value) + static_cast<u64>(value));
  const bool fits = ((share.value ^ sum) & (value ^ sum)) >= 0;
  if (fits) share.value = sum;
  return fits;
}

}  // namespace detail

/// Sums are exact, and rounded once at the end.
template <Name Title, class T = double>
using Sum = detail::Reduction<Title, detail::Reduce::sum, T>;
template <Name Title>
using Count = Sum<Title, i64>;
template <Name Title, class T = double>
using Min = detail::Reduction<Title, detail::Reduce::min, T>;
template <Name Title, class T = double>
using Max = detail::Reduction<Title, detail::Reduce::max, T>;

/// Contributes to a reduction.
template <class Reduction>
class Into {
 public:
  using Value = typename Reduction::Value;

  /// A Min or Max passes over a NaN.
  [[gnu::always_inline]] void add(Value value) {
    detail::Share<Value>& share = *share_;
    if constexpr (Reduction::how == detail::Reduce::mean) ++share.count;
    if constexpr (Reduction::how == detail::Reduce::min || Reduction::how == detail::Reduce::max) {
      const bool is_better = Reduction::how == detail::Reduce::min ? value < share.value : value > share.value;
      share.value = is_better ? value : share.value;
      share.extra = value == value ? 1 : share.extra;
    } else if (share.is_empty) {
      share = {value, 0, false, share.count};
    } else if (!detail::add_exactly(share, value) && !detail::defer(deferred_)) {
      detail::add_to_sum(accumulator_, std::bit_cast<u64>(value));
    }
  }

 private:
  friend detail::Access;
  Into(detail::Share<Value>* share, void* accumulator, bool* deferred)
      : share_(share), accumulator_(accumulator), deferred_(deferred) {}
  detail::Share<Value>* share_;
  void* accumulator_;
  bool* deferred_;
};

/// The latest value of a reduction over the whole world. A Min of nothing is the largest value, or infinity, and a Max
/// of nothing is the lowest.
template <class Reduction>
class Result {
 public:
  using Value = typename Reduction::Value;
  Value operator*() const { return value_; }

 private:
  friend detail::Access;
  explicit Result(Value value) : value_(value) {}
  Value value_;
};

}  // namespace lockstep
