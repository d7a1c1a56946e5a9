// The elementary functions as scalar code calls them, and the rare case of a huge angle.
#include "lockstep/maths.hpp"

#include "engine/base/cpu.hpp"

namespace lockstep::detail {

thread_local constinit LoopMode loop_mode{};
thread_local constinit Doubt doubt{};

}  // namespace lockstep::detail

namespace lockstep::detail::elementary {
namespace {

/// Multiplies by just those bits of 2/pi that decide the quadrant and the fraction.
Reduced reduce_large(double x) {
  constexpr std::array<u64, 21> two_over_pi{
      0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561,
      0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41,
      0x3991D639835339F4, 0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7,
      0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};
  using Wide = __uint128_t;
  const auto bits = std::bit_cast<u64>(x);
  const u64 mantissa = (bits & ((u64{1} << 52) - 1)) | u64{1} << 52;
  const u64 start = (bits >> 52) - 1075 + 62;
  const auto times_word = [&](u64 word) {
    const Wide both = Wide{two_over_pi[start / 64 + word]} << 64 | two_over_pi[start / 64 + word + 1];
    return Wide{static_cast<u64>(both >> (64 - start % 64))} * mantissa;
  };
  const Wide turns = (times_word(0) << 64) + times_word(1) + (times_word(2) >> 64);  // Two bits of quadrant lead.
  const auto fraction = static_cast<__int128_t>(turns << 2);
  const auto high = static_cast<double>(fraction >> 1);
  const auto low = static_cast<double>((fraction >> 1) - static_cast<__int128_t>(high));
  return {Pair{high * 0x1p-127, low * 0x1p-127} * half_pi, static_cast<u64>(turns >> 126) + (fraction < 0 ? 1 : 0)};
}

/// Until this is set, which may be after a model's own constants, it is `none`.
const Simd widest = std::min(engine::available_simd().back(), Simd::avx2);

/// Works as one row of a vector loop would, which has the CPU's fused multiply-add and the estimates. A loop that this
/// is called from may be in doubt itself, and stays as it was.
auto quickly(auto quick, auto exact) {
  if (widest == Simd::none) return exact();
  const auto [result, is_doubted] = dispatch_vector<engine::RunBody>(widest, [=] {
    const Doubt before = doubt;
    begin_vector_loop();
    decltype(quick()) value;
    LOCKSTEP_INLINE_CALL value = quick();
    return std::pair(value, std::exchange(doubt, before) != Doubt::none);
  });
  return is_doubted ? exact() : result;
}

/// For a function that is never in doubt.
double quickly(auto function) { return quickly(function, function); }

float estimated(auto estimate, auto exact, double error = estimate_error) {
  return quickly([=] { LOCKSTEP_INLINE_CALL return round_or_doubt(estimate(), error); },
                 [=] { return static_cast<float>(exact()); });
}

}  // namespace

SinCos scalar_sin_cos(double x) {
  const auto any = [=]() -> SinCos {
    if (!std::isfinite(x)) return {not_a_number, not_a_number};
    const double size = std::abs(x);
    return sin_cos(size > largest_ordinary_angle ? reduce_large(size) : reduce_ordinary(size), x);
  };
  return quickly([=] { return sin_cos(reduce_ordinary(size_or_doubt(x)), x); }, any);
}

double scalar_exp(double x) { return exp({x}); }
double scalar_log(double x) {
  return quickly([=] { return log(x); });
}
double scalar_pow(double x, double y) {
  return quickly([=] { return pow(x, y); });
}
double scalar_atan2(double y, double x) {
  return quickly([=] { return atan2(y, x); });
}

std::array<float, 2> float_sin_cos(float x) {
  const auto estimate = [=] {
    const auto [sin, cos] = estimate_sin_cos(x);
    return std::array{round_or_doubt(sin), round_or_doubt(cos)};
  };
  return quickly(estimate, [=] {
    const auto [sin, cos] = scalar_sin_cos(x);
    return std::array{static_cast<float>(sin), static_cast<float>(cos)};
  });
}

float float_exp(float x) {
  return estimated([=] { return estimate_exp(x); }, [=] { return scalar_exp(x); });
}
float float_log(float x) {
  return estimated([=] { return estimate_log(x); }, [=] { return scalar_log(x); });
}
float float_pow(float x, float y) {
  return estimated([=] { return estimate_pow(x, y); }, [=] { return scalar_pow(x, y); }, power_error);
}
float float_atan2(float y, float x) {
  return estimated([=] { return estimate_atan2(y, x); }, [=] { return scalar_atan2(y, x); });
}

}  // namespace lockstep::detail::elementary
