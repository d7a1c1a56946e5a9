// Puts a block of rows in canonical order, and finds rows by cell afterwards.
#pragma once

#include <numeric>
#include <vector>

#include "engine/schema.hpp"
#include "engine/shuffle.hpp"

namespace lockstep::engine {

/// Where each cell starts in a sorted block. When cells far outnumber rows, neighbouring cells share an entry and the
/// keys are kept too, so that empty space costs nothing. A network with few gaps in its ids has one for them.
struct CellIndex {
  u64 low = 0, high = 0;  ///< Every row's key is at least `low` and below `high`.
  u32 shift = 0;
  bool is_full = false;  ///< Each key has one row.
  std::vector<u32> starts{0, 0};
  std::vector<u64> keys;

  /// A copy that a loop can keep in registers.
  struct View {
    u64 low, high;
    u32 shift;
    bool is_full;
    const u32* starts;
    const u64* keys;

    [[nodiscard]] const u32* entry(u64 key) const { return starts + ((std::clamp(key, low, high) - low) >> shift); }

    /// The first row whose key is at least `key`.
    [[nodiscard]] [[gnu::always_inline]] u32 rank(u64 key) const {
      if (is_full) return static_cast<u32>(std::min(std::max(key, low), high) - low);
      if (shift == 0) [[likely]] {
        return starts[std::min(std::max(key, low), high) - low];
      }
      return search(entry(key), keys, key);
    }
  };

  [[nodiscard]] View view() const { return {low, high, shift, is_full, starts.data(), keys.data()}; }
  [[nodiscard]] u32 rank(u64 key) const { return view().rank(key); }

 private:
  static u32 search(const u32* bucket, const u64* keys, u64 key);
};

/// One thread's room for sorting.
class RowSorter {
 public:
  RowSorter(const Schema& schema, Simd simd) : schema_(&schema), simd_(simd) {}

  /// Orders by (cell, id), or by id outside space, moving the first `columns` columns. A network loses its repeats.
  void sort(const TableInfo& table, Rows& rows, u32 columns, CellIndex& index);

 private:
  template <class Key>
  void find_cells(const TableInfo& table, const Rows& rows, u64 first, Key* cells) const;
  const u64* choose_buckets(const TableInfo& table, const Rows& rows, CellIndex& index);
  void count_into_buckets(const Rows& rows, CellIndex& index);
  void order_buckets(const u64* keys, const u64* ties, u32 count, const CellIndex& index);
  void index_ids(const TableInfo& table, const Rows& rows, CellIndex& index) const;
  void permute(Rows& rows, u32 columns, bool ties_are_ids);

  const Schema* schema_;
  Simd simd_;
  Scratch<u64> keys_, sorted_keys_, sorted_ties_, spare_;
  Scratch<u32> buckets_, ranks_, order_, sorted_buckets_;
  RowFinder finder_;
  Permutation permutation_;
};

/// Sorts in linear time when `number(item)` spreads evenly below `limit`. `less` must agree with it.
template <class T>
void distribution_sort(std::vector<T>& items, std::vector<T>& spare, std::vector<u32>& starts, u64 limit, auto number,
                       auto less) {
  if (std::ranges::is_sorted(items, less)) return;
  const int shift =
      std::max(static_cast<int>(std::bit_width(limit)) - static_cast<int>(std::bit_width(4 * items.size())), 0);
  starts.assign((limit >> shift) + 3, 0);
  for (const T& item : items) ++starts[(number(item) >> shift) + 2];
  running_sums(starts);
  spare.resize(items.size());
  for (const T& item : items) spare[starts[(number(item) >> shift) + 1]++] = item;
  items.swap(spare);
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (!less(items[i], items[i - 1])) continue;
    const u64 bucket = number(items[i]) >> shift;
    std::sort(items.begin() + starts[bucket], items.begin() + starts[bucket + 1], less);
    i = starts[bucket + 1];
  }
}

}  // namespace lockstep::engine
