#include "engine/plan/plan.hpp"

#include <fmt/format.h>

namespace lockstep::engine {
namespace {

using Kind = Resource::Kind;
using Mode = Touch::Mode;

class Planner {
 public:
  Planner(const Schema& schema, const Schedule& schedule, std::vector<Step>& steps, std::vector<bool>& open)
      : schema_(schema), schedule_(schedule), steps_(steps), open_(open), may_dangle_(schema.tables.size()) {}

  void plan(const Agenda& agenda, SectionEnd end) {
    const auto run_of = [&](const Turn& turn) { return std::pair(schedule_.pipeline_of(turn.system), turn.run); };
    const std::vector<bool> waits =
        end.ends_tick ? schedule_.wait_for_commit(agenda) : std::vector<bool>(agenda.size());
    for (u32 turn = 0; turn < agenda.size(); ++turn) {
      if (turn > 0 && run_of(agenda[turn]) != run_of(agenda[turn - 1])) add_fence(Step::Kind::fence, none);
      if (!waits[turn]) add_turn(turn, agenda[turn].system);
    }
    for (u32 reduction = 0; end.ends_tick && reduction < open_.size(); ++reduction) {
      if (!schema_.reductions[reduction].only_stops) close(reduction, none);
    }
    add_commit(none);
    for (u32 turn = 0; turn < agenda.size(); ++turn) {
      if (waits[turn]) add_turn(turn, agenda[turn].system);
    }
    if (end.repeat != none) close(schema_.untils[end.repeat], none);
    if (end.ends_tick && schema_.stop != none) close(schema_.stop, none);
    assign_phases();
  }

 private:
  void add(Step step, std::vector<Touch> touches) {
    touches.push_back({{Kind::fence}, Mode::read});
    step.hazards = tracker_.add(count_of(steps_), touches);
    steps_.push_back(std::move(step));
  }

  void add_fence(Step::Kind kind, u32 turn) { add({kind, 0, turn}, {{{Kind::fence}, Mode::write}}); }

  void add_commit(u32 turn) {
    add_fence(Step::Kind::commit, turn);
    bool removes = false;
    for (u32 table = 0; table < may_dangle_.size(); ++table) {
      if (!may_dangle_[table] || schema_.tables[table].upkeep == none) continue;
      const FunctionInstance& upkeep = schema_.functions[schema_.tables[table].upkeep].instances.front();
      add({Step::Kind::run, upkeep.function}, touches_of(schema_, upkeep));
      removes |= upkeep.kills;
    }
    may_dangle_.assign(may_dangle_.size(), false);
    if (removes) add_fence(Step::Kind::commit, none);
  }

  void note_dangling(const FunctionInfo& function) {
    for (const Parameter& parameter : function.parameters) {
      if (parameter.argument->use == Use::link) may_dangle_[parameter.subject] = true;
    }
    for (const FunctionInstance& instance : function.instances) {
      for (u32 table = 0; instance.kills && table < may_dangle_.size(); ++table) {
        if (std::ranges::count(schema_.tables[table].ends, instance.table) != 0) may_dangle_[table] = true;
      }
    }
  }

  void close(u32 reduction, u32 turn) {
    if (open_[reduction]) add({Step::Kind::close, reduction, turn}, {{{Kind::reduction, reduction}, Mode::write}});
    open_[reduction] = false;
  }

  void add_turn(u32 turn, u32 system) {
    for (const u32 index : schema_.systems[system].functions) {
      const FunctionInfo& function = schema_.functions[index];
      for (const Parameter& parameter : function.parameters) {
        if (parameter.argument->use == Use::result) close(parameter.subject, turn);
      }
      std::vector<Touch> touches{{{Kind::system, system}, Mode::write}};
      for (const u32 other : schedule_.predecessors(system)) touches.push_back({{Kind::system, other}, Mode::read});
      for (const FunctionInstance& instance : function.instances)
        std::ranges::copy(touches_of(schema_, instance), std::back_inserter(touches));
      add({Step::Kind::run, index, turn}, std::move(touches));
      note_dangling(function);
      for (const Parameter& parameter : function.parameters) {
        if (parameter.argument->use == Use::into) open_[parameter.subject] = schema_.reductions[parameter.subject].read;
      }
    }
    if (schema_.systems[system].spec->commits) add_commit(turn);
  }

  /// The steps of a turn share a phase. A step between turns ends the phase of what it waits for.
  void assign_phases() {
    for (std::size_t first = 0, end = 0; first < steps_.size(); first = end) {
      const u32 turn = steps_[first].turn;
      u32 phase = 0;
      for (end = first; end == first || (end < steps_.size() && turn != none && steps_[end].turn == turn); ++end) {
        for (const Hazard& hazard : steps_[end].hazards) {
          if (hazard.earlier < first) phase = std::max(phase, steps_[hazard.earlier].phase + (turn == none ? 0 : 1));
        }
      }
      for (std::size_t step = first; step < end; ++step) steps_[step].phase = phase;
    }
  }

