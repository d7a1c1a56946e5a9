// Which slice owns which rows.
#pragma once

#include <vector>

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// Slice s owns the keys from `cuts[domain][s]` up to `cuts[domain][s + 1]`. A key is a cell in space, and otherwise
/// an id. Cuts in space fall between strips.
struct Partition {
  static constexpr u64 end = ~u64{0};

  std::vector<std::vector<u64>> cuts;

  [[nodiscard]] u32 slices() const { return count_of(cuts.front()) - 1; }
  [[nodiscard]] u32 owner(u32 domain, u64 key) const { return interval_of(cuts[domain], key); }

  /// Throws unless it fits the model.
  void check(const Schema& schema) const;

  /// The last interval that starts at or before `key`, or else the first.
  static u32 interval_of(std::span<const u64> bounds, u64 key) {
    std::size_t first = 0;
    for (std::size_t count = bounds.size() - 1; count > 1; count -= count / 2) {
      const std::size_t middle = first + count / 2;
      first = LOCKSTEP_UNPREDICTABLE(bounds[middle] <= key) ? middle : first;
    }
    return static_cast<u32>(first);
  }
};

/// Gives what `Partition::interval_of` does in a few steps, where the intervals are of like size. A guide says for each
/// of some equal ranges of keys which interval it starts in.
class IntervalGuide {
 public:
  /// A copy that a loop can keep in registers.
  struct Finder {
    u64 low, last_slot, shift;
    const u32* slots;
    std::span<const u64> bounds;

    [[gnu::always_inline]] u32 operator()(u64 key) const {
      u32 interval = slots[std::min((std::max(key, low) - low) >> shift, last_slot)];
      interval = std::min(interval + (key >= bounds[interval + 1] ? 1 : 0), static_cast<u32>(bounds.size() - 2));
      if (key < bounds[interval + 1]) [[likely]] {
        return interval;
      }
      return Partition::interval_of(bounds, key);
    }
  };

  void follow(std::span<const u64> bounds);
  /// Takes the bounds that it last followed.
  [[nodiscard]] Finder finder(std::span<const u64> bounds) const {
    return {low_, slots_.size() - 1, shift_, slots_.data(), bounds};
  }

 private:
  u64 low_ = 0, shift_ = 0;
  std::vector<u32> slots_{0};
};

/// Where the starting world comes from, besides the seed.
struct Origin {
  /// Loaded tables keep their own ids, which are below `first_free`.
  Origin(const Schema& schema, Id first_free);

  Id first_free;
  std::vector<Id> first_ids;  ///< Of each generated table.
  Id next_id;
};

/// A point on a line of keys that stands for some rows, or for some work.
struct Sample {
  u32 domain = 0;
  u64 key = 0;
  double weight = 0;
};

/// Adds about `wanted` samples of a block of rows.
void sample_rows(const Schema& schema, u32 table, const Rows& rows, u64 wanted, std::vector<Sample>& samples);

/// Samples the rows that the model's generators will make, supposing that they spread evenly in space.
void sample_generated(const Schema& schema, const Origin& origin, u64 wanted, std::vector<Sample>& samples);

/// Gives each slice about the same weight in each domain.
Partition even_partition(const Schema& schema, std::vector<Sample> all, u32 slices);

/// Puts the cuts anywhere, and may leave slices empty.
Partition random_partition(const Schema& schema, const Origin& origin, u32 slices, u64 seed);

/// Calls `use(key)`, where `key(row)` is the key of one of these rows.
decltype(auto) with_keys(const TableInfo& table, const Rows& rows, auto&& use) {
  if (table.in_space()) return table.geometry->with_keys(rows, table.x_column(), use);
  return use([ids = rows.ids()](std::size_t row) { return ids[row]; });
}

u64 key_of(const TableInfo& table, const Rows& rows, u32 row);

/// The first key at or after `key` where a slice or chunk of this domain may begin.
u64 align_cut(const Schema& schema, u32 domain, u64 key);

}  // namespace lockstep::engine
