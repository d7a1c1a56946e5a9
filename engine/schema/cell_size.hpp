// The size of a space's cells, where neither the model nor a stored run gives one.
#pragma once

#include "lockstep/detail/spec.hpp"

namespace lockstep::engine {

/// As release 0.1.0 chose.
double largest_radius(const detail::ModelSpec& model);

/// 0 if nothing is searched. `loaded` names the tables whose sizes are not known.
double default_cell_size(const detail::ModelSpec& model, const detail::SpaceSpec& space,
                         std::span<const std::string> loaded);

}  // namespace lockstep::engine
