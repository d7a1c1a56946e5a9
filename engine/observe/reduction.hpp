// Reductions whose result does not depend on the order or grouping of their terms.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/base/exchange.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// A part of each group of a reduction, held as integers that merge by addition or by maximum.
/// A sum is a fixed-point number that is wide enough for any terms.
class Accumulator {
 public:
  explicit Accumulator(const ReductionInfo& info);

  /// The bits of the value that changes nothing.
  static u64 identity(const ReductionInfo& info);

  /// Takes the columns of `count` rows' shares, and may overwrite them. See detail::Share.
  void add_shares(Simd simd, void* values, void* extras, std::size_t count);
  /// Takes the bits of one term of a sum.
  void add_term(u64 bits);
  void add_integers(detail::IntegerSum sum, std::size_t terms);
  void add_count(u64 terms) { words_.back() += terms; }
  /// Takes rows of a group and a value.
  void add_terms(const Rows& terms);
  void merge(const Accumulator& other);
  void clear();

  void write(Bundle& bundle) const;
  void read(BundleReader& reader);

  /// The bits of the result, or nothing for a sum that an i64 cannot hold. A sum of doubles is rounded once, to
  /// nearest.
  [[nodiscard]] std::optional<u64> result(u32 group = 0) const;
  /// Whether it is a minimum, maximum or mean of nothing.
  [[nodiscard]] bool is_empty(u32 group = 0) const {
    return how_ != Reduce::sum && words_[(group + 1) * width_ - 1] == 0;
  }

 private:
  [[nodiscard]] bool adds() const { return how_ == Reduce::sum || how_ == Reduce::mean; }
  void add_exactly(double value, std::size_t group = 0);
  /// Returns whether any was not zero.
  bool add_doubles(Simd simd, double* values, std::size_t count);
  void add_extremes(Simd simd, const u64* values, const u64* extras, std::size_t count);
  void carry();
  [[nodiscard]] double rounded_sum(u32 group) const;

  Reduce how_;
  Scalar scalar_;
  bool is_read_;
  std::size_t width_;
  // For each group: a sum's digits, and then a mean's count; or the rank of the best value, and whether there is one.
  std::vector<u64> words_;
  u64 empty_rank_;
  u32 uncarried_ = 0;
};

/// Says that a sum does not fit.
std::string overflow_message(u64 tick, const ReductionInfo& info);

}  // namespace lockstep::engine
