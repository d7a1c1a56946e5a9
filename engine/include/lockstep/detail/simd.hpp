// Compiles a loop once for each instruction set, so that one executable suits every CPU of its family.
#pragma once

#include "lockstep/types.hpp"

namespace lockstep::detail {

enum class Simd : u8 { none, neon, avx2, avx512 };

inline constexpr std::size_t line_bytes = 64;  ///< Of the cache.

// Only these entry points carry a target. What they call is inlined into them, so no shared inline function can
// be linked as a copy that needs a newer CPU.
#define LOCKSTEP_TARGET_NONE [[gnu::flatten, gnu::noinline]]
#if defined(__x86_64__)
#define LOCKSTEP_TARGET_AVX2 [[gnu::target("avx2,fma,bmi,bmi2,popcnt"), gnu::flatten, gnu::noinline]]
#define LOCKSTEP_TARGET_AVX512 \
  [[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,bmi,bmi2,popcnt"), gnu::flatten, gnu::noinline]]
#endif

#if defined(__clang__)
#define LOCKSTEP_PRAGMA(text) _Pragma(#text)
#define LOCKSTEP_SCALAR_LOOP LOCKSTEP_PRAGMA(clang loop vectorize(disable) interleave(disable))
#define LOCKSTEP_UNROLLED_LOOP LOCKSTEP_PRAGMA(clang loop unroll(full))
#define LOCKSTEP_LANE_LOOP(lanes) LOCKSTEP_PRAGMA(clang loop vectorize_width(lanes) interleave_count(1) unroll(disable))
// Long chains of arithmetic need several vectors in flight.
#define LOCKSTEP_ROW_LOOP(vectors) LOCKSTEP_PRAGMA(clang loop interleave_count(vectors))
// Marks a loop that runs a model's code, for the compiler plugin. The option itself changes nothing.
#define LOCKSTEP_REPORTED LOCKSTEP_PRAGMA(clang loop distribute(disable))
// Clang flattens one level of calls only, so the functions between these two ask to be inlined themselves.
#define LOCKSTEP_BEGIN_INLINED \
  LOCKSTEP_PRAGMA(clang attribute push(__attribute__((always_inline)), apply_to = function))
#define LOCKSTEP_END_INLINED LOCKSTEP_PRAGMA(clang attribute pop)
#define LOCKSTEP_INLINE_CALL [[clang::always_inline]]
// Keeps a choice from becoming a branch.
#define LOCKSTEP_UNPREDICTABLE(condition) __builtin_unpredictable(condition)
#else
#define LOCKSTEP_BEGIN_INLINED
#define LOCKSTEP_END_INLINED
#define LOCKSTEP_INLINE_CALL
#define LOCKSTEP_UNPREDICTABLE(condition) (condition)
#define LOCKSTEP_SCALAR_LOOP
#define LOCKSTEP_UNROLLED_LOOP
#define LOCKSTEP_ROW_LOOP(vectors)
#define LOCKSTEP_REPORTED
#define LOCKSTEP_LANE_LOOP(lanes)
#endif

/// Why the calling loop is not vector code, or "" if it is. The compiler plugin replaces each call; see plugin/.
extern "C" const char* lockstep_loop_report() noexcept;

/// `Target<S>::call<Body>(a, b...)` runs `Body::run<S>(a, b...)` as code for S. No two pointers may overlap.
template <Simd S>
struct Target {
  template <class Body, class Context, class... Pointee>
  LOCKSTEP_TARGET_NONE static auto call(const Context& context, Pointee* __restrict... pointers) {
    return Body::template run<S>(context, pointers...);
  }
};

#if defined(__x86_64__)
template <>
struct Target<Simd::avx2> {
  template <class Body, class Context, class... Pointee>
  LOCKSTEP_TARGET_AVX2 static auto call(const Context& context, Pointee* __restrict... pointers) {
    return Body::template run<Simd::avx2>(context, pointers...);
  }
};

template <>
struct Target<Simd::avx512> {
  template <class Body, class Context, class... Pointee>
  LOCKSTEP_TARGET_AVX512 static auto call(const Context& context, Pointee* __restrict... pointers) {
    return Body::template run<Simd::avx512>(context, pointers...);
  }
};
#endif

/// For a `simd` other than none.
template <class Body>
auto dispatch_vector([[maybe_unused]] Simd simd, const auto& context, auto*... pointers) {
#if defined(__x86_64__)
  if (simd == Simd::avx512) return Target<Simd::avx512>::call<Body>(context, pointers...);
  return Target<Simd::avx2>::call<Body>(context, pointers...);
#else
  return Target<Simd::neon>::call<Body>(context, pointers...);
#endif
}

template <class Body>
auto dispatch(Simd simd, const auto& context, auto*... pointers) {
  if (simd != Simd::none) return dispatch_vector<Body>(simd, context, pointers...);
  return Target<Simd::none>::call<Body>(context, pointers...);
}

/// How many entities walk their neighbours together, for coordinates of `width` bytes.
constexpr u32 lane_count(Simd simd, std::size_t width) {
  const u32 bytes = simd == Simd::avx512 ? 64 : 32;
  return simd == Simd::none ? 1 : bytes / static_cast<u32>(width);
}

}  // namespace lockstep::detail
