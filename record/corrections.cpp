#include "record/corrections.hpp"

#include <cmath>

#include "engine/base/corrections.hpp"
#include "engine/plan/schedule.hpp"

namespace lockstep::record {
namespace {

using namespace engine;

/// The release rounded each rate to a whole number of microhertz.
bool was_rounded(const Schema& schema, const Schedule::Pipeline& pipeline, u64 ticks) {
  const auto microhertz = [](double rate) { return static_cast<u64>(std::llround(std::clamp(rate * 1e6, 1.0, 1e18))); };
  const Ratio rounded{microhertz(pipeline.rate), microhertz(schema.spec.rate)};
  for (u64 tick = 1; tick <= ticks; ++tick) {
    if (rounded.times(tick) != pipeline.runs_a_tick.times(tick)) return true;
  }
  return false;
}

/// The release gave a fold zeros for an optional component that an entity lacked.
bool folds_optional(const Schema& schema, const FunctionInstance& instance) {
  const auto is_optional = [&](u32 table, const Argument& inner) {
    const u32 component = index_by_type(schema.tables[table].components, inner.subject.type);
    return component != none && schema.tables[table].components[component].bit != 0;
  };
  return std::ranges::any_of(instance.searches, [&](const SearchInfo& search) {
    const Argument& argument = *schema.functions[instance.function].parameters[search.parameter].argument;
    return argument.use == Use::fold && std::ranges::any_of(argument.inner, [&](const Argument& inner) {
             return is_optional(inner.use == Use::own ? instance.table : search.table, inner);
           });
  });
}

}  // namespace

bool is_corrected(const engine::Schema& schema, u64 ticks) {
  const Schedule schedule(schema);
  return has_noted_correction ||
         std::ranges::any_of(schedule.pipelines(),
                             [&](const auto& each) { return was_rounded(schema, each, ticks); }) ||
         std::ranges::any_of(schema.functions, [&](const FunctionInfo& function) {
           return std::ranges::any_of(function.instances,
                                      [&](const auto& each) { return folds_optional(schema, each); });
         });
}

}  // namespace lockstep::record
