#include "engine/plan/hazards.hpp"

#include <boost/dynamic_bitset.hpp>

namespace lockstep::engine {

std::vector<Hazard> HazardTracker::add(u32 job, const std::vector<Touch>& touches) {
  std::map<Resource, Touch> merged;
  for (const Touch& touch : touches) {
    Touch& known = merged.try_emplace(touch.resource, touch).first->second;
    if (known.mode != touch.mode) known.mode = Touch::Mode::write;
    known.wide |= touch.wide;
  }
  std::vector<Hazard> hazards;
  for (const auto& [resource, touch] : merged) {
    History& history = histories_[resource];
    if (touch.mode == Touch::Mode::write || history.current.empty() ||
        history.current.back().touch.mode != touch.mode) {
      history.previous = std::exchange(history.current, {});
    }
    for (const Visit& visit : history.previous) hazards.push_back({visit.job, visit.touch, touch});
    history.current.push_back({job, touch});
  }
  return hazards;
}

void prune_implied(std::vector<std::vector<u32>>& earlier) {
  std::vector<boost::dynamic_bitset<>> ancestors(earlier.size(), boost::dynamic_bitset<>(earlier.size()));
  for (std::size_t job = 0; job < earlier.size(); ++job) {
    std::vector<u32> candidates = std::exchange(earlier[job], {});
    std::ranges::sort(candidates, std::greater());
    for (const u32 other : candidates) {
      if (ancestors[job].test(other)) continue;
      earlier[job].insert(earlier[job].begin(), other);
      ancestors[job] |= ancestors[other];
      ancestors[job].set(other);
    }
  }
}

}  // namespace lockstep::engine
