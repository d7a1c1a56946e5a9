#include "engine/plan/schedule.hpp"

#include <cmath>
#include <set>

#include "engine/base/errors.hpp"

namespace lockstep::engine {
namespace {

constexpr double max_turns = 100'000;

void check_rate(double rate, std::string_view owner) {
  if (!(rate >= 1e-18 && rate <= 1e18)) refuse("the rate of {} is {}, but must be from 1e-18 to 1e18", owner, rate);
}

Ratio runs_a_tick(const detail::PipelineSpec& pipeline, double ticks_a_second) {
  check_rate(pipeline.rate, "pipeline " + pipeline.name);
  if (const double runs = pipeline.rate / ticks_a_second; runs < 1e-14 || runs > max_turns)
    refuse("pipeline {} would run {} times a tick; the limits are 1e-14 and {}", pipeline.name, runs, max_turns);
  return Ratio::of(pipeline.rate, ticks_a_second);
}

/// Whether all that a system does is add to reductions.
bool only_observes(const Schema& schema, const SystemInfo& system) {
  const auto observes = [&](u32 index) {
    const FunctionInfo& function = schema.functions[index];
    const auto acts = {Use::send,   Use::remind, Use::post, Use::emit, Use::events,
                       Use::output, Use::spawn,  Use::link, Use::add};
    return function.uses(Use::into) && function.inboxes.empty() &&
           std::ranges::none_of(function.spec->arguments, &Argument::writes) &&
           std::ranges::none_of(acts, [&](Use use) { return function.uses(use); });
  };
  return std::ranges::all_of(system.functions, observes);
}

/// Whether a system that only observes feeds nothing but the series, and looks at a table that a commit may change.
bool measures_what_commits_change(const Schema& schema, const SystemInfo& system) {
  const auto changes = [&](u32 table) {
    return table != none && (schema.tables[table].changes_presences || schema.tables[table].grows);
  };
  bool sees_changes = false;
  for (const u32 index : system.functions) {
    for (const auto& [argument, subject, inner] : schema.functions[index].parameters) {
      const Use use = argument->use;
      if (use == Use::result ||
          (use == Use::into && schema.reductions[subject].read && !schema.reductions[subject].only_stops))
        return false;
      sees_changes |=
          (use == Use::near || use == Use::fold || use == Use::contacts || use == Use::read || use == Use::members) &&
          changes(subject);
    }
    for (const FunctionInstance& instance : schema.functions[index].instances) sees_changes |= changes(instance.table);
  }
  return sees_changes;
}

bool adds_to_stop(const Schema& schema, const SystemInfo& system) {
  return std::ranges::any_of(system.functions, [&](u32 function) {
    return std::ranges::any_of(schema.functions[function].parameters, [&](const Parameter& parameter) {
      return parameter.argument->use == Use::into && schema.reductions[parameter.subject].only_stops;
    });
  });
}

/// Orders systems by key and declaration, moving as few as the constraints allow.
class Sorter {
 public:
  Sorter(const Schema& schema, const std::vector<std::vector<u32>>& predecessors)
      : schema_(schema), predecessors_(predecessors) {}

  /// With `grouped`, the members of a repeat move as one.
  [[nodiscard]] std::vector<u32> sort(const std::vector<u32>& systems, bool grouped) const {
    std::vector<Unit> units = gather(systems, grouped);
    for (const Unit& unit : units) {
      for (const u32 hurried : unit.must_precede) move_ahead(units, hurried, unit.rank);
    }
    std::set<std::pair<Rank, u32>> ready;
    for (u32 unit = 0; unit < units.size(); ++unit) {
      for (const u32 earlier : units[unit].earlier) units[earlier].later.push_back(unit);
      units[unit].waits = count_of(units[unit].earlier);
      if (units[unit].waits == 0) ready.emplace(units[unit].rank, unit);
    }
    std::vector<u32> order;
    while (!ready.empty()) {
      const Unit& unit = units[ready.extract(ready.begin()).value().second];
      for (const u32 system : unit.systems.size() > 1 ? sort(unit.systems, false) : unit.systems)
        order.push_back(system);
      for (const u32 later : unit.later) {
        --units[later].waits;
        if (units[later].waits == 0) ready.emplace(units[later].rank, later);
      }
    }
    if (order.size() != systems.size()) report_cycle(units);
    return order;
  }

 private:
  using Rank = std::pair<int, u32>;
  struct Unit {
    std::vector<u32> systems;
    Rank rank;
    std::vector<u32> earlier{}, later{};
    std::vector<u32> must_precede{};  // Those of `earlier` that asked for it themselves, with before().
    u32 waits = 0;
  };

