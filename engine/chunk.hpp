// A run of one table's rows, small enough to stay in cache. One job works on it at a time.
#pragma once

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "engine/hash.hpp"
#include "engine/sorting.hpp"

namespace lockstep::engine {

/// Rows that wait in someone else's block.
struct Segment {
  const Rows* rows;
  u32 first, count;
};

class Chunk {
 public:
  Chunk(const TableInfo& table, const Layout& layout)
      : rows(layout), leaving(layout), table_(&table), queries_(table.selections.size()) {}

  /// The rows of one of the table's selections.
  struct Selected {
    u32 count = 0;
    std::vector<u8> flags;  ///< One for each row.
    std::optional<std::vector<u32>> rows;
  };

  /// Systems share the answer until the rows or their marks change.
  const Selected& select(u32 query, Simd simd);
  /// The same as a list.
  std::span<const u32> list(u32 query, Simd simd, RowFinder& finder);
  /// How many rows have each mark.
  const std::vector<u32>& mark_counts(Simd simd);
  /// Brings the mark counts up to date, and the hash if asked.
  void measure(Simd simd, bool hashing);
  /// Copies a component for neighbours to read.
  void snapshot(u32 component);
  /// To be called when rows came, went, moved or changed their marks.
  void forget_queries();

  /// The rows with this id in a sorted chunk outside space. Only a network has more than one.
  [[nodiscard]] std::pair<u32, u32> rows_with_id(Id id) const;
  /// Sets each letter's row in a sorted chunk, or `none`.
  void find_recipients(std::span<detail::Delivery> letters, Simd simd) const;

  /// Any thread may call this.
  void expect(Segment segment);
  /// Appends the expected rows.
  void admit();

  /// Runs `job` unless it has run with this token, and returns once it has ended on whichever thread.
  void once(u64 token, const auto& job) {
    const std::scoped_lock lock(once_mutex_);
    if (std::exchange(token_, token) != token) job();
  }

  Rows rows;
  Rows leaving;
  CellIndex index;
  double seconds = 0;        ///< Spent on it since its slice was last sampled.
  std::optional<Hash> hash;  ///< Until a row changes.
  bool settled = true;  ///< In canonical order unless it is shuffled, indexed, and with no row that belongs elsewhere.
  // Outside space, the last rows fill the gaps of the dead until some function proves to need the order of ids.
  bool is_shuffled = false, keeps_order = false;
  u32 unsplittable = 0;  ///< The size at which splitting last failed.

 private:
  struct Query : Selected {
    bool is_current = false;
  };

  /// The first row whose id is at least this.
  [[nodiscard]] u32 rank_of(Id id) const;
  [[nodiscard]] u32 count(Selection selection, Simd simd) const;

  const TableInfo* table_;
  std::vector<Query> queries_;
  std::vector<u32> mark_counts_;
  std::mutex mutex_, once_mutex_;
  u64 token_ = 0;
  std::vector<Segment> expected_;
};

}  // namespace lockstep::engine
