#include "engine/storage/view.hpp"

#include <fmt/format.h>

#include "engine/base/scalar.hpp"
#include "engine/storage/new_rows.hpp"

namespace lockstep::engine {

View::View(const Schema& schema, u32 view, u32 slices)
    : info(schema.views[view]),
      table(schema.tables[info.table]),
      rows(layout),
      has_all(slices == 1 || table.kind == TableKind::lookup) {
  for (const u32 column : info.columns) {
    // A list is found by its node, and most views read no presence.
    const bool is_left_out = layout.columns.empty() && (info.kind != ViewInfo::Kind::rows || info.presences == 0);
    layout.add(is_left_out ? 0 : table.state_layout.columns[column].width);
  }
  layout.carried = count_of(layout.columns);
  reply_layout = layout;
  reply_layout.add(sizeof(u64));
  reply_layout.add(sizeof(u64));
  reply_layout.carried += 2;
}

void View::reset(std::shared_ptr<const Numbering> numbers) {
  numbering = std::move(numbers);
  const auto count = static_cast<std::size_t>(numbering->size());
  rows.clear();
  rows.reserve(count + 1);
  rows.extend(count + 1);
  for (std::size_t column = 0; column < layout.columns.size(); ++column)
    std::fill_n(rows[column] + count * layout.columns[column].width, layout.columns[column].width, std::byte{});
}

void View::copy(const Rows& from, u32 first) {
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    const std::size_t width = layout.columns[column].width;
    std::copy_n(from[info.columns[column]], from.size() * width, rows[column] + first * width);
  }
}

void View::scatter(const Rows& from, std::span<const u32> some, std::span<const u32> places, u32 first_column) {
  for (u32 column = first_column; column < layout.carried; ++column) {
    visit_width(layout.columns[column].width, [&]<class T>(T) {
      const T* const values = from.column<T>(info.columns[column]);
      T* const into = rows.column<T>(column);
      for (std::size_t index = 0; index < some.size(); ++index) into[places[index]] = values[some[index]];
    });
  }
}

void View::forget_fetched() {
  if (fetched.size() == 0) return;
  fetched = {};
  rows.truncate(static_cast<u32>(numbering->size()) + 1);
}

i32 View::find(u64 key) const {
  static_assert(KeyIndex::absent == detail::unfetched);
  const i32 row = numbering->find(key);
  return row != numbering->size() || has_all ? row : fetched.find(key);
}

void ViewReader::follow(const View& source, const Reach& reach) {
  view = &source;
  pointers.clear();
  for (std::size_t column = 0; column < source.layout.columns.size(); ++column) pointers.push_back(source.rows[column]);
  keys = source.numbering->range();
  columns = pointers.data();
  bits = reach.bits.data();
  required = reach.required;
  is_whole = source.has_all && !source.numbering->is_hashed();
  size = source.size;
  if (source.info.key != nullptr) groups = source.info.key->shape;
  group_starts = source.group_starts.data();
}

i32 ViewReader::find(u64 key) {
  const i32 row = view->find(key);
  if (row == detail::unfetched) wanted->push_back(key);
  return row;
}

detail::FieldMap map_of(const Schema& schema, const TableInfo& field) {
  if (field.kind != TableKind::field) return {};
  const Geometry& grid = *field.geometry;
  const Geometry* under = &grid;
  for (std::size_t space = 0; space < schema.spaces.size(); ++space) {
    if (schema.spec.spaces[space].position.type == schema.spec.spaces[field.domain].covered)
      under = &schema.spaces[space];
  }
  detail::FieldMap map;
  for (u32 side = 0; side < grid.dimensions; ++side) {
    const Axis &own = grid.axes[side], &covered = under->axes[side];
    const u32 stride = side == grid.major_axis ? grid.strip_cells : side == grid.minor_axis ? 1 : grid.minor().cells;
    map.own[side] = map.covered[side] = {own.low, 1, 1.0 * own.cells, own.wraps ? 1.0 / own.cells : 0, stride};
    map.covered[side].origin = covered.low;
    map.covered[side].cells_per_unit = own.cells / (covered.high - covered.low);
  }
  return map;
}

}  // namespace lockstep::engine

namespace lockstep {

i32 detail::find_row(ViewBinding& view, u64 key) { return static_cast<engine::ViewReader&>(view).find(key); }

i32 detail::find_latest(const ViewBinding& view, u64 key, u32 bits) noexcept {
  const engine::View& lookup = *static_cast<const engine::ViewReader&>(view).view;
  const auto later = std::ranges::upper_bound(lookup.sorted_keys, key);
  if (later == lookup.sorted_keys.begin() || (later[-1] ^ key) >> (bits - 1) >> 1 != 0) return view.keys.blank;
  return lookup.find(later[-1]);
}

void detail::throw_missing(const ViewBinding& view, u64 key) {
  const engine::View& source = *static_cast<const engine::ViewReader&>(view).view;
  const engine::TableInfo& table = source.table;
  if (table.kind == TableKind::lookup)
    throw std::out_of_range(fmt::format("lookup table {} has no row for {}", table.name, describe_key(table, key)));
  if (source.find(key) == view.keys.blank) throw std::out_of_range(fmt::format("there is no {} {}", table.name, key));
  const std::string which =
      table.kind == TableKind::field ? "a cell of " + table.name : fmt::format("{} {}", table.name, key);
  throw std::out_of_range(fmt::format("it read an optional component that {} lacks", which));
}

}  // namespace lockstep
