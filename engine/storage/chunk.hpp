// A run of one table's rows, small enough to stay in cache. One job works on it at a time.
//
// A chunk is in one of three states:
// - Sorted (`settled`): its rows are in canonical order, all lie within its bounds, and its index is current.
// - Unsettled: rows have moved, come or died. Store::depart and Store::arrive make it sorted again.
// - Unordered (`settled` and `is_unordered`), outside space only: its rows lie within its bounds, but the last ones
// have
//   filled the gaps of the dead. That is cheaper than shifting rows down, and most functions do not mind. The first one
//   that needs the order of ids sorts the chunk and sets `keeps_order`, after which gaps are always closed in order.
#pragma once

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "engine/storage/row_hash.hpp"
#include "engine/storage/sorting.hpp"

namespace lockstep::engine {

/// Rows that wait in someone else's block.
struct Segment {
  const Rows* rows;
  u32 first, count;
};

class Chunk {
 public:
  Chunk(const TableInfo& table, const RowLayout& layout)
      : rows(layout), leaving(layout), table_(&table), queries_(table.selections.size()) {}

  [[nodiscard]] const TableInfo& table() const { return *table_; }

  /// The rows of one of the table's selections.
  struct Selected {
    u32 count = 0;
    std::vector<u8> flags;  ///< One for each row.
    std::optional<std::vector<u32>> rows;
  };

  /// Systems share the answer until the rows or their presences change.
  const Selected& select(u32 query, Simd simd);
  /// The same as a list.
  std::span<const u32> list(u32 query, Simd simd, RowFinder& finder);
  /// How many rows have each presence.
  const std::vector<u32>& presence_counts(Simd simd);
  /// Brings the presence counts up to date, and the hash if asked.
  void measure(Simd simd, bool hashing);
  /// To be called when rows came, went, moved or changed their presences.
  void forget_queries();
  /// To be called instead when only these rows have changed their presences, each by these bits.
  void update_queries(std::span<const u32> changed, std::span<const u32> toggled);

  /// To be called when a function may have toggled presences of the listed rows, or without a list of any.
  void note_toggles(const std::span<const u32>* listed);
  /// The only rows that may have changes pending, if that is known. The caller must carry those out.
  std::optional<std::span<const u32>> take_toggled();

  /// The rows with this id in a sorted chunk outside space. Only a network has more than one.
  [[nodiscard]] std::pair<u32, u32> rows_with_id(Id id) const;

  /// Throws unless the flags and cached answers below are true of the rows.
  void check_invariants() const;

  /// Any thread may call this.
  void expect(Segment segment);
  /// Appends the expected rows.
  void admit();

  /// Runs `job` unless it has run with this token, and returns once it has ended on whichever thread.
  void once(u64 token, const auto& job) {
    const std::scoped_lock lock(once_mutex_);
    if (token_ == token) return;
    token_ = token;
    job();
  }

  Rows rows;
  Rows leaving;
  CellIndex index;
  double seconds = 0;        ///< Spent on it since its slice was last sampled.
  std::optional<Hash> hash;  ///< Until a row changes.
  bool settled = true, is_unordered = false, keeps_order = false;
  bool is_numbered = false;  ///< Its rows lie as they did when its store last numbered them.
  u32 unsplittable = 0;      ///< The size at which splitting last failed.

 private:
  struct Query : Selected {
    bool is_current = false;
  };

  [[nodiscard]] bool are_few(std::size_t count) const;

  const TableInfo* table_;
  std::vector<Query> queries_;
  std::vector<u32> presence_counts_;
  std::vector<u32> may_toggle_, toggled_, spare_;
  bool any_may_toggle_ = true;  // Otherwise only those in `may_toggle_`.
  std::mutex mutex_, once_mutex_;
  u64 token_ = 0;
  std::vector<Segment> expected_;
};

}  // namespace lockstep::engine