  [[nodiscard]] std::vector<Unit> gather(const std::vector<u32>& systems, bool grouped) const {
    std::vector<Unit> units;
    std::vector<u32> unit_of(schema_.systems.size(), none);
    u32 open_group = 0;
    for (const u32 system : systems) {
      const detail::SystemSpec& spec = *schema_.systems[system].spec;
      if (!grouped || spec.group == 0 || spec.group != open_group) units.push_back({{}, {spec.key, system}});
      open_group = spec.group;
      units.back().systems.push_back(system);
      units.back().rank = std::min(units.back().rank, {spec.key, system});
      unit_of[system] = count_of(units) - 1;
    }
    for (const u32 system : systems) {
      for (const u32 other : predecessors_[system]) {
        if (unit_of[other] == none || (unit_of[other] == unit_of[system] && other != system)) continue;
        Unit& unit = units[unit_of[system]];
        intern(unit.earlier, unit_of[other]);
        const auto& asked = schema_.systems[other].spec->before;
        if (std::ranges::count(asked, schema_.systems[system].name) != 0) intern(unit.must_precede, unit_of[other]);
      }
    }
    return units;
  }

  // The system that says before() is the one that moves, so that it cannot reorder a library's systems.
  static void move_ahead(std::vector<Unit>& units, u32 unit, Rank rank) {
    if (units[unit].rank <= rank) return;
    units[unit].rank = rank;
    for (const u32 earlier : units[unit].earlier) move_ahead(units, earlier, rank);
  }

  [[noreturn]] void report_cycle(const std::vector<Unit>& units) const {
    const auto stuck = [&](u32 unit) { return units[unit].waits != 0; };
    u32 unit = 0;
    while (!stuck(unit)) ++unit;
    std::vector<u32> path;
    while (std::ranges::count(path, unit) == 0) {
      path.push_back(unit);
      unit = *std::ranges::find_if(units[unit].earlier, stuck);
    }
    path.erase(path.begin(), std::ranges::find(path, unit));
    path.push_back(unit);
    std::vector<std::string> names;
    for (auto step = path.rbegin(); step != path.rend(); ++step) {
      std::vector<std::string> members;
      for (const u32 system : units[*step].systems) members.push_back(schema_.systems[system].name);
      names.push_back(fmt::format("{}", fmt::join(members, "+")));
    }
    refuse("these systems must each run before the next, which is a cycle: {}. Remove a before() or after()",
           fmt::join(names, " -> "));
  }

