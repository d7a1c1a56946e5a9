#include "engine/observe/reduction.hpp"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/corrections.hpp"
#include "engine/base/scalar.hpp"
#include "lockstep/resources.hpp"

namespace lockstep::engine {
namespace {

// Digit n counts units of 2^(32 n - 1074). Each has 32 spare bits, so carries can wait.
constexpr std::size_t digits = 68;
constexpr int lowest_exponent = -1074;
constexpr std::size_t plus_infinities = digits, minus_infinities = digits + 1, nans = digits + 2;
constexpr std::size_t integer_digits = 3;  // Of a sum of integers, where digit n counts units of 2^(32 n).
constexpr u64 digit_mask = 0xFFFFFFFF;
constexpr u64 sign_bit = u64{1} << 63;
constexpr int block_bits = 11;
constexpr u32 most_uncarried = 1U << 19;  // So that those of 4,096 slices can be added.

/// Maps values onto unsigned integers in the same order, or for a minimum the opposite one.
u64 to_rank(u64 bits, Reduce how, Scalar scalar) {
  const u64 rank = scalar == Scalar::f64 ? rank_of(std::bit_cast<double>(bits)) : rank_of(static_cast<i64>(bits));
  return how == Reduce::min ? ~rank : rank;
}

u64 from_rank(u64 rank, Reduce how, Scalar scalar) {
  if (how == Reduce::min) rank = ~rank;
  return scalar == Scalar::f64 ? std::bit_cast<u64>(value_of_rank<double>(rank))
                               : static_cast<u64>(value_of_rank<i64>(rank));
}

void carry_digits(std::span<u64> words) {
  for (std::size_t digit = 0; digit + 1 < std::min(digits, words.size()); ++digit) {
    words[digit + 1] += static_cast<u64>(static_cast<i64>(words[digit]) >> 32);
    words[digit] &= digit_mask;
  }
}

u64 largest_magnitude(Simd simd, const double* values, std::size_t count) {
  return vectorised(simd, [=] {
    u64 largest = 0;
    for (std::size_t i = 0; i < count; ++i) largest = std::max(largest, std::bit_cast<u64>(values[i]) & ~sign_bit);
    return largest;
  });
}

}  // namespace

Accumulator::Accumulator(const ReductionInfo& info)
    : how_(info.how),
      scalar_(info.scalar),
      is_read_(info.read),
      width_(!adds()                  ? 2
             : scalar_ == Scalar::i64 ? integer_digits
             : how_ == Reduce::sum    ? nans + 1
                                      : nans + 2),
      words_(width_ * info.groups()),
      empty_rank_(to_rank(identity(info), how_, scalar_)) {
  clear();
}

u64 Accumulator::identity(const ReductionInfo& info) {
  if (info.how == Reduce::mean) return std::bit_cast<u64>(std::numeric_limits<double>::quiet_NaN());
  return info.scalar == Scalar::f64 ? std::bit_cast<u64>(detail::identity<double>(info.how))
                                    : std::bit_cast<u64>(detail::identity<i64>(info.how));
}

void Accumulator::clear() {
  std::ranges::fill(words_, 0);
  for (std::size_t first = 0; !adds() && first < words_.size(); first += width_) words_[first] = empty_rank_;
  uncarried_ = 0;
}

void Accumulator::add_shares(Simd simd, void* values, void* extras, std::size_t count) {
  if (!adds()) return add_extremes(simd, static_cast<u64*>(values), static_cast<u64*>(extras), count);
  LOCKSTEP_ASSERT(scalar_ == Scalar::f64);
  constexpr std::size_t block = 1U << block_bits;
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t size = std::min(block, count - first);
    add_doubles(simd, static_cast<double*>(values) + first, size);
    const bool was_rounded = add_doubles(simd, static_cast<double*>(extras) + first, size);
    if (was_rounded && is_read_) note_correction();
  }
}

void Accumulator::add_term(u64 bits) {
  if (is_read_) note_correction();
  if (scalar_ == Scalar::f64) return add_exactly(std::bit_cast<double>(bits));
  detail::IntegerSum sum;
  sum.add(bits);
  add_integers(sum, 1);
}

