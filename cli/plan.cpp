#include "view/plan.hpp"

#include <map>

#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "engine/base/errors.hpp"

namespace lockstep::cli {
namespace {

using engine::none;
using record::Json;
using Names = std::vector<std::string>;

std::string text(const Json& json) { return json.get<std::string>(); }
std::string joined(const Json& list, const char* between = ", ") {
  return fmt::to_string(fmt::join(list.get<Names>(), between));
}

void print_phases(const Json& plan) {
  fmt::print("{}: {} phases and {} network barriers a tick, at {} ticks a second\n", text(plan["model"]),
             plan["phases"].size(), plan["barriers"].size(), plan["rate"].get<double>());
  if (plan.contains("cell_size")) fmt::print("the space has cells of size {}\n", plan["cell_size"].get<double>());
  if (!plan["setup"].empty()) fmt::print("\nsetup: {}\n", joined(plan["setup"]));
  std::multimap<u32, const Json*> by_phase;
  for (const Json& system : plan["systems"]) by_phase.emplace(system["phase"], &system);
  std::string pipeline;
  u32 shown = none;
  for (const auto& [phase, entry] : by_phase) {
    const Json& system = *entry;
    for (const Json& known : plan["pipelines"]) {
      if (known["name"] != system["pipeline"] || known["name"] == pipeline) continue;
      pipeline = text(known["name"]);
      fmt::print("\npipeline {}, {} times a second\n", pipeline, known["rate"].get<double>());
    }
    if (shown != phase) fmt::print("  phase {}\n", phase);
    shown = phase;
    fmt::print("    {} {}{}\n", text(system["name"]),
               system["tables"].empty() ? "once" : "over " + joined(system["tables"]),
               system["notes"].empty() ? "" : " (" + joined(system["notes"], "; ") + ")");
    for (const Json& edge : plan["edges"]) {
      if (edge["to"] == system["name"])
        fmt::print("      after {}: {}\n", text(edge["from"]), joined(edge["reasons"], "; "));
    }
  }
  if (!plan["barriers"].empty()) fmt::print("\n");
  u32 number = 0;
  for (const Json& barrier : plan["barriers"]) {
    fmt::print("barrier {}{}\n  carries {}\n", ++number,
               barrier["after"].empty() ? "" : ", after " + joined(barrier["after"]), joined(barrier["carries"]));
  }
}

void print_loops(const Json& plan) {
  fmt::print("\nloops, with {}\n", text(plan["simd"]));
  for (const Json& loop : plan["loops"]) {
    const std::string remark = text(loop["remark"]), fold = text(loop["fold"]);
    fmt::print("  {}{}{}: {}{}\n", text(loop["system"]),
               loop["functions"] == 1 ? "" : fmt::format(", function {}", loop["function"].get<int>()),
               fold.empty() ? "" : ", fold over " + fold, loop["vector"] ? "vector" : "scalar",
               remark.empty() ? "" : " (" + remark + ")");
  }
}

void print_dot(const Json& plan) {
  fmt::print("digraph \"{}\" {{\n  node [shape=box];\n", text(plan["model"]));
  for (std::size_t phase = 0; phase < plan["phases"].size(); ++phase) {
    fmt::print("  subgraph cluster_{0} {{ label=\"phase {0}\"; \"{1}\"; }}\n", phase,
               joined(plan["phases"][phase], "\"; \""));
  }
  for (const Json& edge : plan["edges"]) {
    fmt::print("  \"{}\" -> \"{}\" [label=\"{}\"];\n", text(edge["from"]), text(edge["to"]),
               joined(edge["reasons"], "\\n"));
  }
  u32 number = 0;
  for (const Json& barrier : plan["barriers"]) {
    fmt::print("  \"barrier {0}\" [shape=octagon, label=\"barrier {0}\\n{1}\"];\n", ++number,
               joined(barrier["carries"], "\\n"));
    if (!barrier["after"].empty())
      fmt::print("  \"{}\" -> \"barrier {}\" [style=dashed];\n", text(barrier["after"].back()), number);
  }
  fmt::print("}}\n");
}

}  // namespace

int plan_command(const Arguments& arguments) {
  const auto schema = build_schema(arguments.model);
  const engine::BarrierPolicy barrier_policy =
      arguments.run.strict ? engine::BarrierPolicy::strict : engine::BarrierPolicy::fused;
  Json plan = view::describe_plan(*schema, barrier_policy, std::max(arguments.machine.workers.value_or(2), 1U));
  const engine::Simd simd = engine::parse_simd(arguments.machine.simd);
  plan["simd"] = engine::name_of(simd);
  plan["loops"] = view::describe_loops(*schema, simd);
  if (arguments.output.format == "json") fmt::print("{}\n", plan.dump(2));
  if (arguments.output.format == "dot") print_dot(plan);
  if (arguments.output.format != "text") return 0;
  print_phases(plan);
  print_loops(plan);
  return 0;
}

}  // namespace lockstep::cli
