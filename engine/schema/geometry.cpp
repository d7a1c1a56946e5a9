#include "engine/schema/geometry.hpp"

#include <cmath>

#include "engine/base/errors.hpp"

namespace lockstep::detail {
namespace {

using engine::refuse;

constexpr double max_grid_coordinate = 1 << 29;

Scalar coordinate_of(const Shape& position) {
  const auto& fields = position.fields;
  const auto allowed = [](Scalar s) { return s == Scalar::f32 || s == Scalar::f64 || s == Scalar::i32; };
  const auto is_alike = [&](const Field& field) { return field.scalar == fields[0].scalar; };
  if (fields.size() < 2 || fields.size() > 3 || !std::ranges::all_of(fields, is_alike) || !allowed(fields[0].scalar))
    refuse("{} cannot be a position: it needs two or three fields, all float, all double or all i32", position.name);
  return fields[0].scalar;
}

template <class T>
Axis bound_axis(double origin, double extent, bool wraps) {
  const double limit = std::is_integral_v<T> ? max_grid_coordinate : static_cast<double>(std::numeric_limits<T>::max());
  if (!(extent > 0 && extent <= 2 * limit && std::abs(origin) <= limit && std::abs(origin + extent) <= limit)) {
    refuse("a space cannot be {} across from {}: its size must be positive and its edges within ±{}", extent, origin,
           limit);
  }
  if (std::is_integral_v<T> && (extent != std::floor(extent) || origin != std::floor(origin))) {
    refuse("a grid needs whole numbers for its size and origin, not {} and {}", extent, origin);
  }
  const Axis axis{.low = static_cast<double>(static_cast<T>(origin)),
                  .high = static_cast<double>(static_cast<T>(origin + extent)),
                  .wraps = wraps,
                  .first = std::is_integral_v<T> ? static_cast<i32>(origin) : 0};
  if (axis.high == axis.low || (!std::is_integral_v<T> && axis.high - axis.low > limit)) {
    refuse("a space {} across from {} does not fit its position type; use double", extent, origin);
  }
  return axis;
}

double farthest_of(const Axis& axis) { return std::max(std::abs(axis.low), std::abs(axis.high)); }

void divide(Axis& axis, double cell_size, u32 dimensions) {
  const double max_cells = dimensions == 2 ? 1 << (engine::Place::key_bits / 2) : 1 << 15;
  const double extent = axis.high - axis.low;
  axis.cells = static_cast<i32>(std::clamp(std::floor(extent / cell_size), 1.0, max_cells));
  if (!std::isfinite(axis.cells / extent)) axis.cells = 1;
  axis.per_cell = axis.cells == 1 ? 0 : axis.cells / extent;
}

template <class T>
class Bounds {
 public:
  explicit Bounds(const Axis& axis)
      : low_(static_cast<T>(axis.low)), high_(static_cast<T>(axis.high)), extent_(high_ - low_), wraps_(axis.wraps) {}

  [[nodiscard]] bool surely_holds(T position) const { return (position >= low_) & (position < high_); }

  [[nodiscard]] bool holds(T position) const {
    const bool edge_is_inside = !wraps_ && !std::is_integral_v<T>;
    return position >= low_ && (position < high_ || (edge_is_inside && position == high_));
  }

  /// Brings back a position that left by less than one lap, and leaves any other alone.
  [[nodiscard]] T nudge(T position) const {
    T moved = position;
    if (wraps_) {
      moved = position < low_ ? position + extent_ : position >= high_ ? position - extent_ : position;
    } else if (std::is_integral_v<T> || position - position == 0) {
      moved = std::min(std::max(position, low_), std::is_integral_v<T> ? high_ - 1 : high_);
    }
    return holds(moved) ? moved : position;
  }

  /// False if the position is not finite.
  bool fix(T& position) const {
    position = nudge(position);
    if (holds(position)) return true;
    const auto wide = static_cast<double>(position);
    if (!std::isfinite(wide)) {
      position = low_;
      return false;
    }
    const auto extent = static_cast<double>(extent_);
    const double past = std::fmod(std::fmod(wide, extent) - std::fmod(static_cast<double>(low_), extent), extent);
    position = static_cast<T>(low_ + (past < 0 ? past + extent : past));
    if (!holds(position)) position = low_;
    return true;
  }

