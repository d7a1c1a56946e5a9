// Puts a block of rows in canonical order, and finds rows by cell afterwards.
#pragma once

#include <vector>

#include "engine/base/counting_sort.hpp"
#include "engine/base/row_finder.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// Where each cell starts in a sorted block. When cells far outnumber rows, neighbouring cells share an entry and the
/// keys are kept too, so that empty space costs nothing. A network with few gaps in its ids has one for them.
struct CellIndex {
  u64 low = 0, high = 0;  ///< Every row's key is at least `low` and below `high`.
  u32 shift = 0;
  std::vector<u32> starts{0, 0};
  std::vector<u64> keys;

  /// A copy that a loop can keep in registers.
  struct View {
    u64 low, high;
    u32 shift;
    const u32* starts;
    const u64* keys;

    [[nodiscard]] const u32* entry(u64 key) const { return starts + ((std::clamp(key, low, high) - low) >> shift); }

    /// The first row whose key is at least `key`.
    [[nodiscard]] [[gnu::always_inline]] u32 rank(u64 key) const {
      if (shift == 0) [[likely]] {
        return starts[std::min(std::max(key, low), high) - low];
      }
      return search(entry(key), keys, key);
    }
  };

  [[nodiscard]] View view() const { return {low, high, shift, starts.data(), keys.data()}; }
  [[nodiscard]] u32 rank(u64 key) const { return view().rank(key); }

 private:
  static u32 search(const u32* bucket, const u64* keys, u64 key);
};

/// Each thread has its own. It counts rows into a bucket for each cell, or for each run of keys, which keeps their old
/// order within a bucket. Most rows have not changed cell, so only the few buckets that gained one then need sorting.
class RowSorter {
 public:
  RowSorter(const Schema& schema, Simd simd) : schema_(&schema), simd_(simd) {}

  /// Orders by (cell, id), or by id outside space, moving the first `columns` columns. A network loses its repeats.
  void sort(const TableInfo& table, Rows& rows, u32 columns, CellIndex& index);

 private:
  template <class Key>
  void find_cells(const TableInfo& table, const Rows& rows, u64 first, Key* cells) const;
  const u64* choose_buckets(const TableInfo& table, const Rows& rows, CellIndex& index);
  void count_into_buckets(const Rows& rows, u32 columns, CellIndex& index);
  void order_buckets(const u64* keys, const u64* ties, u32 count, const CellIndex& index);
  void index_ids(const TableInfo& table, const Rows& rows, CellIndex& index) const;
  void permute(Rows& rows, u32 columns, bool ties_are_ids);

  const Schema* schema_;
  Simd simd_;
  Scratch<u64> keys_, sorted_keys_, sorted_ties_, spare_;
  Scratch<u32> buckets_, order_, sorted_buckets_;
  RowFinder finder_;
  CountingSort counting_sort_;
};

}  // namespace lockstep::engine