void Accumulator::add_integers(detail::IntegerSum sum, std::size_t terms) {
  const u64 tops = sum.raised_tops - (terms << 31);
  words_[0] += sum.wrapped - (tops << 32);
  words_[1] += tops;
  carry();
}

void Accumulator::add_terms(const Rows& terms) {
  const std::span groups(terms.ids(), terms.size());
  u64* const values = terms.column<u64>(1);
  u64* const words = words_.data();
  if (!adds()) {
    for (const u64* value = values; const u64 group : groups) {
      const u64 bits = *value++;
      if (scalar_ == Scalar::f64 && std::isnan(std::bit_cast<double>(bits))) continue;
      words[2 * group] = std::max(words[2 * group], to_rank(bits, how_, scalar_));
      words[2 * group + 1] = 1;
    }
  } else if (scalar_ == Scalar::i64) {
    for (const u64* value = values; const u64 group : groups) {
      const u64 bits = *value++;
      words[integer_digits * group] += bits & digit_mask;
      if (bits > digit_mask) words[integer_digits * group + 1] += static_cast<u64>(static_cast<i64>(bits) >> 32);
    }
    uncarried_ += terms.size();
    if (uncarried_ >= most_uncarried) carry();
  } else {
    for (const double* value = terms.column<double>(1); const u64 group : groups) {
      add_exactly(*value++, group);
      if (how_ == Reduce::mean) ++words[(group + 1) * width_ - 1];
    }
  }
}

void Accumulator::add_extremes(Simd simd, const u64* values, const u64* extras, std::size_t count) {
  words_[0] = vectorised(simd, [=, how = how_, scalar = scalar_, start = words_[0]] {
    u64 best = start;
    for (std::size_t i = 0; i < count; ++i) best = std::max(best, to_rank(values[i], how, scalar));
    return best;
  });
  if (words_[0] != empty_rank_ || std::any_of(extras, extras + count, std::identity())) words_[1] = 1;
}

// Adding a large constant rounds every value to one grid, on which integer addition is exact. What rounding cut off
// stays for the next pass, and values of like size need only one or two.
bool Accumulator::add_doubles(Simd simd, double* values, std::size_t count) {
  u64 largest = largest_magnitude(simd, values, count);
  const bool has_any = largest != 0;
  for (int pass = 0; largest != 0; ++pass) {
    const u64 exponent = (largest >> 52) + 3;
    if (pass == 3 || exponent < 64 || exponent > 2000) {
      for (const double value : std::span(values, count)) add_exactly(value);
      break;
    }
    const auto anchor = std::bit_cast<double>(exponent << 52 | u64{1} << 51);
    const auto extract = [=](double* rest) {
      u64 units = 0;
      u64 largest_rest = 0;
      for (std::size_t i = 0; i < count; ++i) {
        const double shifted = anchor + rest[i];
        units += std::bit_cast<u64>(shifted) - std::bit_cast<u64>(anchor);
        rest[i] -= shifted - anchor;
        largest_rest = std::max(largest_rest, std::bit_cast<u64>(rest[i]) & ~sign_bit);
      }
      return std::pair(static_cast<i64>(units), largest_rest);
    };
    const auto [units, largest_rest] = vectorised(simd, extract, values);
    const auto unit = std::bit_cast<double>((exponent - 52) << 52);
    const i64 low = units & static_cast<i64>(digit_mask);
    add_exactly(static_cast<double>(low) * unit);
    add_exactly(static_cast<double>(units - low) * unit);
    largest = largest_rest;
  }
  return has_any;
}

