// Sorts in linear time, by counting.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>

#include "engine/base/cpu.hpp"

namespace lockstep::engine {

/// Sorts items by small numbers, called buckets, and keeps their order within each.
class CountingSort {
  struct Nothing {
    void operator()() const {}
  };

 public:
  static constexpr std::size_t batch = 4;

  /// Calls `put(item, place)` for each of `count` items. `starts` gets the first place of each bucket, and then
  /// `count`. In each of its two passes, it calls `meanwhile` once for each batch of items.
  template <class Work = Nothing>
  void operator()(std::size_t count, std::size_t buckets, std::vector<u32>& starts, auto bucket_of, auto put,
                  Work meanwhile = {}) {
    starts.clear();
    starts.resize(buckets + 1);
    u32* const first = starts.data();
    u32* const ranks = ranks_.reserve(count);
    const auto pass = [&](auto visit) {
      std::size_t item = 0;
      for (; item + batch <= count; item += batch) {
        meanwhile();
        for (std::size_t next = 0; next < batch; ++next) visit(item + next);
      }
      for (; item < count; ++item) visit(item);
    };
    pass([&](std::size_t item) { ranks[item] = (first + 1)[bucket_of(item)]++; });
    running_sums(starts);
    pass([&](std::size_t item) { put(item, first[bucket_of(item)] + ranks[item]); });
  }

  /// Sorts by `less`, in linear time when `number(item)`, which must agree with it, spreads evenly up to `limit`.
  template <class T>
  void sort(std::vector<T>& items, std::vector<T>& spare, u64 limit, auto number, auto less) {
    if (std::ranges::is_sorted(items, less)) return;
    const int shift =
        std::max(static_cast<int>(std::bit_width(limit)) - static_cast<int>(std::bit_width(4 * items.size())), 0);
    spare.resize(items.size());
    const auto bucket_of = [&](std::size_t item) { return number(items[item]) >> shift; };
    (*this)(items.size(), (limit >> shift) + 1, starts_, bucket_of,
            [&](std::size_t item, u32 place) { spare[place] = items[item]; });
    items.swap(spare);
    for (std::size_t item = 1; item < items.size(); ++item) {
      if (!less(items[item], items[item - 1])) continue;
      const u64 bucket = bucket_of(item);
      std::sort(items.begin() + starts_[bucket], items.begin() + starts_[bucket + 1], less);
      item = starts_[bucket + 1];
    }
  }

  /// Replaces each value with the sum of those up to it, four at a time.
  static void running_sums(std::span<u32> values) {
    using Four [[gnu::vector_size(16)]] = u32;
    Four carried{};
    std::size_t done = 0;
    for (Four sums; done + 4 <= values.size(); done += 4) {
      std::memcpy(&sums, &values[done], sizeof sums);
      sums += __builtin_shufflevector(Four{}, sums, 3, 4, 5, 6);
      sums += __builtin_shufflevector(Four{}, sums, 2, 3, 4, 5);
      const Four totals = sums + carried;
      std::memcpy(&values[done], &totals, sizeof totals);
      carried += __builtin_shufflevector(sums, sums, 3, 3, 3, 3);
    }
    std::inclusive_scan(values.begin() + done, values.end(), values.begin() + done, std::plus(), carried[0]);
  }

 private:
  Scratch<u32> ranks_;  // Of each item within its bucket.
  std::vector<u32> starts_;
};

}  // namespace lockstep::engine
