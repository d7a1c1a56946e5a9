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

void place_on_lattice(const Geometry& geometry, const TableInfo& table, Rows& rows, u64 first) {
  const auto left = static_cast<i32>(geometry.axes[0].low);
  const auto right = static_cast<i32>(geometry.axes[0].high);
  const auto width = static_cast<u64>(right - left);
  i32 x = left + static_cast<i32>(first % width);
  i32 y = static_cast<i32>(geometry.axes[1].low) + static_cast<i32>(first / width);
  for (u32 row = 0; row < rows.size(); ++row) {
    rows.column<i32>(table.x_column())[row] = x;
    rows.column<i32>(table.x_column() + 1)[row] = y;
    if (++x == right) {
      x = left;
      ++y;
    }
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
