// A space of a model: its cells, its edges and its distances.
#pragma once

#include <array>
#include <numeric>
#include <optional>

#include "engine/base/cpu.hpp"
#include "lockstep/detail/spec.hpp"

namespace lockstep::detail {

/// Consecutive cells along one axis, both ends included. In a wrapped space they may run past either end.
struct CellRange {
  i32 first, last;
};

struct Axis {
  double low = 0, high = 0;  ///< As the position type rounds them.
  double per_cell = 0;
  i32 cells = 1;
  bool wraps = true;
  i32 first = 0;          ///< On a grid, `low`.
  double seam_error = 0;  ///< An offset across the seam is a difference of large floats, and may be this far out.

  /// Never decreases as `position` grows, which is all that searches rely on.
  [[nodiscard]] i32 cell(double position) const {
    const double scaled = (position - low) * per_cell;
    const double raised = scaled > 0 ? scaled : 0;
    return static_cast<i32>(raised < cells - 1 ? raised : cells - 1);
  }

  /// The least position in this cell or a later one; if there is none, a value past all positions.
  template <class T>
  [[nodiscard]] T start_of(i32 wanted) const {
    constexpr T past = std::is_integral_v<T> ? T{1 << 30} : std::numeric_limits<T>::infinity();
    const auto at = [](auto rank) {
      return std::is_integral_v<T> ? T(rank) : std::bit_cast<T>(engine::ordered_bits(rank));
    };
    auto start = engine::ordered_bits(past);
    for (auto before = -start - 1; before + 1 < start;) {
      const auto middle = std::midpoint(before, start);
      if (cell(at(middle)) < wanted) {
        before = middle;
      } else {
        start = middle;
      }
    }
    return at(start);
  }

  [[nodiscard]] CellRange cell_range(double from, double to) const {
    const bool under = wraps && from < low + seam_error;
    const bool over = wraps && to >= high - seam_error;
    const double lap = high - low - seam_error;
    return {cell(under ? from + lap : from) - (under ? cells : 0), cell(over ? to - lap : to) + (over ? cells : 0)};
  }

  [[nodiscard]] bool crosses_seam(CellRange cell_range) const {
    return cell_range.first < 0 || cell_range.last >= cells;
  }

  /// The cells of a cell range as two ascending runs, each cell once. The second may be empty.
  [[nodiscard]] std::array<CellRange, 2> unwrap(CellRange cell_range) const {
    constexpr CellRange nothing{0, -1};
    if (!crosses_seam(cell_range)) return {cell_range, nothing};
    if (cell_range.last - cell_range.first + 1 >= cells) return {CellRange{0, cells - 1}, nothing};
    if (cell_range.first < 0) return {CellRange{0, cell_range.last}, CellRange{cell_range.first + cells, cells - 1}};
    return {CellRange{0, cell_range.last - cells}, CellRange{cell_range.first, cells - 1}};
  }

  /// Calls `visit(cell)` for each of those.
  [[gnu::always_inline]] void for_each_in(CellRange cell_range, auto visit) const {
    for (const CellRange& part : unwrap(cell_range)) {
      for (i32 each = part.first; each <= part.last; ++each) visit(each);
    }
  }

  /// For a grid of unit cells. Calls `visit(cell, offset)` for each within reach of one, in order.
  void for_each_within(i32 from, i32 reach, auto visit) const {
    const Metric<i32> metric{{cells, 1, 1}, {wraps ? cells / 2 : cells, 1, 1}, 1, reach};
    for_each_in(cell_range(low + from - reach, low + from + reach),
                [&](i32 each) { visit(each, metric.offset<true, 2>({from, 0}, {each, 0}).x); });
  }
};

/// The cells that lie at one place along the longest axis, the major one, are a strip. In two dimensions a strip is one
/// line of cells, along the minor axis. In three it has a line for each cell of the middle axis. A cell's key counts
/// through strips, lines and cells in order.
class Geometry {
 public:
  /// `cell` serves unless the space gives a size. It may be 0.
  Geometry(const SpaceSpec& space, double cell);

  /// Calls `visit(T{})` with the type of a coordinate.
  [[gnu::always_inline]] decltype(auto) visit(auto&& visit) const {
    if (scalar == Scalar::f32) return visit(float{});
    if (scalar == Scalar::f64) return visit(double{});
    return visit(i32{});
  }

