// What must wait for what, among the jobs of one stage.
#pragma once

#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::engine {

/// Each node is a set of like jobs, which may start when all jobs of the nodes that it waits for have ended.
struct JobGraph {
  JobGraph() = default;
  /// `earlier[n]` lists the nodes that node n waits for, all below n.
  explicit JobGraph(const std::vector<std::vector<u32>>& earlier) : later(earlier.size()) {
    for (const std::vector<u32>& awaited : earlier) {
      for (const u32 other : awaited) later[other].push_back(static_cast<u32>(waits.size()));
      waits.push_back(static_cast<u32>(awaited.size()));
    }
  }

  std::vector<std::vector<u32>> later;
  std::vector<u32> waits;
};

}  // namespace lockstep::engine
