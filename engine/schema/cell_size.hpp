// The size of a space's cells, when the model gives none. It fixes the order of sums, so it follows from the model
// alone, by exact arithmetic, and a run stores it.
#pragma once

#include "lockstep/detail/spec.hpp"

namespace lockstep::engine {

/// 0 if no system has a radius.
double largest_radius(const detail::ModelSpec& model);

/// Suits the narrowest search, as far as that costs the wider ones little.
double default_cell_size(const detail::ModelSpec& model, std::span<const std::string> loaded);

}  // namespace lockstep::engine
