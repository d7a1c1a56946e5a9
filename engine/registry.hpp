// The models that are linked into this executable.
#pragma once

#include <vector>

#include "lockstep/model.hpp"

namespace lockstep::engine {

/// In order of name.
const std::vector<Definition>& registered_models();

}  // namespace lockstep::engine
