// Groups rows by the chunk or slice that they go to.
#pragma once

#include "engine/base/counting_sort.hpp"

namespace lockstep::engine {

class Routes {
 public:
  void clear() {
    destinations_.clear();
    rows_.clear();
  }
  void add(u32 destination, u32 row) {
    destinations_.push_back(destination);
    rows_.push_back(row);
  }
  /// Takes the place of all routes. `destination(row)` says where each of these rows goes.
  void assign(std::span<const u32> rows, auto destination) {
    rows_.assign(rows.begin(), rows.end());
    destinations_.resize(rows.size());
    std::ranges::transform(rows, destinations_.begin(), destination);
  }

  /// Returns the rows by destination, and in the order of their adding within each.
  std::span<const u32> sort(Simd simd) {
    // Most rows go to the few chunks nearby, so only those are counted, however many there are.
    const auto [least, most] = extremes(simd, destinations_.data(), destinations_.size());
    least_ = least;
    u32* const sorted = sorted_.reserve(rows_.size());
    counting_sort_(
        rows_.size(), most - least + 1, starts_, [&](std::size_t route) { return destinations_[route] - least_; },
        [&](std::size_t route, u32 place) { sorted[place] = rows_[route]; });
    return {sorted, rows_.size()};
  }

  /// Calls `visit(destination, first, count)` for each run of the sorted rows.
  void for_each_run(const auto& visit) const {
    for (u32 place = 0; place + 1 < starts_.size(); ++place) {
      if (const u32 count = starts_[place + 1] - starts_[place]; count != 0)
        visit(least_ + place, starts_[place], count);
    }
  }

 private:
  std::vector<u32> destinations_, rows_, starts_;
  Scratch<u32> sorted_;
  CountingSort counting_sort_;
  u32 least_ = 0;
};

}  // namespace lockstep::engine
