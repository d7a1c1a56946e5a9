// The small vocabulary that models and the engine share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

namespace lockstep {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

/// Names an entity for its whole life, and is never given out again.
using Id = u64;

/// A mistake in a model, a parameter or an input file. The command line exits with status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A string as a template argument, as in `Table<"bird", ...>`.
template <std::size_t N>
struct Name {
  char text[N]{};
  constexpr Name(const char (&literal)[N]) { std::copy_n(literal, N, text); }
};

/// When a system is running.
struct Clock {
  u64 tick = 0;     ///< The tick being computed. Tick 0 is the starting world.
  double time = 0;  ///< Simulated seconds at the start of this step.
  double dt = 0;    ///< Simulated seconds between two runs of this system.
  u32 round = 0;    ///< Counts from 0 inside `Model::repeat`.
};

namespace detail {

/// The type in which sums and products are defined for all values.
template <class T>
using Ring = std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) == 8, u64, u32>, T>;

template <class T, class... Rest>
constexpr auto sum_of_squares(T first, Rest... rest) {
  if constexpr (std::is_integral_v<T>) {
    const auto square = [](T value) { return static_cast<u64>(value) * static_cast<u64>(value); };
    return static_cast<i64>((square(first) + ... + square(rest)));
  } else {
    return ((first * first) + ... + (rest * rest));
  }
}

}  // namespace detail

/// A vector of two or three dimensions, such as the shortest way from one entity to another. Integers wrap if they
/// overflow.
template <class T, std::size_t Dimensions = 2>
struct Offset {
  static_assert(Dimensions == 2, "lockstep: an Offset has two or three dimensions");
  T x, y;
  [[nodiscard]] constexpr auto distance_squared() const { return detail::sum_of_squares(x, y); }
};

template <class T>
struct Offset<T, 3> {
  T x, y, z;
  [[nodiscard]] constexpr auto distance_squared() const { return detail::sum_of_squares(x, y, z); }
};

namespace detail {

/// Calls `combine` with the coordinates of some offsets, axis by axis.
template <class T, std::size_t N>
[[gnu::always_inline]] constexpr Offset<T, N> each_axis(auto combine, const auto&... offsets) {
  if constexpr (N == 2) {
    return {static_cast<T>(combine(offsets.x...)), static_cast<T>(combine(offsets.y...))};
  } else {
    return {static_cast<T>(combine(offsets.x...)), static_cast<T>(combine(offsets.y...)),
            static_cast<T>(combine(offsets.z...))};
  }
}

}  // namespace detail

template <class T, std::size_t N>
constexpr Offset<T, N> operator+(Offset<T, N> one, std::type_identity_t<Offset<T, N>> other) {
  return detail::each_axis<T, N>([](detail::Ring<T> a, detail::Ring<T> b) { return a + b; }, one, other);
}
template <class T, std::size_t N>
constexpr Offset<T, N> operator-(Offset<T, N> one, std::type_identity_t<Offset<T, N>> other) {
  return detail::each_axis<T, N>([](detail::Ring<T> a, detail::Ring<T> b) { return a - b; }, one, other);
}
template <class T, std::size_t N>
constexpr Offset<T, N> operator*(std::type_identity_t<T> factor, Offset<T, N> offset) {
  return detail::each_axis<T, N>([=](detail::Ring<T> a) { return static_cast<detail::Ring<T>>(factor) * a; }, offset);
}
template <class T, std::size_t N>
constexpr Offset<T, N> operator*(Offset<T, N> offset, std::type_identity_t<T> factor) {
  return factor * offset;
}
template <class T, std::size_t N>
constexpr Offset<T, N> operator/(Offset<T, N> offset, std::type_identity_t<T> divisor) {
  if constexpr (std::is_integral_v<T>) {
    if (divisor == 0) throw std::domain_error("an Offset of integers was divided by 0");
    if (std::is_signed_v<T> && divisor == T(-1)) return divisor * offset;
  }
  return detail::each_axis<T, N>([=](T a) { return a / divisor; }, offset);
}
template <class T, std::size_t N>
constexpr Offset<T, N>& operator+=(Offset<T, N>& one, std::type_identity_t<Offset<T, N>> other) {
  return one = one + other;
}
template <class T, std::size_t N>
constexpr Offset<T, N>& operator-=(Offset<T, N>& one, std::type_identity_t<Offset<T, N>> other) {
  return one = one - other;
}

namespace detail {
struct Access;
}

/// The address of an entity that a system has met: a neighbour, a contact or a sender.
/// It may travel in mail. A component stores the `id()` instead.
class Ref {
 public:
  constexpr Ref() = default;
  [[nodiscard]] constexpr Id id() const { return id_; }

 private:
  friend detail::Access;
  constexpr Ref(Id id, u64 place) : id_(id), place_(place) {}

  Id id_ = ~Id{0};
  [[maybe_unused]] u64 place_ = 0;  // Reached through Access.
};

namespace detail {

/// Ids stay below this, so that they fit the signed integers of other tools.
inline constexpr Id id_limit = Id{1} << 63;

/// The engine's way into the handles that it gives to systems, which a model cannot forge.
struct Access {
  template <class T, class... Parts>
  static constexpr T make(Parts... parts) {
    return T(parts...);
  }
  static constexpr auto& id(auto& ref) { return ref.id_; }
  static constexpr auto& place(auto& ref) { return ref.place_; }
  static constexpr bool is_fetched(const auto& member) { return member.is_fetched_; }
  static constexpr auto& state(auto& handle) { return handle.state_; }
};

// See lockstep/data.hpp.
enum class Day : i32 {};

/// Scrambles 64 bits, one to one (the SplitMix64 finaliser).
constexpr u64 mix(u64 z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

}  // namespace detail
}  // namespace lockstep