void Accumulator::add_exactly(double value, std::size_t group) {
  u64* const words = &words_[group * width_];
  if (!std::isfinite(value)) {
    ++words[std::isnan(value) ? nans : value > 0 ? plus_infinities : minus_infinities];
    return;
  }
  const auto bits = std::bit_cast<u64>(value);
  const u64 exponent = (bits & ~sign_bit) >> 52;
  const u64 mantissa = (bits & ((u64{1} << 52) - 1)) | (exponent == 0 ? 0 : u64{1} << 52);
  const u64 shift = std::max<u64>(exponent, 1) - 1;
  const __uint128_t shifted = static_cast<__uint128_t>(mantissa) << (shift % 32);
  for (u64 part = 0; part < 3; ++part) {
    const u64 digit = static_cast<u64>(shifted >> (32 * part)) & digit_mask;
    words[shift / 32 + part] += value < 0 ? -digit : digit;
  }
  ++uncarried_;
  if (uncarried_ >= most_uncarried) carry();
}

void Accumulator::carry() {
  for (std::size_t first = 0; first < words_.size(); first += width_) carry_digits({&words_[first], width_});
  uncarried_ = 0;
}

void Accumulator::merge(const Accumulator& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) {
    words_[i] = adds() ? words_[i] + other.words_[i] : std::max(words_[i], other.words_[i]);
  }
  if (adds()) carry();
}

void Accumulator::write(Bundle& bundle) const {
  auto& target = adds() ? bundle.sums : bundle.maxima;
  target.insert(target.end(), words_.begin(), words_.end());
}

void Accumulator::read(BundleReader& reader) {
  for (u64& word : words_) word = adds() ? reader.sum() : reader.maximum();
}

std::optional<u64> Accumulator::result(u32 group) const {
  const u64* const words = &words_[group * width_];
  if (!adds()) return from_rank(words[0], how_, scalar_);
  if (how_ == Reduce::mean)
    return std::bit_cast<u64>(detail::canonical(rounded_sum(group) / static_cast<double>(words[width_ - 1])));
  if (scalar_ == Scalar::f64) return std::bit_cast<u64>(rounded_sum(group));
  __int128_t sum = 0;
  for (std::size_t digit = integer_digits; digit-- > 0;) sum = sum * (i64{1} << 32) + static_cast<i64>(words[digit]);
  return sum == static_cast<i64>(sum) ? std::optional(static_cast<u64>(sum)) : std::nullopt;
}

std::string overflow_message(u64 tick, const ReductionInfo& info) {
  return fmt::format("tick {}: the sum {} is too large for an i64; make it a sum of doubles", tick, info.name);
}

double Accumulator::rounded_sum(u32 group) const {
  const u64* const words = &words_[group * width_];
  using Limits = std::numeric_limits<double>;
  if (words[nans] != 0 || (words[plus_infinities] != 0 && words[minus_infinities] != 0)) return Limits::quiet_NaN();
  if (words[plus_infinities] != 0) return Limits::infinity();
  if (words[minus_infinities] != 0) return -Limits::infinity();

  std::array<u64, digits> digit{};
  std::copy_n(words, digits, digit.begin());
  carry_digits(digit);
  const bool negative = (digit[digits - 1] & sign_bit) != 0;
  if (negative) {
    for (u64& word : digit) word = -word;
    carry_digits(digit);
  }
  std::size_t top = digits - 1;
  while (top > 2 && digit[top] == 0) --top;
  __uint128_t leading = static_cast<__uint128_t>(digit[top]) << 64 | digit[top - 1] << 32 | digit[top - 2];
  // Over 64 bits lead, so one low bit can stand for all that is below them.
  if (std::ranges::any_of(std::span(digit).first(top - 2), [](u64 word) { return word != 0; })) leading |= 1;
  const double sum = std::ldexp(static_cast<double>(leading), 32 * static_cast<int>(top - 2) + lowest_exponent);
  return negative ? -sum : sum;
}

}  // namespace lockstep::engine

void lockstep::detail::add_to_sum(void* accumulator, u64 bits) {
  if (accumulator != nullptr) static_cast<engine::Accumulator*>(accumulator)->add_term(bits);
}

void lockstep::detail::add_to_sum(void* accumulator, IntegerSum sum, std::size_t terms) {
  if (accumulator != nullptr) static_cast<engine::Accumulator*>(accumulator)->add_integers(sum, terms);
}

void lockstep::detail::add_to_count(void* accumulator, u64 terms) {
  if (accumulator != nullptr) static_cast<engine::Accumulator*>(accumulator)->add_count(terms);
}
