// The TOML file of `--config`.
#pragma once

#include "cli/arguments.hpp"

namespace lockstep::cli {

/// Adds what the file says to the arguments. The command line wins where both say something.
void apply_config(Arguments& arguments);

}  // namespace lockstep::cli
