#include "engine/schema/cell_size.hpp"

#include <cmath>

#include "lockstep/maths.hpp"

namespace lockstep::engine {
namespace {

using detail::SystemSpec;
using detail::TableSpec;

bool searches(const SystemSpec& system, const TableSpec& table) {
  return std::ranges::any_of(system.functions, [&](const detail::FunctionSpec& function) {
    return std::ranges::any_of(function.arguments, [&](const detail::Argument& argument) {
      return (argument.use == detail::Use::near || argument.use == detail::Use::fold) &&
             argument.subject.type == table.shape.type;
    });
  });
}

bool lies_in(const TableSpec& table, const detail::SpaceSpec& space) {
  return std::ranges::any_of(table.parts, [&](const auto& part) { return part.shapes[0].type == space.position.type; });
}

/// The side of a square or cube that is one of so many equal parts of a space.
double side_of_share(const detail::SpaceSpec& space, double parts) {
  const auto& [width, height, depth] = space.extents;
  return depth == 0 ? std::sqrt(width / parts * height) : math::pow(width / parts * height * depth, 1 / 3.0);
}

}  // namespace

double largest_radius(const detail::ModelSpec& model) {
  double largest = 0;
  for (const SystemSpec& system : model.systems) largest = std::max(largest, system.radius.value_or(0));
  return largest;
}

// A search in cells that are too large meets many rows that are out of reach, and one in cells that are too small
// visits many strips. The second costs little while each cell holds about one row, or the search is rare.
double default_cell_size(const detail::ModelSpec& model, const detail::SpaceSpec& space,
                         std::span<const std::string> loaded) {
  double rows = 0;
  for (const TableSpec& table : model.tables) {
    if (!lies_in(table, space)) continue;
    const auto looks_at_it = [&](const SystemSpec& system) { return !system.setup && searches(system, table); };
    const bool is_searched = std::ranges::any_of(model.systems, looks_at_it);
    if (table.kind == detail::TableKind::field || (table.kind == detail::TableKind::lattice && is_searched)) return 1;
    if (is_searched && std::ranges::count(loaded, table.shape.name) == 0)
      rows = std::max(rows, static_cast<double>(table.count));
  }
  const double most_cells_in_reach = rows == 0 ? 4 : 16;
  double widest = 0, narrowest = std::numeric_limits<double>::infinity();
  double least = rows == 0 ? 0 : side_of_share(space, rows);
  for (const SystemSpec& system : model.systems) {
    const auto is_searched_here = [&](const TableSpec& table) {
      return lies_in(table, space) && searches(system, table);
    };
    if (model.spaces.size() > 1 && std::ranges::none_of(model.tables, is_searched_here)) continue;
    std::optional<double> radius = system.radius;
    if (system.nearest != 0 && rows != 0) {
      const double likely = side_of_share(space, 2 * rows / system.nearest);
      radius = std::min(radius.value_or(likely), likely);
    }
    widest = std::max(widest, radius.value_or(0));
    if (system.setup || !radius) continue;
    narrowest = std::min(narrowest, *radius);
    least = std::max(least, *radius / most_cells_in_reach / std::sqrt(static_cast<double>(system.every)));
  }
  const double suited = std::max(narrowest, least);
  constexpr double least_gain = 1.25;
  return widest > least_gain * suited ? suited : widest;
}

}  // namespace lockstep::engine
