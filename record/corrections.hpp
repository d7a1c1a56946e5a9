// Where release 0.1.0 computed a wrong world. A run that it stored there cannot be repeated, though its code is the
// same.
#pragma once

#include "engine/schema/schema.hpp"

namespace lockstep::record {

/// Whether the model's first `ticks` ticks are scheduled or searched differently, or this process has noted a
/// correction.
bool is_corrected(const engine::Schema& schema, u64 ticks);

}  // namespace lockstep::record
