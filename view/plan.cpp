#include "view/plan.hpp"

#include <map>

#include "engine/base/errors.hpp"
#include "engine/call/vector_report.hpp"

namespace lockstep::view {
namespace {

using engine::none;
using Names = std::vector<std::string>;

/// The plan of a tick in which every system is due, once the world is under way.
class PlanView {
 public:
  PlanView(const engine::Schema& schema, engine::BarrierPolicy barrier_policy, u32 slices)
      : schema_(schema), schedule_(schema), slices_(slices), program_(steady_program(barrier_policy)) {}

  [[nodiscard]] Json describe() const {
    Json json{{"model", schema_.name},    {"rate", schema_.spec.rate},  {"workers", slices_},
              {"setup", Json::array()},   {"pipelines", Json::array()}, {"phases", Json::array()},
              {"systems", Json::array()}, {"edges", edges()},           {"barriers", Json::array()}};
    if (!schema_.spaces.empty()) json["cell_size"] = schema_.spaces.front().cell_size;
    for (const auto& pipeline : schedule_.pipelines()) {
      Names systems;
      for (const u32 system : pipeline.systems) systems.push_back(schema_.systems[system].name);
      if (&pipeline == &schedule_.pipelines().front()) {
        json["setup"] = systems;
      } else if (!systems.empty()) {
        json["pipelines"].push_back({{"name", pipeline.name}, {"rate", pipeline.rate}, {"systems", systems}});
      }
    }
    u32 previous = none;
    for (const engine::Step& step : program_.plan.steps) {
      if (step.turn == none || step.turn == previous) continue;
      previous = step.turn;
      json["phases"][step.phase].push_back(label(step.turn));
      json["systems"].push_back(system_of(step));
    }
    for (const engine::Stage& stage : program_.stages) {
      Names systems;
      for (const u32 step : stage.steps) engine::intern(systems, label(program_.plan.steps[step].turn));
      if (stage.barrier) json["barriers"].push_back({{"after", systems}, {"carries", cargo(*stage.barrier)}});
    }
    return json;
  }

 private:
  [[nodiscard]] engine::Program steady_program(engine::BarrierPolicy barrier_policy) const {
    engine::KnownState known(schema_);
    for (auto& table : known.tables) table.settled = true;
    std::ranges::fill(known.channels, engine::KnownState::Channel{});
    const auto compile = [&] {
      return engine::Program(schema_, schedule_, schedule_.full_agenda(), known, barrier_policy, slices_);
    };
    for (int tick = 0; tick < 3; ++tick) known = compile().after;
    return compile();
  }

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
    if (system.spec->commits) notes.emplace_back("then commits");
    if (system.spec->sequential && !tables.empty()) {
      notes.push_back(
          fmt::format("sequential: one thread works while all others wait, and each table costs {} barrier{}", slices_,
                      slices_ == 1 ? "" : "s"));
    }
    return {{"name", label(step.turn)},
            {"pipeline", schedule_.pipelines()[schedule_.pipeline_of(index)].name},
            {"phase", step.phase},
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
  engine::Schedule schedule_;
  u32 slices_;
  engine::Program program_;
};

}  // namespace

Json describe_plan(const engine::Schema& schema, engine::BarrierPolicy barrier_policy, u32 slices) {
  return PlanView(schema, barrier_policy, slices).describe();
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
