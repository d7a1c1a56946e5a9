#include "engine/storage/new_rows.hpp"

#include "engine/base/bytes.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/key_index.hpp"
#include "engine/base/values.hpp"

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

std::optional<u32> assign_keys(const TableInfo& table, Rows& rows) {
  std::fill_n(rows.ids(), rows.size(), 0);
  for (u32 column = 1; column <= table.components.front().count; ++column) {
    visit_scalar(table.columns[column].scalar, [&]<class T>(T) {
      if constexpr (std::is_integral_v<T>) {
        for (u32 row = 0; row < rows.size(); ++row)
          rows.ids()[row] = detail::append_key(rows.ids()[row], rows.column<T>(column)[row]);
      }
    });
  }
  KeyIndex seen;
  seen.reserve(rows.size());
  for (i32 row = 0; row < static_cast<i32>(rows.size()); ++row) {
    if (rows.ids()[row] == ~u64{0}) refuse("lookup table {} cannot hold the greatest key of eight bytes", table.name);
    if (seen.insert(rows.ids()[row], row) != row) return row;
  }
  return std::nullopt;
}

std::string describe_key(const TableInfo& table, u64 key) {
  std::vector<std::string> parts;
  for (u32 column = table.components.front().count; column >= 1; --column) {
    const Field& field = table.columns[column];
    const u64 bits = key ^ visit_scalar(field.scalar, []<class T>(T) {
                       return detail::append_key(0, std::conditional_t<std::is_integral_v<T>, T, u8>{});
                     });
    parts.insert(parts.begin(), field.name + ' ' + to_text(field, &bits));
    key = key >> (8 * width_of(field.scalar) - 1) >> 1;
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

Rows lookup_rows(const TableInfo& table, std::span<const std::byte> packed) {
  Rows rows(table.state_layout);
  for (ByteReader reader(packed); reader.size() != 0;) {
    const u32 row = rows.extend(1);
    for (u32 column = 1; column < table.presences_column(); ++column) {
      const std::size_t width = width_of(table.columns[column].scalar);
      std::ranges::copy(reader.take_bytes(width), rows[column] + row * width);
    }
  }
  if (const auto repeat = assign_keys(table, rows))
    refuse("the model gives lookup table {} two rows for {}", table.name, describe_key(table, rows.ids()[*repeat]));
  return rows;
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
