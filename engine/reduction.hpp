// Reductions whose result does not depend on the order or grouping of their terms.
#pragma once

#include <span>
#include <vector>

#include "engine/exchange.hpp"
#include "engine/schema.hpp"

namespace lockstep::engine {

/// A part of a reduction, held as integers that merge by addition or by maximum.
/// A sum of doubles is a fixed-point number wide enough for every one of them.
class Accumulator {
 public:
  explicit Accumulator(const ReductionInfo& info);

  /// The bits of the value that changes nothing.
  static u64 identity(const ReductionInfo& info);

  /// Takes `count` values of the reduction's type, and may overwrite them.
  void add(Simd simd, void* values, std::size_t count);
  void merge(const Accumulator& other);
  void clear();

  void write(Bundle& bundle) const;
  void read(BundleReader& reader);

  /// The bits of the result. A sum of doubles is rounded once, to nearest.
  [[nodiscard]] u64 result() const;

 private:
  void add_exactly(double value);
  void add_doubles(Simd simd, double* values, std::size_t count);
  void carry();
  [[nodiscard]] double rounded_sum() const;
  [[nodiscard]] bool is_exact_sum() const { return how_ == Reduce::sum && scalar_ == Scalar::f64; }

  Reduce how_;
  Scalar scalar_;
  u64 empty_word_;
  std::vector<u64> words_;
  u32 uncarried_ = 0;
};

}  // namespace lockstep::engine
