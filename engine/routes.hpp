// Groups rows by the chunk or slice that they go to.
#pragma once

#include <span>
#include <vector>

#include "engine/cpu.hpp"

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
    starts_.assign(most - least + 3, 0);
    for (const u32 destination : destinations_) ++starts_[destination - least + 2];
    running_sums(starts_);
    u32* const sorted = sorted_.reserve(rows_.size());
    for (std::size_t route = 0; route < rows_.size(); ++route)
      sorted[starts_[destinations_[route] - least + 1]++] = rows_[route];
    return {sorted, rows_.size()};
  }

  /// Calls `visit(destination, first, count)` for each run of the sorted rows.
  void for_each_run(const auto& visit) const {
    for (u32 place = 0; place + 2 < starts_.size(); ++place) {
      if (const u32 count = starts_[place + 1] - starts_[place]; count != 0)
        visit(least_ + place, starts_[place], count);
    }
  }

 private:
  std::vector<u32> destinations_, rows_, starts_;
  Scratch<u32> sorted_;
  u32 least_ = 0;
};

}  // namespace lockstep::engine
