// The logical plan of a tick: its steps, what each waits for, and its phases. This alone fixes the result.
#pragma once

#include <string>
#include <vector>

#include "engine/plan/hazards.hpp"
#include "engine/plan/schedule.hpp"

namespace lockstep::engine {

struct Step {
  enum class Kind : u8 {
    run,     ///< Function `subject`.
    close,   ///< Completes reduction `subject`, which some system reads.
    commit,  ///< Births, deaths and changes of presence.
    fence,   ///< Between two runs of pipelines.
  };
  Kind kind = Kind::run;
  u32 subject = 0;
  u32 turn = none;  ///< None for a step between turns.
  u32 phase = 0;
  std::vector<Hazard> hazards{};

  [[nodiscard]] bool holds_up_all() const { return kind == Kind::commit || kind == Kind::fence; }
};

struct Plan {
  /// `open` says which reductions have been added to since they were last completed, before the section and after it.
  Plan(const Schema& schema, const Schedule& schedule, const Section& section, std::vector<bool>& open);

  std::vector<Step> steps;
};

/// What a function touches in one table, as far as results go.
std::vector<Touch> touches_of(const Schema& schema, const FunctionInstance& instance);

/// Why one step waits for another: "reads creature.energy after a write".
std::string explain(const Schema& schema, const Hazard& hazard);

}  // namespace lockstep::engine
