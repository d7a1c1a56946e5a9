#include "engine/schema/geometry.hpp"

#include <cmath>

#include "engine/base/errors.hpp"

namespace lockstep::detail {
namespace {

using engine::refuse;

constexpr double max_cells = 1 << (engine::Place::key_bits / 2);
constexpr double max_grid_coordinate = 1 << 29;

Scalar coordinate_of(const Shape& position) {
  const auto& fields = position.fields;
  const auto allowed = [](Scalar s) { return s == Scalar::f32 || s == Scalar::f64 || s == Scalar::i32; };
  if (fields.size() != 2 || fields[0].scalar != fields[1].scalar || !allowed(fields[0].scalar)) {
    refuse("{} cannot be a position: it needs two fields, both float, both double or both i32", position.name);
  }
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

void divide(Axis& axis, double cell_size) {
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

Geometry::Geometry(const SpaceSpec& space, double cell) : scalar(coordinate_of(space.position)) {
  visit([&]<class T>(T) {
    axes = {bound_axis<T>(space.left, space.width, space.wraps),
            bound_axis<T>(space.bottom, space.height, space.wraps)};
  });
  major_axis = space.width > space.height ? 0 : 1;
  if (!(space.cell >= 0)) refuse("the cell size of a space cannot be {}", space.cell);
  cell_size = space.cell > 0 ? space.cell : cell;
  if (is_grid()) cell_size = space.cell > 0 || cell > 4 ? std::max(std::floor(cell_size), 1.0) : 1;
  if (cell_size == 0) cell_size = std::max(std::max(space.width, space.height) / 1024, 0x1p-1000);
  for (Axis& axis : axes) {
    divide(axis, cell_size);
    if (scalar == Scalar::f32 && axis.wraps) axis.seam_error = farthest_of(axis) * 0x1p-20;
  }
  has_unit_cells =
      is_grid() && std::ranges::all_of(axes, [](const Axis& axis) { return axis.cells == axis.high - axis.low; });
}

i32 Geometry::strip_from(u64 key) const {
  const auto columns = static_cast<u64>(minor().cells);
  return static_cast<i32>((std::min(key, strip_key(major().cells)) + columns - 1) / columns);
}

double Geometry::reach(double radius) const {
  if (is_grid()) return std::floor(radius);
  const double error = scalar == Scalar::f32 ? 0x1p-21 : 0x1p-50;
  const double smallest = scalar == Scalar::f32 ? 0x1p-147 : 0x1p-1072;
  return radius + radius * error + std::max(farthest_of(axes[0]), farthest_of(axes[1])) * 0x1p-49 + smallest;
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
  Metric<T> result{extent(0), extent(1), half(0), half(1), 1, rounded};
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
    for (u32 side = 0; side < axes.size(); ++side)
      confine_axis(simd, Bounds<T>(axes[side]), rows.column<T>(x_column + side), rows.size(), listed, lose);
  });
  return lost;
}

}  // namespace lockstep::detail