  [[nodiscard]] bool is_grid() const { return scalar == Scalar::i32; }
  [[nodiscard]] const Axis& major() const { return axes[major_axis]; }
  [[nodiscard]] const Axis& middle() const { return axes[middle_axis]; }
  [[nodiscard]] const Axis& minor() const { return axes[minor_axis]; }
  /// Whether it is a grid of two dimensions, with a cell for each position.
  [[nodiscard]] bool is_flat_grid() const { return has_unit_cells && dimensions == 2; }
  [[nodiscard]] u64 strip_key(i32 strip) const { return static_cast<u64>(strip) * strip_cells; }
  [[nodiscard]] u64 line_key(i32 strip, i32 line) const {
    return strip_key(strip) + static_cast<u64>(line) * static_cast<u64>(minor().cells);
  }
  /// The first strip that starts at or after `key`.
  [[nodiscard]] i32 strip_from(u64 key) const;
  /// Calls `use(key)`, where `key(row)` is the cell of one of these rows.
  decltype(auto) with_keys(const Rows& rows, u32 x_column, auto&& use) const {
    return with_keys({rows[x_column], rows[x_column + 1], rows[x_column + dimensions - 1]}, use);
  }
  decltype(auto) with_keys(std::array<const std::byte*, 3> columns, auto&& use) const {
    const auto use_keys = [&]<class T>(T, auto cell_of) {
      const auto cells_along = [&](u32 side) {
        return [values = reinterpret_cast<const T*>(columns[side]), axis = axes[side], cell_of](std::size_t row) {
          return u64{static_cast<u32>(cell_of(axis, values[row]))};
        };
      };
      const auto flat = [strip = cells_along(major_axis), cell = cells_along(minor_axis),
                         size = strip_cells](std::size_t row) { return strip(row) * size + cell(row); };
      if (dimensions == 2) return use(flat);
      return use([flat, line = cells_along(middle_axis), size = static_cast<u32>(minor().cells)](std::size_t row) {
        return flat(row) + line(row) * size;
      });
    };
    if (has_unit_cells) return use_keys(i32{}, [](const Axis& axis, i32 position) { return position - axis.first; });
    return visit(
        [&](auto type) { return use_keys(type, [](const Axis& axis, auto position) { return axis.cell(position); }); });
  }

  /// A radius that takes in all of the space.
  [[nodiscard]] double diameter() const;
  /// How far along an axis a search must look, given what rounding can do to an offset.
  [[nodiscard]] double reach(double radius) const;
  /// How many strips beyond its own a search may read.
  [[nodiscard]] i32 strips_within(double radius) const;
  template <class T>
  [[nodiscard]] Metric<T> metric(double radius) const;

  /// Wraps or clamps the coordinates of the listed rows, or without a list of all. A coordinate that is not
  /// finite goes to the low edge, and the lowest id of those rows is returned.
  std::optional<Id> confine(Simd simd, Rows& rows, u32 x_column, const std::span<const u32>* listed) const;

  Scalar scalar;
  u32 dimensions;
  std::array<Axis, 3> axes;  ///< x, y and z. In two dimensions, z has one cell and is the middle axis.
  u32 major_axis = 1, middle_axis = 2, minor_axis = 0;
  u32 strip_cells = 1;
  u32 neighbours = 0;  ///< Of a cell of a grid.
  double cell_size = 0;
  bool has_unit_cells = false;  ///< It is a grid with a cell for each position.

 private:
  void choose_axes(const SpaceSpec& space);
  void choose_neighbours(const SpaceSpec& space);
};

}  // namespace lockstep::detail

namespace lockstep::engine {

using detail::Axis;
using detail::CellRange;
using detail::Geometry;

/// Where a Ref last saw its entity: the table, and for a table in space the cell.
struct Place {
  static constexpr int key_bits = 48;
  static constexpr u64 encode(u32 table, u64 key) { return u64{table} << key_bits | key; }
  static constexpr u32 table(u64 place) { return static_cast<u32>(place >> key_bits); }
  static constexpr u64 key(u64 place) { return place & ((u64{1} << key_bits) - 1); }
};

}  // namespace lockstep::engine
