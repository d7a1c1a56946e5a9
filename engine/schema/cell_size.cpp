#include "engine/schema/cell_size.hpp"

#include <cmath>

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

}  // namespace

double largest_radius(const detail::ModelSpec& model) {
  double largest = 0;
  for (const SystemSpec& system : model.systems) largest = std::max(largest, system.radius.value_or(0));
  return largest;
}

// A search in cells that are too large meets many rows that are out of reach, and one in cells that are too small
// visits many strips. The second costs little while each cell holds about one row, or the search is rare.
double default_cell_size(const detail::ModelSpec& model, std::span<const std::string> loaded) {
  const double widest = largest_radius(model);
  double rows = 0;
  for (const TableSpec& table : model.tables) {
    const auto looks_at_it = [&](const SystemSpec& system) { return !system.setup && searches(system, table); };
    if (std::ranges::none_of(model.systems, looks_at_it)) continue;
    if (table.lattice) return 1;
    if (std::ranges::count(loaded, table.shape.name) == 0) rows = std::max(rows, static_cast<double>(table.count));
  }
  const double most_cells_in_reach = rows == 0 ? 4 : 16;
  double narrowest = widest;
  double least = rows == 0 ? 0 : std::sqrt(model.space->width / rows * model.space->height);
  for (const SystemSpec& system : model.systems) {
    if (system.setup || !system.radius) continue;
    narrowest = std::min(narrowest, *system.radius);
    least = std::max(least, *system.radius / most_cells_in_reach / std::sqrt(static_cast<double>(system.every)));
  }
  const double suited = std::max(narrowest, least);
  constexpr double least_gain = 1.25;
  return widest > least_gain * suited ? suited : widest;
}

}  // namespace lockstep::engine