 private:
  T low_, high_, extent_;
  bool wraps_;
};

/// Calls `lose(row)` for each row that is not finite.
template <class T>
void confine_axis(Simd simd, Bounds<T> fence, T* values, u32 count, const std::span<const u32>* listed, auto lose) {
  const auto fix = [&](u32 row) {
    if (!fence.fix(values[row])) lose(row);
  };
  if (listed != nullptr) {
    std::ranges::for_each(*listed, fix);
    return;
  }
  // Few blocks have anyone outside, and looking is cheaper than mending.
  const auto nudge_all = [fence, count](T* positions) {
    constexpr std::size_t block = 256;
    u32 lost = 0;
    for (std::size_t first = 0; first < count; first += block) {
      const std::span part(positions + first, std::min(block, count - first));
      u32 inside = 0;
      for (const T position : part) inside += fence.surely_holds(position) ? 1 : 0;
      if (inside == part.size()) continue;
      for (T& position : part) {
        position = fence.nudge(position);
        lost |= fence.holds(position) ? 0 : 1;
      }
    }
    return lost;
  };
  if (engine::vectorised(simd, nudge_all, values) == 0) return;
  for (u32 row = 0; row < count; ++row) fix(row);
}

}  // namespace

Geometry::Geometry(const SpaceSpec& space, double cell)
    : scalar(coordinate_of(space.position)), dimensions(static_cast<u32>(space.position.fields.size())) {
  choose_axes(space);
  choose_neighbours(space);
  if (!(space.cell >= 0)) refuse("the cell size of a space cannot be {}", space.cell);
  cell_size = space.cell > 0 ? space.cell : cell;
  if (is_grid()) cell_size = space.cell > 0 || cell > 4 ? std::max(std::floor(cell_size), 1.0) : 1;
  if (cell_size == 0) cell_size = std::max(std::ranges::max(space.extents) / (dimensions == 2 ? 1024 : 64), 0x1p-1000);
  for (u32 side = 0; side < dimensions; ++side) {
    // Rows that fold together then lie closer along their line, and walk fewer candidates.
    const double parts = dimensions == 3 && side == minor_axis && !is_grid() ? 4 : 1;
    divide(axes[side], cell_size / parts, dimensions);
    if (scalar == Scalar::f32 && axes[side].wraps) axes[side].seam_error = farthest_of(axes[side]) * 0x1p-20;
  }
  strip_cells = static_cast<u32>(middle().cells * minor().cells);
  has_unit_cells =
      is_grid() && std::ranges::all_of(axes, [](const Axis& axis) { return axis.cells == axis.high - axis.low; });
}

void Geometry::choose_axes(const SpaceSpec& space) {
  const auto& [width, height, depth] = space.extents;
  if ((dimensions == 3) != (depth != 0))
    refuse("{} has {} fields, so its space needs {} depth", space.position.name, dimensions, depth == 0 ? "a" : "no");
  axes[2] = {.high = 1, .wraps = false};
  for (u32 side = 0; side < dimensions; ++side) {
    axes[side] =
        visit([&]<class T>(T) { return bound_axis<T>(space.origins[side], space.extents[side], space.wraps[side]); });
  }
  major_axis = depth >= std::max(width, height) ? 2 : width > height ? 0 : 1;
  minor_axis = major_axis == 0 ? 1 : 0;
  middle_axis = 3 - major_axis - minor_axis;
}

void Geometry::choose_neighbours(const SpaceSpec& space) {
  if (!is_grid() && space.neighbours != 0)
    refuse("only a grid has a number of neighbours, and {} is not made of i32", space.position.name);
  const u32 most = dimensions == 2 ? 8 : 26;
  neighbours = space.neighbours == 0 ? most : space.neighbours;
  if (neighbours != most && neighbours != 6 && neighbours != 2 * dimensions)
    refuse("a cell of this grid can have {} neighbours, not {}", dimensions == 2 ? "4, 6 or 8" : "6 or 26", neighbours);
}

i32 Geometry::strip_from(u64 key) const {
  return static_cast<i32>((std::min(key, strip_key(major().cells)) + strip_cells - 1) / strip_cells);
}

double Geometry::diameter() const {
  double sum = 0;
  for (const Axis& axis : std::span(axes).first(dimensions)) sum += axis.high - axis.low;
  return std::min(sum, std::numeric_limits<double>::max() / 4);
}

double Geometry::reach(double radius) const {
  if (is_grid()) return std::floor(radius);
  const double error = scalar == Scalar::f32 ? 0x1p-21 : 0x1p-50;
  const double smallest = scalar == Scalar::f32 ? 0x1p-147 : 0x1p-1072;
  return radius + radius * error +
         std::max({farthest_of(axes[0]), farthest_of(axes[1]), farthest_of(axes[dimensions - 1])}) * 0x1p-49 + smallest;
}

i32 Geometry::strips_within(double radius) const {
  // One strip for the part of a cell that the reach ends in, and one for rounding.
  const double strips = has_unit_cells ? reach(radius) : 2 + (reach(radius) + major().seam_error) * major().per_cell;
  return static_cast<i32>(std::min<double>(major().cells, strips));
}

template <class T>
Metric<T> Geometry::metric(double radius) const {
  constexpr T largest = std::numeric_limits<T>::max();
  const auto extent = [&](u32 axis) { return static_cast<T>(axes[axis].high) - static_cast<T>(axes[axis].low); };
  const auto half = [&](u32 axis) { return axes[axis].wraps ? extent(axis) / 2 : largest; };
  const T rounded = static_cast<T>(std::min(radius, static_cast<double>(largest)));
  Metric<T> result{{extent(0), extent(1), extent(2)}, {half(0), half(1), half(2)}, 1, rounded};
  if (neighbours == 2 * dimensions) result.straight = ~0U;
  if (neighbours == 6 && dimensions == 2) result.hexagonal = ~0U;
  if constexpr (std::is_floating_point_v<T>) {
    constexpr int top = std::numeric_limits<T>::max_exponent;
    const int exponent = rounded == 0 ? -top : std::ilogb(rounded);
    if (std::abs(exponent) > top / 4) result.scale = std::ldexp(T{1}, std::clamp(-exponent, 2 - top, top - 2));
    result.limit = (rounded * result.scale) * (rounded * result.scale);
  }
  return result;
}

template Metric<float> Geometry::metric(double) const;
template Metric<double> Geometry::metric(double) const;
template Metric<i32> Geometry::metric(double) const;

std::optional<Id> Geometry::confine(Simd simd, Rows& rows, u32 x_column, const std::span<const u32>* listed) const {
  std::optional<Id> lost;
  const auto lose = [&](u32 row) { lost = std::min(lost.value_or(~Id{0}), rows.ids()[row]); };
  visit([&]<class T>(T) {
    for (u32 side = 0; side < dimensions; ++side)
      confine_axis(simd, Bounds<T>(axes[side]), rows.column<T>(x_column + side), rows.size(), listed, lose);
  });
  return lost;
}

}  // namespace lockstep::detail
