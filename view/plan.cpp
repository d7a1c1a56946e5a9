#include "view/plan.hpp"

#include <map>

#include "engine/base/errors.hpp"
#include "engine/call/vector_report.hpp"

namespace lockstep::view {
namespace {

using engine::none;
using Names = std::vector<std::string>;

/// The programs of a tick in which every system is due, once the world is under way.
std::vector<engine::Program> steady_programs(const engine::Schema& schema, const engine::Schedule& schedule,
                                             engine::BarrierPolicy barrier_policy, u32 slices) {
  engine::KnownState known(schema);
  for (auto& table : known.tables) table.settled = true;
  std::ranges::fill(known.channels, engine::KnownState::Channel{});
  std::vector<engine::Program> programs;
  for (int tick = 0; tick < 4; ++tick) {
    programs.clear();
    for (const engine::Section& section : schedule.sections_of(schedule.full_agenda()))
      known = programs.emplace_back(schema, schedule, section, known, barrier_policy, slices).after;
  }
  return programs;
}

Json describe_schedule(const engine::Schema& schema, const engine::Schedule& schedule, u32 slices) {
  Json json{{"model", schema.name},     {"rate", schema.spec.rate},   {"workers", slices},
            {"setup", Json::array()},   {"pipelines", Json::array()}, {"phases", Json::array()},
            {"systems", Json::array()}, {"edges", Json::array()},     {"barriers", Json::array()}};
  if (!schema.spaces.empty()) json["cell_size"] = schema.spaces.front().cell_size;
  for (const auto& pipeline : schedule.pipelines()) {
    Names systems;
    for (const u32 system : pipeline.systems) systems.push_back(schema.systems[system].name);
    if (&pipeline == &schedule.pipelines().front()) {
      json["setup"] = systems;
    } else if (!systems.empty()) {
      json["pipelines"].push_back({{"name", pipeline.name}, {"rate", pipeline.rate}, {"systems", systems}});
    }
  }
  return json;
}

/// Adds one section of a tick to its plan.
class PlanView {
 public:
  PlanView(const engine::Schema& schema, const engine::Schedule& schedule, const engine::Program& program, u32 slices,
           u32 first_phase)
      : schema_(schema), schedule_(schedule), slices_(slices), first_phase_(first_phase), program_(program) {}

  void add_to(Json& json) const {
    for (const Json& edge : edges()) json["edges"].push_back(edge);
    u32 previous = none;
    for (const engine::Step& step : program_.plan.steps) {
      if (step.turn == none || step.turn == previous) continue;
      previous = step.turn;
      json["phases"][first_phase_ + step.phase].push_back(label(step.turn));
      json["systems"].push_back(system_of(step));
    }
    for (const engine::Stage& stage : program_.stages) {
      Names systems;
      for (const u32 step : stage.steps) {
        if (const u32 turn = program_.plan.steps[step].turn; turn != none) engine::intern(systems, label(turn));
      }
      if (stage.barrier) json["barriers"].push_back({{"after", systems}, {"carries", cargo(*stage.barrier)}});
      for (const engine::CollectiveOp op : stage.collectives)
        json["barriers"].push_back({{"after", systems}, {"carries", Names{cargo(op)}}});
    }
  }

 private:
  /// A system that runs more than once in a tick is numbered.
  [[nodiscard]] std::string label(u32 turn) const {
    const auto& agenda = program_.agenda;
    const u32 system = agenda[turn].system;
    const std::string& name = schema_.systems[system].name;
    if (std::ranges::count(agenda, system, &engine::Turn::system) == 1) return name;
    return fmt::format("{}#{}", name,
                       std::ranges::count(std::span(agenda).first(turn + 1), system, &engine::Turn::system));
  }

  [[nodiscard]] Json system_of(const engine::Step& step) const {
    const u32 index = program_.agenda[step.turn].system;
    const engine::SystemInfo& system = schema_.systems[index];
    Names tables;
    for (const u32 function : system.functions) {
      for (const engine::FunctionInstance& instance : schema_.functions[function].instances) {
        if (const u32 table = instance.table; table != none) engine::intern(tables, schema_.tables[table].name);
      }
    }
    Names notes;
    if (system.spec->every != 1) notes.push_back(fmt::format("every {} runs", system.spec->every));
    if (system.spec->radius) notes.push_back(fmt::format("within {}", *system.spec->radius));
    if (system.spec->nearest != 0) notes.push_back(fmt::format("the {} nearest", system.spec->nearest));
    if (system.spec->nearest != 0 && !system.spec->radius)
      notes.emplace_back("with no within(), every worker copies all that it searches");
    if (const u32 repeat = program_.end.repeat; repeat != none)
      notes.push_back(fmt::format("repeats until {} is 0", schema_.reductions[schema_.untils[repeat]].name));
    if (system.spec->commits) notes.emplace_back("then commits");
    if (system.spec->sequential && !tables.empty()) {
      notes.push_back(
          fmt::format("sequential: one thread works while all others wait, and each table costs {} barrier{}", slices_,
                      slices_ == 1 ? "" : "s"));
    }
    return {{"name", label(step.turn)},
            {"pipeline", schedule_.pipelines()[schedule_.pipeline_of(index)].name},
            {"phase", first_phase_ + step.phase},
            {"tables", tables},
            {"notes", notes}};
  }

