// Groups rows by the chunk or slice that they go to.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/sorting.hpp"

namespace lockstep::engine {

class Routes {
 public:
  void clear() { routes_.clear(); }
  void add(u32 destination, u32 row) { routes_.push_back(u64{destination} << 32 | row); }

  /// Returns the rows by destination, and ascending within each.
  std::span<const u32> sort() {
    if (!std::ranges::is_sorted(routes_)) sort_routes();
    rows_.assign(routes_.begin(), routes_.end());
    return rows_;
  }

  /// Calls `visit(destination, first, count)` for each run of the sorted rows.
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    for (u32 first = 0, end = 0; first < routes_.size(); first = end) {
      const u64 destination = routes_[first] >> 32;
      while (end < routes_.size() && routes_[end] >> 32 == destination) ++end;
      visit(static_cast<u32>(destination), first, end - first);
    }
  }

 private:
  // Most rows go to the few chunks nearby, which so get a bucket each however many chunks there are.
  void sort_routes() {
    const auto [least, most] = extremes(Simd::none, routes_.data(), routes_.size());
    const auto place = [first = least >> 32](u64 route) { return (route >> 32) - first; };
    distribution_sort(routes_, spare_, starts_, place(most) + 1, place, std::less());
  }

  std::vector<u64> routes_, spare_;
  std::vector<u32> rows_, starts_;
};

}  // namespace lockstep::engine
