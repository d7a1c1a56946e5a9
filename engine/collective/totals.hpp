// Totals of terms that do not depend on the order of the terms, in two words each. Two zeros are the total of nothing.
//
// A sum of integers has 128 bits. A minimum or maximum is a rank and a flag. A sum of floats is a double and what
// rounding has cut from it; a term that those two cannot take in exactly is a spill, which is kept apart.
#pragma once

#include "engine/base/scalar.hpp"
#include "engine/observe/reduction.hpp"
#include "lockstep/resources.hpp"

namespace lockstep::engine {

using Total = std::array<u64, 2>;

template <class T, Reduce How>
struct Totals {
  static constexpr bool sums_floats = How == Reduce::sum && std::is_floating_point_v<T>;

  /// `spill(value)` takes what the total cannot.
  static void add(Total& total, T term, auto spill) {
    if constexpr (sums_floats) {
      add_double(total, term, spill);
    } else if constexpr (How == Reduce::sum) {
      merge(total, std::bit_cast<Total>(static_cast<__int128_t>(term)), spill);
    } else if (term == term) {
      merge(total, {How == Reduce::min ? ~rank_of(term) : rank_of(term), 1}, spill);
    }
  }

  static void merge(Total& total, const Total& other, auto spill) {
    if constexpr (sums_floats) {
      for (const u64 part : other) add_double(total, std::bit_cast<double>(part), spill);
    } else if constexpr (How == Reduce::sum) {
      total = std::bit_cast<Total>(std::bit_cast<__uint128_t>(total) + std::bit_cast<__uint128_t>(other));
    } else {
      total = {std::max(total[0], other[0]), total[1] | other[1]};
    }
  }

  /// For a sum of floats: takes in the value that was there, and rounds.
  static T result(Total total, T before, std::span<const double> spills) {
    bool is_exact = spills.empty();
    Total all = total;
    add_double(all, before, [&](double) { is_exact = false; });
    const auto [sum, cut] = std::bit_cast<std::array<double, 2>>(all);
    return static_cast<T>(is_exact ? sum + cut : sum_with_spills(total, before, spills));
  }

  /// Other totals can go into a value one at a time. A sum wraps round, and returns what that has taken from it.
  static __int128_t update(T& value, Total total) {
    add(total, value, nullptr);
    if constexpr (How == Reduce::sum) {
      const auto sum = std::bit_cast<__int128_t>(total);
      value = static_cast<T>(sum);
      return sum - value;
    } else {
      if (total[1] != 0) value = value_of_rank<T>(How == Reduce::min ? ~total[0] : total[0]);
      return 0;
    }
  }

 private:
  static void add_double(Total& total, double term, auto spill) {
    const auto [sum, cut] = std::bit_cast<std::array<double, 2>>(total);
    detail::Share<double> share{sum, cut};
    if (!add_exactly(share, term)) spill(term);
    total = std::bit_cast<Total>(std::array{share.value, share.extra});
  }

  static double sum_with_spills(const Total& total, double before, std::span<const double> spills) {
    Accumulator sum(ReductionInfo{});
    for (const u64 bits : {total[0], total[1], std::bit_cast<u64>(before)}) sum.add_term(bits);
    for (const double spill : spills) sum.add_term(std::bit_cast<u64>(spill));
    return std::bit_cast<double>(sum.result().value_or(0));
  }
};

/// Calls `visit(Totals<T, How>(), T())`.
void visit_totals(Scalar scalar, Reduce how, auto visit) {
  visit_scalar(scalar, [&]<class T>(T) {
    if (how == Reduce::min) return visit(Totals<T, Reduce::min>(), T());
    if (how == Reduce::max) return visit(Totals<T, Reduce::max>(), T());
    return visit(Totals<T, Reduce::sum>(), T());
  });
}

}  // namespace lockstep::engine
