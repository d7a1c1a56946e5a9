// Where release 0.1.0 computed a wrong world. A run that it stored there cannot be repeated, though its code is the
// same, and this tells such a run from one whose code has been edited.
#pragma once

#include "engine/schema.hpp"

namespace lockstep::engine {

/// To be called where a function is given another value than that release gave it. Any thread may call it.
void note_correction();

/// Whether the model's first `ticks` ticks are scheduled or searched differently, or this process has noted a
/// correction.
bool is_corrected(const Schema& schema, u64 ticks);

}  // namespace lockstep::engine
