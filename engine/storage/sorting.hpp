// Puts a block of rows in canonical order, and finds rows by cell afterwards.
#pragma once

#include <optional>
#include <vector>

#include "engine/base/counting_sort.hpp"
#include "engine/base/row_finder.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// The cells of a strip that any row of a block is in: a window in each half, so that a crowd may lie across the seam.
struct Windows {
  struct Window {
    u32 first = 0, end = 0;
  };
  u32 strip_cells = 0;
  std::array<Window, 2> halves{};

  void cover(u64 key);
  [[nodiscard]] u64 width() const { return u64{halves[0].end - halves[0].first} + (halves[1].end - halves[1].first); }
  /// How many cells of the windows come before this one, counting from the start of some strip.
  [[nodiscard]] u64 cells_before(u64 key) const {
    const auto cell = static_cast<u32>(key % strip_cells);
    u64 count = key / strip_cells * width();
    for (const auto [first, end] : halves) count += std::clamp(cell, first, end) - first;
    return count;
  }
};

/// Where each cell starts in a sorted block. Empty space costs nothing: when cells far outnumber rows, only those in
/// windows get an entry, or failing that neighbouring cells share one and the keys are kept too. A network with few
/// gaps in its ids has an index of those.
struct CellIndex {
  u64 low = 0, high = 0;  ///< Every row's key is at least `low` and below `high`.
  u32 shift = 0;
  std::optional<Windows> windows{};
  std::vector<u32> starts{0, 0};
  std::vector<u64> keys;

  /// A copy that a loop can keep in registers.
  struct View {
    u64 low, high;
    const u32* starts;
    const CellIndex* sparse;  ///< Null if each key has an entry.

    [[nodiscard]] const u32* entry(u64 key) const {
      return starts + (sparse == nullptr ? std::clamp(key, low, high) - low : sparse->entry_of(key));
    }

    /// The first row whose key is at least `key`.
    [[nodiscard]] [[gnu::always_inline]] u32 rank(u64 key) const {
      if (sparse == nullptr) [[likely]] {
        return starts[std::min(std::max(key, low), high) - low];
      }
      return sparse->search(key);
    }
  };

  [[nodiscard]] View view() const { return {low, high, starts.data(), shift != 0 || windows ? this : nullptr}; }
  [[nodiscard]] u32 rank(u64 key) const { return view().rank(key); }
  [[nodiscard]] u64 entry_of(u64 key) const {
    const u64 offset = std::clamp(key, low, high) - low;
    return windows ? windows->cells_before(offset) : offset >> shift;
  }

 private:
  [[nodiscard]] u32 search(u64 key) const;
};

/// Each thread has its own. It counts rows into a bucket for each cell, or for each run of keys, which keeps their old
/// order within a bucket. Most rows have not changed cell, so only the few buckets that gained one then need sorting.
class RowSorter {
 public:
  explicit RowSorter(Simd simd) : simd_(simd) {}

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

  Simd simd_;
  Scratch<u64> keys_, sorted_keys_, sorted_ties_, spare_;
  Scratch<u32> buckets_, order_, sorted_buckets_;
  RowFinder finder_;
  CountingSort counting_sort_;
};

}  // namespace lockstep::engine
