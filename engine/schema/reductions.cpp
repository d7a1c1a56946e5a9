#include "engine/base/errors.hpp"
#include "engine/schema/binder.hpp"

namespace lockstep::engine {
namespace {

/// Each slice sends all of them in one message. A sum of doubles is far larger than any other.
void number_groups(Schema& schema) {
  constexpr u32 max_groups = 100'000, max_groups_of_doubles = 25'000;
  u32 all = 0, doubles = 0;
  for (ReductionInfo& reduction : schema.reductions) {
    reduction.first = all;
    all += reduction.groups();
    const bool is_wide =
        reduction.scalar == Scalar::f64 && (reduction.how == Reduce::sum || reduction.how == Reduce::mean);
    doubles += is_wide ? reduction.groups() : 0;
    if (all > max_groups || doubles > max_groups_of_doubles) {
      refuse(
          "with '{}', the model's reductions have too many groups: the limits are {} in all, and {} for sums and "
          "means of doubles. For more, Add to a table with a row for each group",
          reduction.name, max_groups, max_groups_of_doubles);
    }
  }
}

/// Finds a reduction that is compared with zero. `is_among(system)` says which systems may add to it.
u32 find_test(Schema& schema, TypeId type, std::string_view call, auto is_among) {
  const u32 index = index_by_type(schema.reductions, type);
  const auto adds_to_it = [&](const FunctionInfo& function) {
    return function.system != none && is_among(*schema.systems[function.system].spec) &&
           std::ranges::any_of(function.parameters, [&](const Parameter& parameter) {
             return parameter.argument->use == Use::into && parameter.subject == index;
           });
  };
  if (std::ranges::none_of(schema.functions, adds_to_it))
    refuse("{} tests a reduction that none of its systems adds to; take Into<...> in one", call);
  ReductionInfo& reduction = schema.reductions[index];
  if (reduction.key != nullptr) refuse("{} tests '{}', which has groups; give it one number", call, reduction.name);
  return index;
}

}  // namespace

void declare_reductions(Schema& schema) {
  number_groups(schema);
  for (const TypeId measure : schema.spec.measures) {
    const u32 reduction = index_by_type(schema.reductions, measure);
    if (reduction == none) refuse("the model measures a reduction that no system adds to; take Into<...> in one");
    intern(schema.measures, reduction);
  }
  for (const detail::RepeatSpec& repeat : schema.spec.repeats) {
    schema.untils.push_back(none);
    if (repeat.until_zero == nullptr) continue;
    const auto is_inside = [&](const detail::SystemSpec& system) { return system.group == schema.untils.size(); };
    schema.untils.back() = find_test(schema, repeat.until_zero, "repeat_until_zero", is_inside);
    schema.reductions[schema.untils.back()].read = true;
  }
  if (schema.spec.stop_at_zero == nullptr) return;
  schema.stop = find_test(schema, schema.spec.stop_at_zero, "stop_at_zero", [](const auto&) { return true; });
  ReductionInfo& stop = schema.reductions[schema.stop];
  stop.only_stops = !stop.read;
  stop.read = true;
}

}  // namespace lockstep::engine
