#include "engine/plan/footprint.hpp"

namespace lockstep::engine {

Footprint Footprints::operator()(const op::Run& op) {
  const FunctionInstance& instance = *op.instance;
  const FunctionInfo& function = schema_.functions[instance.function];
  std::vector<Touch> touches = touches_of(schema_, instance);
  for (Touch& touch : touches) {
    if (touch.resource.kind == Kind::channel && touch.mode == Mode::write)
      touch = {{Kind::sorted_mail, touch.resource.owner}, Mode::read, true};  // Sorting it is an op of its own.
  }
  // Views are taken before a stage, and additions made after it. Only contacts may be read where they lie.
  std::erase_if(touches, [&](const Touch& touch) {
    const auto is_searched = [&](const SearchInfo& search) { return search.table == touch.resource.owner; };
    return touch.resource.kind == Kind::component && touch.wide && !schema_.tables[touch.resource.owner].is_network() &&
           (touch.mode == Mode::write || std::ranges::none_of(instance.searches, is_searched));
  });
  const bool is_sequential = op.only_slice != none;
  if (instance.table != none)
    touches.push_back({{Kind::arrangement, instance.table}, is_sequential ? Mode::write : Mode::read, is_sequential});
  for (u32 buffer = op.first_birth_buffer; const auto& [argument, subject, inner] : function.parameters) {
    const Use use = argument->use;
    if (use == Use::contacts || use == Use::near || use == Use::fold)
      touches.push_back({{Kind::arrangement, subject}, Mode::read, true});
    if (use == Use::post || use == Use::link || !argument->terms.empty() || function.may_fetch)
      touches.push_back({{Kind::next_id}, Mode::read, true});
    if (argument->gives_birth()) touches.push_back({{Kind::birth_buffer, buffer++}, Mode::write, true});
  }
  touches.push_back({{Kind::system, function.system}, Mode::append});
  for (const u32 other : schedule_.predecessors(function.system))
    touches.push_back({{Kind::system, other}, Mode::read});
  // Reads commute with reads and appends with appends, but not with each other. So if the runs of pipelines use the two
  // modes in turn, each waits for the one before.
  const u32 turn = program_.plan.steps[op.step].turn;
  const std::pair run(schedule_.pipeline_of(function.system), turn == none ? none : program_.agenda[turn].run);
  if (run != pipeline_run_) fence_mode_ = fence_mode_ == Mode::read ? Mode::append : Mode::read;
  pipeline_run_ = run;
  touches.push_back({{Kind::fence}, fence_mode_});
  return {is_sequential ? none : instance.table, schema_.systems[function.system].name, std::move(touches)};
}

Footprint Footprints::operator()(const op::Snapshot& op) const {
  Footprint footprint = over(op.table, "snapshot", Mode::read);
  footprint.touches.push_back({{Kind::component, op.table, op.component}, Mode::read});
  footprint.touches.push_back({{Kind::snapshot, op.table, op.component}, Mode::write});
  return footprint;
}

Footprint Footprints::operator()(const op::SortMail& op) const {
  Footprint footprint{none,
                      "mail " + schema_.channels[op.channel].name,
                      {{{Kind::channel, op.channel}, Mode::write}, {{Kind::sorted_mail, op.channel}, Mode::write}}};
  if (op.is_local || schema_.channels[op.channel].is_event) return footprint;
  // It looks the recipients up.
  for (const FunctionInstance& reader : schema_.readers_of(op.channel)) {
    footprint.touches.push_back({{Kind::arrangement, reader.table}, Mode::read, true});
    if (const u32 position = schema_.tables[reader.table].position; position != none)
      footprint.touches.push_back({{Kind::component, reader.table, position}, Mode::read, true});
  }
  return footprint;
}

Footprint Footprints::operator()(const op::NumberBirths& op) const {
  Footprint footprint{none, "births", {{{Kind::next_id}, Mode::write}}};
  for (const u32 buffer : op.buffers) footprint.touches.push_back({{Kind::birth_buffer, buffer}, Mode::write});
  return footprint;
}

Footprint Footprints::operator()(const op::PlaceBirths& op) const {
  const u32 table = program_.birth_buffers[op.buffer].table;
  return {none, "births", {{{Kind::birth_buffer, op.buffer}, Mode::write}, {{Kind::transit, table}, Mode::append}}};
}

Footprint Footprints::over(u32 table, const char* verb, Mode arrangement) const {
  return {table, verb + (" " + schema_.tables[table].name), {{{Kind::arrangement, table}, arrangement}}};
}

Footprint Footprints::moving(u32 table, const char* verb, Mode transit) const {
  Footprint footprint = over(table, verb, Mode::write);
  footprint.touches.push_back({{Kind::transit, table}, transit, true});
  return footprint;
}

}  // namespace lockstep::engine
