// The logical plan of a tick: its steps, what each waits for, and its phases. This alone fixes the result.
#pragma once

#include <string>
#include <vector>

#include "engine/hazards.hpp"
#include "engine/schedule.hpp"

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
};

struct Plan {
  Plan(const Schema& schema, const Schedule& schedule, const Agenda& agenda);

  std::vector<Step> steps;
};

/// What a function touches in one table, as far as results go.
std::vector<Touch> touches_of(const Schema& schema, const Site& site);

/// Whether a function needs its own table in canonical order.
bool needs_order(const Schema& schema, const FunctionInfo& function);

/// Why one step waits for another: "reads creature.energy after a write".
std::string explain(const Schema& schema, const Hazard& hazard);

}  // namespace lockstep::engine
