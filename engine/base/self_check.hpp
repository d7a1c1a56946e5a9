// A short computation that every machine must get the same bits from.
#pragma once

#include <string>
#include <vector>

#include "engine/base/cpu.hpp"

namespace lockstep::engine {

/// One line for each part of floating-point arithmetic, with a digest of this thread's results.
std::vector<std::string> floating_point_check(Simd simd);

}  // namespace lockstep::engine
