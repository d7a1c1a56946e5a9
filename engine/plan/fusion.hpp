// Fuses the ops of a stage into as few passes as their hazards allow, so that a chunk is loaded into cache once for
// several ops.
//
// An op joins the latest pass over its table unless that would break a hazard. A hazard within a chunk is kept by the
// order of the ops in the pass. One that is wide, as when a search reads other chunks, needs all of the earlier op to
// end first, and so starts a new pass. So does an op that must wait for a pass which itself waits for the latest.
//
// A search follows the pass that sorts the table that it searches. In a large world the sorted chunks would have left
// the cache by then. So the search may *pull* that pass: before each of its own chunks, it runs the pass on the chunks
// in reach. The edge between the two is then reversed. The search waits for whatever the pulled pass waited for; the
// pulled pass comes after it, to do the chunks that no search looked at; and whatever waited for the search waits for
// both. That is right only if the search needs nothing of the pulled pass but its effects within each chunk.
#pragma once

#include <vector>

#include "engine/plan/program.hpp"

namespace lockstep::engine {

/// Fills in the passes of a stage, in an order that can run one by one, and the graph that lets them overlap.
void fuse(const Schema& schema, const Schedule& schedule, const Program& program, const std::vector<Op>& ops,
          Stage& stage);

}  // namespace lockstep::engine
