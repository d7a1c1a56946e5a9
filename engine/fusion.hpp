// Fuses the ops of a stage into as few passes as their hazards allow.
#pragma once

#include <vector>

#include "engine/program.hpp"

namespace lockstep::engine {

/// Fills in the passes of a stage, in an order that can run one by one, and the graph that lets them overlap.
void fuse(const Schema& schema, const Schedule& schedule, const Program& program, const std::vector<Op>& ops,
          Stage& stage);

}  // namespace lockstep::engine
