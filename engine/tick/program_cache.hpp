// The programs that a slice has compiled. Most ticks reuse one.
#pragma once

#include <list>

#include "engine/base/executor.hpp"
#include "engine/call/slice_state.hpp"

namespace lockstep::engine {

struct TimedProgram {
  Program program;
  std::vector<GraphTiming> timings;  ///< For each stage.
};

class ProgramCache {
 public:
  /// The reference lasts until the next call.
  TimedProgram& find(const SliceState& state, const Schedule& schedule, const Section& section,
                     const KnownState& known) {
    constexpr std::size_t most_programs = 256;
    const auto found = std::ranges::find_if(programs_, [&](const TimedProgram& each) {
      return each.program.agenda == section.agenda && each.program.end == section.end && each.program.before == known;
    });
    if (found != programs_.end()) {
      programs_.splice(programs_.begin(), programs_, found);
      return programs_.front();
    }
    if (programs_.size() == most_programs) programs_.pop_back();
    programs_.push_front(
        {{state.schema, schedule, section, known, state.options.barrier_policy, state.partition.slices()}, {}});
    programs_.front().timings.resize(programs_.front().program.stages.size());
    return programs_.front();
  }

 private:
  std::list<TimedProgram> programs_;  // The latest first.
};

}  // namespace lockstep::engine
