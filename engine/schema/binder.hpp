// The two halves of resolving a model's functions. Tables are laid out between them.
#pragma once

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// Finds what each parameter names and which tables each function runs over, and refuses what cannot work.
void declare_functions(Schema& schema);

/// Gives each function its columns in each of its tables.
void bind_instances(Schema& schema);

/// Checks the model's groups and bins. It comes before the functions.
void declare_groups(Schema& schema);
/// The groups that an argument goes by, or null.
const GroupInfo* groups_of(const Schema& schema, const Argument& argument, const std::string& owner);
/// Resolves the measures, and the reductions that end a repeat or the run. It comes after the functions.
void declare_reductions(Schema& schema);
/// Finds the view or the list of terms that each parameter of a function reaches.
void declare_reaches(Schema& schema, FunctionInfo& function);

}  // namespace lockstep::engine
