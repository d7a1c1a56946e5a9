// The two halves of resolving a model's functions. Tables are laid out between them.
#pragma once

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// Finds what each parameter names and which tables each function runs over, and refuses what cannot work.
void declare_functions(Schema& schema);

/// Gives each function its columns in each of its tables.
void bind_instances(Schema& schema);

}  // namespace lockstep::engine
