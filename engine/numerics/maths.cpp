// Only IEEE addition, multiplication and division are used, in a fixed order. Changing any of it changes worlds.
#include "lockstep/maths.hpp"

#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "lockstep/types.hpp"

namespace lockstep::math {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// An unevaluated sum, with about 106 bits.
struct Pair {
  double high, low = 0;
};

constexpr Pair half_pi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
constexpr Pair ln2{0x1.62e42fefa2000p-1, 0x1.9ef35793c7673p-41};  // The high part times an exponent is exact.

Pair exact_sum(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

Pair exact_product(double a, double b) {
  const auto halves = [](double x) {
    const double spread = x * (0x1p27 + 1);
    const double high = spread - (spread - x);
    return Pair{high, x - high};
  };
  const Pair p = halves(a);
  const Pair q = halves(b);
  const double product = a * b;
  return {product, ((p.high * q.high - product) + p.high * q.low + p.low * q.high) + p.low * q.low};
}

Pair operator-(Pair a) { return {-a.high, -a.low}; }

Pair operator+(Pair a, Pair b) {
  const Pair sum = exact_sum(a.high, b.high);
  return exact_sum(sum.high, sum.low + (a.low + b.low));
}

Pair operator*(Pair a, Pair b) {
  const Pair product = exact_product(a.high, b.high);
  return exact_sum(product.high, product.low + (a.high * b.low + a.low * b.high));
}

Pair operator/(Pair a, Pair b) {
  const double quotient = a.high / b.high;
  return exact_sum(quotient, (a + -(Pair{quotient} * b)).high / b.high);
}

template <std::size_t N>
double polynomial(double x, const std::array<double, N>& coefficients) {
  double value = coefficients.back();
  for (std::size_t i = N - 1; i-- > 0;) value = value * x + coefficients[i];
  return value;
}

/// 1/first!, 1/(first + step)! and so on.
template <std::size_t N>
constexpr std::array<double, N> inverse_factorials(int first, int step) {
  std::array<double, N> terms{};
  for (double& term : terms) {
    double factorial = 1;
    for (int k = 2; k <= first; ++k) factorial *= k;
    term = 1 / factorial;
    first += step;
  }
  return terms;
}

/// 1/first, 1/(first + 2) and so on.
template <std::size_t N>
constexpr std::array<double, N> inverse_odds(int first) {
  std::array<double, N> terms{};
  for (double& term : terms) term = 1.0 / std::exchange(first, first + 2);
  return terms;
}

double nearest_integer(double x) { return (x + 0x1.8p52) - 0x1.8p52; }

struct Reduced {
  Pair angle;  ///< Within about pi/4 of zero.
  u64 quarter_turns;
};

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

Reduced reduce(double x) {
  if (x > 0x1p19) return reduce_large(x);
  const double turns = nearest_integer(x * (2 / pi));
  // pi/2 in pieces so short that their products with `turns` are exact.
  const Pair first = exact_sum(x - turns * 0x1.921fb544p+0, -turns * 0x1.0b4611a6p-34);
  return {first + Pair{-turns * 0x1.3198a2ep-69, -turns * 0x1.b839a252049c1p-104}, static_cast<u64>(turns)};
}

double exp_of(Pair x) {
  if (std::isnan(x.high)) return not_a_number;
  if (x.high > 710) return infinity;
  if (x.high < -746) return 0;
  const double doublings = nearest_integer(x.high * std::numbers::log2e);
  const Pair r = exact_sum(x.high - doublings * ln2.high, x.low - doublings * ln2.low);
  static constexpr auto terms = inverse_factorials<13>(2, 1);
  const Pair linear = exact_sum(1, r.high);
  const double value = linear.high + (linear.low + (r.low * linear.high + r.high * r.high * polynomial(r.high, terms)));
  const auto power = [](i64 exponent) { return std::bit_cast<double>(static_cast<u64>(exponent + 1023) << 52); };
  const auto exponent = static_cast<i64>(doublings);
  return value * power(exponent / 2) * power(exponent - exponent / 2);
}

/// x = 2^exponent (1 + s) / (1 - s), so that log x = exponent log 2 + 2 atanh s, with s below 0.172.
struct LogParts {
  double exponent;
  Pair s;
};

LogParts split_for_log(double x) {
  int exponent = 0;
  double mantissa = std::frexp(x, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  return {static_cast<double>(exponent), Pair{mantissa - 1} / exact_sum(mantissa, 1)};
}

Pair precise_log(double x) {
  const auto [exponent, s] = split_for_log(x);
  static constexpr auto terms = inverse_odds<11>(7);
  const Pair square = s * s;
  const Pair from_fifth = Pair{0.2, -0x1.999999999999ap-57} + Pair{square.high * polynomial(square.high, terms)};
  const Pair from_third = Pair{1.0 / 3, 0x1.5555555555555p-56} + square * from_fifth;
  const Pair half = s + s * square * from_third;
  return exact_sum(exponent * ln2.high, exponent * ln2.low) + Pair{2 * half.high, 2 * half.low};
}

/// For a ratio from 0 to 1.
Pair arctangent(Pair ratio) {
  constexpr std::array<Pair, 9> of_eighths{{{0, 0},
                                            {0x1.fd5ba9aac2f6ep-4, -0x1.cd37686760c17p-59},
                                            {0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57},
                                            {0x1.6f61941e4def1p-2, -0x1.c63aae6f6e918p-56},
                                            {0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56},
                                            {0x1.1e00babdefeb4p-1, -0x1.928df287a668fp-58},
                                            {0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56},
                                            {0x1.700a7c5784634p-1, -0x1.8c34d25aadef6p-56},
                                            {0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55}}};
  const double eighths = nearest_integer(ratio.high * 8);
  const Pair rest = (ratio + Pair{-eighths / 8}) / (Pair{1} + ratio * Pair{eighths / 8});
  static constexpr auto terms = inverse_odds<7>(3);
  const double square = rest.high * rest.high;
  return of_eighths[static_cast<std::size_t>(eighths)] + rest + Pair{-rest.high * square * polynomial(-square, terms)};
}

/// The angle of (large, small), where 0 <= small <= large.
Pair shallow_angle(double small, double large) {
  if (small == large) return large == 0 ? Pair{0} : Pair{half_pi.high / 2, half_pi.low / 2};
  if (small / large < 0x1p-60) return {small / large};
  const double scale = large > 0x1p500 ? 0x1p-600 : large < 0x1p-500 ? 0x1p600 : 1;
  return arctangent(Pair{small * scale} / Pair{large * scale});
}

}  // namespace

SinCos sin_cos(double x) {
  if (!std::isfinite(x)) return {not_a_number, not_a_number};
  const auto [angle, quarter_turns] = reduce(std::abs(x));
  static constexpr auto sine_terms = inverse_factorials<8>(3, 2);
  static constexpr auto cosine_terms = inverse_factorials<8>(4, 2);
  const auto [r, tail] = angle;
  const Pair square = exact_product(r, r);
  const double z = square.high;
  const Pair head = exact_sum(1, -z / 2);
  const std::array<double, 2> values{
      r + (tail * head.high - r * z * polynomial(-z, sine_terms)),
      head.high + ((head.low - square.low / 2) + (z * z * polynomial(-z, cosine_terms) - r * tail))};
  // Picked and signed without branches, which random angles would mispredict.
  const auto signed_value = [&](u64 turns, u64 flip) {
    return std::bit_cast<double>(std::bit_cast<u64>(values[turns & 1]) ^ (turns & 2) << 62 ^ flip);
  };
  return {signed_value(quarter_turns, std::bit_cast<u64>(x) & u64{1} << 63), signed_value(quarter_turns + 1, 0)};
}

double exp(double x) { return exp_of({x}); }

double log(double x) {
  if (x == 0) return -infinity;
  if (!(x > 0)) return not_a_number;
  if (x == infinity) return x;
  const auto [exponent, s] = split_for_log(x);
  static constexpr auto terms = inverse_odds<11>(3);
  const double square = s.high * s.high;
  const Pair head = exact_sum(exponent * ln2.high, 2 * s.high);
  return head.high + (head.low + (exponent * ln2.low + 2 * (s.low + s.high * square * polynomial(square, terms))));
}

double pow(double x, double y) {
  if (y == 0 || x == 1) return 1;
  if (std::isnan(x) || std::isnan(y)) return not_a_number;
  const double size = std::abs(x);
  const bool whole = y == std::floor(y);
  const double sign = std::signbit(x) && whole && std::abs(std::fmod(y, 2)) == 1 ? -1 : 1;
  if (x < 0 && std::isfinite(x) && !whole) return not_a_number;
  if (size == 1) return sign;
  if (size == 0 || size == infinity || std::abs(y) > 0x1p70) return sign * ((size > 1) == (y > 0) ? infinity : 0);
  return sign * exp_of(precise_log(size) * Pair{y});
}

double atan2(double y, double x) {
  if (std::isnan(x) || std::isnan(y)) return not_a_number;
  const double rise = std::abs(y);
  const double run = std::abs(x);
  Pair angle = rise <= run ? shallow_angle(rise, run) : half_pi + -shallow_angle(run, rise);
  if (std::signbit(x)) angle = half_pi + half_pi + -angle;
  return std::copysign(angle.high, y);
}

}  // namespace lockstep::math
