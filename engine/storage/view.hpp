// A slice's copy of part of a table, as ViewInfo describes it, and of the rows that it has fetched from other slices.
#pragma once

#include <memory>

#include "engine/schema/schema.hpp"
#include "engine/storage/numbering.hpp"

namespace lockstep::engine {

class View {
 public:
  /// One slice's part of a group.
  struct Run {
    u64 first;
    u32 slice;
  };

  View(const Schema& schema, u32 view, u32 slices);
  View(const View&) = delete;
  View& operator=(const View&) = delete;

  /// Makes room for so many rows, which have no values yet, and adds the blank one after them.
  void reset(std::shared_ptr<const Numbering> numbers);
  /// Copies rows of the table to consecutive rows of the view.
  void copy(const Rows& from, u32 first);
  /// Copies some rows of the table to these places, from one column of the view on.
  void scatter(const Rows& from, std::span<const u32> some, std::span<const u32> places, u32 first_column);
  void forget_fetched();
  /// `unfetched` if another slice may have it.
  [[nodiscard]] i32 find(u64 key) const;

  const ViewInfo& info;
  const TableInfo& table;
  /// With `reply_layout`, a row has two more columns: its key, and the slice that asked for it.
  RowLayout layout, reply_layout;
  Rows rows;
  std::shared_ptr<const Numbering> numbering;
  KeyIndex fetched;
  bool has_all;  ///< No other slice has more.
  u64 size = 0;  ///< On all slices.

  std::vector<u64> sorted_keys;   ///< Of a lookup table.
  std::vector<u64> group_starts;  ///< Of members: the rank of the first in each group.
  std::vector<Run> runs;          ///< Of members too.
  std::vector<u32> list_starts;   ///< Of contacts: the first row of each node's.
};

/// What a parameter that reads a view is bound to.
struct ViewReader : detail::ViewBinding {
  /// Takes the view as it is now.
  void follow(const View& source, const Reach& reach);
  /// Notes the key if it has to be fetched.
  i32 find(u64 key);

  const View* view = nullptr;
  std::vector<u64>* wanted = nullptr;
  std::vector<const std::byte*> pointers;
};

/// How positions map to the cells of a table, if it is a field.
detail::FieldMap map_of(const Schema& schema, const TableInfo& field);

}  // namespace lockstep::engine
