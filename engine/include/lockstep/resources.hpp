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

  void add(Value value) {
    if constexpr (Reduction::how == detail::Reduce::sum) {
      *total_ += value;
    } else {
      *total_ = (Reduction::how == detail::Reduce::min ? value < *total_ : value > *total_) ? value : *total_;
    }
  }

 private:
  friend detail::Access;
  explicit Into(Value* total) : total_(total) {}
  Value* total_;
};

/// The latest value of a reduction over the whole world.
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