  const Schema& schema_;
  const std::vector<std::vector<u32>>& predecessors_;
};

}  // namespace

Schedule::Schedule(const Schema& schema) : schema_(&schema), predecessors_(schema.systems.size()) {
  check_rate(schema.spec.rate, "the model");
  add_pipelines();
  add_constraints();
  double turns = 0;
  for (Pipeline& pipeline : pipelines_) {
    pipeline.systems = Sorter(schema, predecessors_).sort(pipeline.systems, true);
    for (const u32 system : pipeline.systems) {
      const SystemInfo& info = schema.systems[system];
      turns += rounds_of(system) * static_cast<double>(pipeline.runs_a_tick.rounded_up());
      if (info.spec->setup || open_repeat_of(system) != none || !only_observes(schema, info)) continue;
      observers_.push_back(system);
      if (adds_to_stop(schema, info)) stoppers_.push_back(system);
    }
  }
  if (turns > max_turns) refuse("a tick would run systems {} times; the limit is {}", turns, max_turns);
}

void Schedule::add_pipelines() {
  const auto& declared = schema_->spec.pipelines;
  const double base = schema_->spec.rate;
  pipelines_.push_back({"setup", base});
  if (std::ranges::count(declared, "main", &detail::PipelineSpec::name) == 0) {
    pipelines_.push_back({"main", base});
  }
  for (const auto& each : declared) pipelines_.push_back({each.name, each.rate, runs_a_tick(each, base)});
  check_unique(names_of(pipelines_), "pipeline");

  std::vector<u32> group_pipelines(schema_->spec.repeats.size() + 1, none);
  for (const SystemInfo& system : schema_->systems) {
    const detail::SystemSpec& spec = *system.spec;
    if (spec.setup && (!spec.pipeline.empty() || spec.every != 1)) {
      refuse("setup system '{}' runs once, so it takes neither in() nor every()", system.name);
    }
    const std::string name = spec.pipeline.empty() ? "main" : spec.pipeline;
    const u32 pipeline = spec.setup ? 0 : 1 + index_by_name(std::span(pipelines_).subspan(1), name, "pipeline");
    const u32 others = std::exchange(group_pipelines[spec.group], pipeline);
    if (spec.group != 0 && others != none && others != pipeline) {
      refuse("system '{}' is in another pipeline than the systems that it repeats with", system.name);
    }
    if (!system.is_upkeep) pipelines_[pipeline].systems.push_back(count_of(pipeline_of_));
    pipeline_of_.push_back(pipeline);
  }
}

void Schedule::add_constraints() {
  const auto& systems = schema_->systems;
  const auto order = [&](u32 first, u32 second) {
    if (pipeline_of_[first] > pipeline_of_[second]) {
      refuse("system '{}' cannot run before '{}', because pipeline '{}' comes after '{}'", systems[first].name,
             systems[second].name, pipelines_[pipeline_of_[first]].name, pipelines_[pipeline_of_[second]].name);
    }
    intern(predecessors_[second], first);
  };
  for (u32 system = 0; system < systems.size(); ++system) {
    for (const std::string& name : systems[system].spec->before) order(system, index_by_name(systems, name, "system"));
    for (const std::string& name : systems[system].spec->after) order(index_by_name(systems, name, "system"), system);
  }
}

u32 Schedule::open_repeat_of(u32 system) const {
  const u32 group = schema_->systems[system].spec->group;
  return group == 0 || schema_->untils[group - 1] == none ? none : group - 1;
}

u32 Schedule::rounds_of(u32 system) const {
  const u32 group = schema_->systems[system].spec->group;
  return group == 0 || open_repeat_of(system) != none ? 1 : schema_->spec.repeats[group - 1].rounds;
}

// So that they see the world as the tick leaves it.
void Schedule::put_stoppers_last(Agenda& agenda) const {
  const auto stops = [&](const Turn& turn) { return std::ranges::count(stoppers_, turn.system) != 0; };
  Agenda last;
  std::ranges::copy_if(agenda, std::back_inserter(last), stops);
  std::erase_if(agenda, stops);
  agenda.insert(agenda.end(), last.begin(), last.end());
}

std::vector<Section> Schedule::sections_of(const Agenda& agenda) const {
  std::vector<Section> sections;
  for (const Turn& turn : agenda) {
    const u32 repeat = open_repeat_of(turn.system);
    if (sections.empty() || sections.back().end.repeat != repeat ||
        (repeat != none && sections.back().agenda.back().run != turn.run))
      sections.push_back({{}, {false, repeat}});
    sections.back().agenda.push_back(turn);
  }
  if (sections.empty() || sections.back().end.repeat != none) sections.emplace_back();
  sections.back().end.ends_tick = true;
  return sections;
}

/// Adds the systems that are due in the `count`-th run of their pipeline. All are due in run 0.
void Schedule::add_turns(const std::vector<u32>& systems, u32 run, u64 count, Agenda& agenda) const {
  const auto spec = [&](std::size_t place) -> const auto& { return *schema_->systems[systems[place]].spec; };
  for (std::size_t first = 0, end = 0; first < systems.size(); first = end) {
    const u32 group = spec(first).group;
    while (end < systems.size() && spec(end).group == group) ++end;
    for (u32 round = 0; round < rounds_of(systems[first]); ++round) {
      for (std::size_t place = first; place < end; ++place) {
        if (spec(place).every == 1 || count % spec(place).every == 0) agenda.push_back({systems[place], run, round});
      }
    }
  }
}

void Schedule::fill_agenda(u64 tick, Agenda& agenda) const {
  agenda.clear();
  if (tick == 0) {
    add_turns(pipelines_.front().systems, 0, 0, agenda);
    for (const u32 system : observers_) agenda.push_back({system});
    return;
  }
  for (const Pipeline& pipeline : std::span(pipelines_).subspan(1)) {
    // Counting from the start in integers is what keeps rates from drifting.
    const u64 before = pipeline.runs_a_tick.times(tick - 1);
    const u64 runs = pipeline.runs_a_tick.times(tick) - before;
    for (u32 run = 0; run < runs; ++run) add_turns(pipeline.systems, run, before + run + 1, agenda);
  }
  put_stoppers_last(agenda);
}

bool Schedule::is_steady() const {
  return std::ranges::all_of(pipelines_, [&](const Pipeline& each) { return each.runs_a_tick.denominator == 1; }) &&
         std::ranges::all_of(schema_->spec.systems, [](const detail::SystemSpec& spec) { return spec.every == 1; });
}

Agenda Schedule::full_agenda() const {
  Agenda agenda;
  for (const Pipeline& pipeline : std::span(pipelines_).subspan(1)) {
    const u64 runs = pipeline.runs_a_tick.rounded_up();
    for (u32 run = 0; run < runs; ++run) add_turns(pipeline.systems, run, 0, agenda);
  }
  put_stoppers_last(agenda);
  return agenda;
}

std::vector<bool> Schedule::wait_for_commit(const Agenda& agenda) const {
  std::size_t acting = agenda.size();
  while (acting > 0 && std::ranges::count(observers_, agenda[acting - 1].system) != 0) --acting;
  // A system that also has an earlier turn, as in a repeat, sees the same kind of world in all of them.
  std::set<u32> earlier;
  for (const Turn& turn : std::span(agenda).first(acting)) earlier.insert(turn.system);
  std::vector<bool> waits(agenda.size());
  for (std::size_t turn = acting; turn < agenda.size(); ++turn) {
    const u32 system = agenda[turn].system;
    waits[turn] = !earlier.contains(system) && measures_what_commits_change(*schema_, schema_->systems[system]);
  }
  return waits;
}

Clock Schedule::clock(u64 tick, const Turn& turn) const {
  const Pipeline& pipeline = pipelines_[pipeline_of_[turn.system]];
  const u64 every = schema_->systems[turn.system].spec->every;
  const u64 started = tick == 0 ? 0 : pipeline.runs_a_tick.times(tick - 1) + turn.run + 1 - every;
  return {tick, static_cast<double>(started) / pipeline.rate, static_cast<double>(every) / pipeline.rate, turn.round};
}

}  // namespace lockstep::engine
