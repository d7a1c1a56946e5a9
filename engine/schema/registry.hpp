// The models that are linked into this executable.
#pragma once

#include <vector>

#include "lockstep/model.hpp"

namespace lockstep::engine {

/// In order of name.
const std::vector<Definition>& registered_models();

/// What the build found in the models' files: words that alternate between a model's name and the digest of its code.
/// The name `*` stands for any other model.
void register_sources(const char* digests);

}  // namespace lockstep::engine
