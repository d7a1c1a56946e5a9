#include "engine/storage/new_rows.hpp"

#include "engine/base/scalar.hpp"

namespace lockstep::engine {

void fill_defaults(const TableInfo& table, Rows& rows, u32 first) {
  for (u32 column = 1; column < rows.layout().carried; ++column) {
    const u64 bits = column < table.columns.size() ? table.columns[column].initial : 0;
    visit_width(rows.layout().columns[column].width, [&]<class T>(T) {
      std::fill(rows.column<T>(column) + first, rows.column<T>(column) + rows.size(), static_cast<T>(bits));
    });
  }
}

void place_on_lattice(const TableInfo& table, Rows& rows, u64 first) {
  u64 stride = 1;
  for (u32 side = 0; side < table.geometry->dimensions; ++side) {
    const Axis& axis = table.geometry->axes[side];
    const auto cells = static_cast<u64>(axis.high - axis.low);
    u64 cell = first / stride % cells, left = stride - first % stride;
    for (i32& position : std::span(rows.column<i32>(table.x_column() + side), rows.size())) {
      position = axis.first + static_cast<i32>(cell);
      --left;
      if (left != 0) continue;
      left = stride;
      cell = cell + 1 == cells ? 0 : cell + 1;
    }
    stride *= cells;
  }
}

void clear_absent(const TableInfo& table, Rows& rows) {
  const u32* const presences = rows.column<u32>(table.presences_column());
  for (const ComponentInfo& component : table.components) {
    for (u32 column = component.first; component.bit != 0 && column < component.first + component.count; ++column) {
      visit_width(rows.layout().columns[column].width, [&]<class T>(T) {
        for (u32 row = 0; row < rows.size(); ++row) {
          if ((presences[row] & component.bit) == 0) rows.column<T>(column)[row] = 0;
        }
      });
    }
  }
}

}  // namespace lockstep::engine