  const Schema& schema_;
  const Schedule& schedule_;
  std::vector<Step>& steps_;
  std::vector<bool>& open_;
  std::vector<bool> may_dangle_;  // For each table of edges: the next commit may leave some without an end.
  HazardTracker tracker_;
};

void add_shared_touches(const FunctionInfo& function, std::vector<Touch>& touches) {
  const auto touch = [&](Kind kind, u32 owner, Mode mode) { touches.push_back({{kind, owner}, mode, true}); };
  for (const u32 channel : function.channels_read) touch(Kind::channel, channel, Mode::write);
  for (const auto& [argument, subject, inner] : function.parameters) {
    switch (argument->use) {
      case Use::global: touch(Kind::global, subject, argument->writes ? Mode::write : Mode::read); break;
      case Use::into: touch(Kind::reduction, subject, Mode::append); break;
      case Use::result: touch(Kind::reduction, subject, Mode::read); break;
      case Use::send:
      case Use::remind:
      case Use::post:
      case Use::emit: touch(Kind::channel, subject, Mode::append); break;
      default: break;
    }
  }
}

void add_reach_touches(const Schema& schema, const FunctionInfo& function, std::vector<Touch>& touches) {
  for (std::size_t index = 0; index < function.parameters.size(); ++index) {
    const auto& [argument, subject, inner] = function.parameters[index];
    const auto touch = [&, table = subject](u32 part, Mode mode) {
      touches.push_back({{Kind::component, table, part}, mode, true});
    };
    const Reach& reach = function.reaches[index];
    if (argument->use == Use::add) touch(schema.terms[reach.terms].component, Mode::write);
    if (argument->use == Use::contacts) {
      for (u32 component = 0; component < schema.tables[subject].components.size(); ++component)
        touch(component, Mode::read);
    } else if (reach.view != none) {
      for (const u32 component : schema.views[reach.view].components) touch(component, Mode::read);
    }
  }
}

std::string title_of(const Schema& schema, const Resource& resource) {
  if (resource.kind == Kind::reduction) return "reduction " + schema.reductions[resource.owner].name;
  if (resource.kind == Kind::global) return "global " + schema.globals[resource.owner].name;
  if (resource.kind == Kind::channel) {
    const ChannelInfo& channel = schema.channels[resource.owner];
    return (channel.is_event ? "event " : "mail ") + channel.name;
  }
  const TableInfo& table = schema.tables[resource.owner];
  if (resource.kind == Kind::presence) return table.name + "." + table.presences[resource.part].name;
  const ComponentInfo& component = table.components[resource.part];
  std::string name = table.name;
  for (u32 i = 0; i < component.count; ++i) name += (i == 0 ? "." : ",") + table.columns[component.first + i].name;
  return name;
}

}  // namespace

Plan::Plan(const Schema& schema, const Schedule& schedule, const Section& section, std::vector<bool>& open) {
  Planner(schema, schedule, steps, open).plan(section.agenda, section.end);
}

std::vector<Touch> touches_of(const Schema& schema, const FunctionInstance& instance) {
  const FunctionInfo& function = schema.functions[instance.function];
  std::vector<Touch> touches;
  add_shared_touches(function, touches);
  add_reach_touches(schema, function, touches);
  if (instance.table == none) return touches;

  const TableInfo& table = schema.tables[instance.table];
  for (const u32 component : instance.reads)
    touches.push_back({{Kind::component, instance.table, component}, Mode::read});
  for (const u32 component : instance.writes)
    touches.push_back({{Kind::component, instance.table, component}, Mode::write});
  for (u32 presence = 0; presence < table.presences.size(); ++presence) {
    if ((instance.presences_written & table.presences[presence].bit) != 0)
      touches.push_back({{Kind::presence, instance.table, presence}, Mode::write});
  }
  // Position decides the canonical order, and is stamped on letters.
  const bool sends = std::ranges::any_of(function.spec->arguments, &Argument::sends);
  if (table.in_space() && (sends || function.needs_order())) {
    touches.push_back({{Kind::component, instance.table, table.position}, Mode::read});
  }
  for (const SearchInfo& search : instance.searches) {
    for (const u32 component : search.components) {
      const bool copied = std::ranges::count(search.snapshots, component) != 0;
      touches.push_back({{copied ? Kind::snapshot : Kind::component, search.table, component}, Mode::read, true});
    }
  }
  return touches;
}

std::string explain(const Schema& schema, const Hazard& hazard) {
  const Resource& resource = hazard.second.resource;
  if (resource.kind == Kind::fence) return "a commit";
  if (resource.kind == Kind::system) return "declared order";
  if (resource.kind == Kind::channel || resource.kind == Kind::reduction) return title_of(schema, resource);
  const auto verb = [](Mode mode) { return mode == Mode::read ? "read" : "write"; };
  return fmt::format("{} after {} of {}", verb(hazard.second.mode), verb(hazard.first.mode),
                     title_of(schema, resource));
}

}  // namespace lockstep::engine