  [[nodiscard]] Json edges() const {
    const auto& steps = program_.plan.steps;
    std::vector<std::vector<u32>> earlier(program_.agenda.size());
    std::map<std::pair<u32, u32>, Names> reasons;
    const std::function<void(u32, u32, const std::string&)> add = [&](u32 from, u32 to, const std::string& reason) {
      if (steps[from].turn == none) {
        for (const engine::Hazard& hazard : steps[from].hazards) add(hazard.earlier, to, "the order of pipelines");
      } else if (steps[from].turn != to) {
        engine::intern(earlier[to], steps[from].turn);
        engine::intern(reasons[{steps[from].turn, to}], reason);
      }
    };
    for (const engine::Step& step : steps) {
      for (const engine::Hazard& hazard : step.hazards) {
        if (step.turn != none) add(hazard.earlier, step.turn, explain(schema_, hazard));
      }
    }
    engine::prune_implied(earlier);
    Json json = Json::array();
    for (u32 to = 0; to < earlier.size(); ++to) {
      for (const u32 from : earlier[to])
        json.push_back({{"from", label(from)}, {"to", label(to)}, {"reasons", reasons[{from, to}]}});
    }
    return json;
  }

  /// Such a barrier stands for several.
  [[nodiscard]] std::string cargo(engine::CollectiveOp op) const {
    using Kind = engine::CollectiveOp::Kind;
    if (op.kind == Kind::fetch)
      return "rows that are read from other slices, in two to four barriers for each link of a chain";
    if (op.kind == Kind::view) return "what it takes to read " + schema_.tables[schema_.views[op.subject].table].name;
    const std::string& subject = schema_.terms[op.subject].argument->subject.name;
    return op.kind == Kind::add ? "additions to " + subject : "the choice of " + subject + ", in about five barriers";
  }

  [[nodiscard]] Names cargo(const engine::Barrier& barrier) const {
    Names items;
    for (const u32 table : barrier.migrants) items.push_back("migrants of " + schema_.tables[table].name);
    for (const u32 table : barrier.halos) items.push_back("halo of " + schema_.tables[table].name);
    for (const u32 channel : barrier.mail) items.push_back("mail " + schema_.channels[channel].name);
    for (const u32 channel : barrier.broadcasts) items.push_back(schema_.channels[channel].name + " to every slice");
    for (const u32 birth_buffer : barrier.births)
      engine::intern(items, "count of new " + schema_.tables[program_.birth_buffers[birth_buffer].table].name);
    for (const u32 step : barrier.closes)
      items.push_back("reduction " + schema_.reductions[program_.plan.steps[step].subject].name);
    if (barrier.relay != none) items.push_back(fmt::format("the turn of slice {}, and globals", barrier.relay + 1));
    if (barrier.step_hash != none)
      items.push_back(fmt::format("the hash after phase {}", program_.plan.steps[barrier.step_hash].phase));
    return items;
  }

  const engine::Schema& schema_;
  const engine::Schedule& schedule_;
  u32 slices_, first_phase_;
  const engine::Program& program_;
};

}  // namespace

Json describe_plan(const engine::Schema& schema, engine::BarrierPolicy barrier_policy, u32 slices) {
  const engine::Schedule schedule(schema);
  Json json = describe_schedule(schema, schedule, slices);
  for (const engine::Program& program : steady_programs(schema, schedule, barrier_policy, slices))
    PlanView(schema, schedule, program, slices, engine::count_of(json["phases"])).add_to(json);
  return json;
}

Json describe_loops(const engine::Schema& schema, engine::Simd simd) {
  Json loops = Json::array();
  for (const engine::SystemInfo& system : schema.systems) {
    for (std::size_t place = 0; place < system.functions.size(); ++place) {
      for (const auto& [loop, is_vector, remark] :
           report_vector_code(schema, schema.functions[system.functions[place]], simd)) {
        loops.push_back({{"system", system.name},
                         {"function", place + 1},
                         {"functions", system.functions.size()},
                         {"fold", loop},
                         {"vector", is_vector},
                         {"remark", remark}});
      }
    }
  }
  return loops;
}

}  // namespace lockstep::view
