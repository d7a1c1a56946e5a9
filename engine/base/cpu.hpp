// What this machine offers, and loops over columns that use it.
//
// Vector loops work in whole vectors, and so go past the last value that they are asked for. Every buffer that they
// touch therefore ends in slack:
// - A Scratch has `slack` more values than were reserved, which loops may read and overwrite.
// - A block of Rows ends in four more lines of cache. Its columns may be read past their last row, which finds spare
//   rows or the next column, but not written there.
// What is read from slack is junk, and is always masked out.
#pragma once

#include <bit>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/tuning.hpp"
#include "lockstep/detail/simd.hpp"

namespace lockstep::engine {

using detail::Simd;

/// The instruction sets that this CPU runs, narrowest first.
std::vector<Simd> available_simd();
std::string_view name_of(Simd simd);
/// Takes "auto" or a name; refuses a set that this CPU lacks.
Simd parse_simd(std::string_view name);

/// Throws unless this thread rounds to nearest and keeps subnormal numbers.
void check_floating_point_mode();

inline constexpr std::size_t slack = 64;

/// Brings a value into the cache. It is a load that nothing waits for, since a CPU may drop a prefetch to a new page.
inline void touch(const void* value) { static_cast<void>(*static_cast<const volatile unsigned char*>(value)); }

/// A buffer that grows and is never initialised, for values that live within one job.
template <class T>
class Scratch {
 public:
  T* reserve(std::size_t count) {
    if (count + slack > values_.size()) values_.resize(count + count / 4 + slack);
    return values_.data();
  }
  [[nodiscard]] T* data() { return values_.data(); }
  [[nodiscard]] const T* data() const { return values_.data(); }

 private:
  std::vector<T> values_;
};

struct RunBody {
  template <Simd>
  static auto run(const auto& body, auto*... outputs) {
    LOCKSTEP_INLINE_CALL return body(outputs...);
  }
};

/// Runs `body(outputs...)` compiled for `simd`. It must reach its outputs through those arguments alone.
auto vectorised(Simd simd, const auto& body, auto*... outputs) {
  return detail::dispatch<RunBody>(simd, body, outputs...);
}

/// Sets `target[i]` to `source[order[i]]`. Assembling whole vectors saves stores, which are what limits this loop.
template <class T>
void gather(const T* __restrict source, const u32* __restrict order, std::size_t count, T* __restrict target) {
  constexpr std::size_t together = 16 / sizeof(T);
  using Vector [[gnu::vector_size(16)]] = T;
  std::size_t done = 0;
  for (; done + together <= count; done += together) {
    Vector values;
    for (std::size_t lane = 0; lane < together; ++lane) values[lane] = source[order[done + lane]];
    std::memcpy(target + done, &values, sizeof values);
  }
  for (; done < count; ++done) target[done] = source[order[done]];
}

/// Maps finite numbers to integers in the same order, and back, because only integer minima vectorise.
template <class T>
auto ordered_bits(T value) {
  using Signed = std::conditional_t<sizeof(T) == 8, i64, i32>;
  const auto bits = std::bit_cast<Signed>(value);
  return bits < 0 ? bits ^ std::numeric_limits<Signed>::max() : bits;
}

/// The least and the greatest of some finite values; zeros if there are none.
template <class T>
std::pair<T, T> extremes(Simd simd, const T* values, std::size_t count) {
  if (count == 0) return {};
  const auto rank = [](T value) {
    if constexpr (std::is_floating_point_v<T>)
      return ordered_bits(value);
    else
      return value;
  };
  const auto [low, high] = vectorised(simd, [=] {
    auto least = rank(values[0]);
    auto greatest = least;
    for (std::size_t i = 0; i < count; ++i) {
      least = std::min(least, rank(values[i]));
      greatest = std::max(greatest, rank(values[i]));
    }
    return std::pair(least, greatest);
  });
  if constexpr (std::is_floating_point_v<T>)
    return {std::bit_cast<T>(ordered_bits(low)), std::bit_cast<T>(ordered_bits(high))};
  else
    return {low, high};
}

}  // namespace lockstep::engine
