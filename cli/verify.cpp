#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>
#include <set>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/findings.hpp"
#include "cli/one_process.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/static_watch.hpp"

namespace lockstep::cli {
namespace {

using engine::BarrierPolicy;
using engine::Simd;

struct Layout {
  std::string name;
  engine::Options options;
  u32 slices = 1;
  bool is_cluster = false;
};

std::vector<Layout> layouts_for(const Arguments& arguments) {
  std::vector<Layout> layouts{
      {"1 thread, scalar, strict, checked", {.barrier_policy = BarrierPolicy::strict, .checked = true}}};
  const std::vector<Simd> sets = engine::available_simd();
  for (const Simd simd : std::span(sets).subspan(1))
    layouts.push_back({fmt::format("1 thread, {}", engine::name_of(simd)), {.simd = simd}});
  const Simd best = sets.back();
  for (const u32 threads : std::set{2U, 5U, arguments.machine.threads.value_or(2)}) {
    layouts.push_back({fmt::format("{} threads", threads),
                       {.threads = threads, .simd = best, .chunk_rows = threads == 5 ? 200U : 0U}});
  }
  layouts.push_back({"7 slices at random boundaries", {.simd = best}, 7});
  for (const u32 workers :
       arguments.machine.workers == 0U ? std::set<u32>{} : std::set{2U, 3U, arguments.machine.workers.value_or(2)}) {
    layouts.push_back({fmt::format("{} workers", workers), {.simd = best}, workers, true});
  }
  return layouts;
}

engine::Partition partition_for(const Job& job, const Layout& layout) {
  if (layout.is_cluster) return job.inputs.partition(*job.schema, layout.slices);
  return random_partition(*job.schema, job.inputs.origin(*job.schema), layout.slices, job.spec.seed);
}

record::Summary run_under(const Job& job, const Layout& layout) {
  const record::RunOptions run_options{.keeps_hashes = true};
  if (!layout.is_cluster) {
    const engine::Partition partition = partition_for(job, layout);
    return run_in_process(job, layout.options, {}, run_options, &partition);
  }
  Arguments arguments;
  arguments.machine.workers = layout.slices;
  arguments.machine.threads = 1;
  arguments.output.is_silent = true;
  return run_on_local_cluster(job, arguments, run_options);
}

/// Runs two layouts again side by side, with a hash after every system.
std::optional<std::string> investigate(const Job& job, const Layout& reference, const Layout& other) {
  const auto start = [&](const Layout& layout) {
    engine::Options options = layout.options;
    options.seed = job.spec.seed;
    options.barrier_policy = BarrierPolicy::stepwise;
    options.checked = false;
    auto simulation = std::make_unique<engine::Simulation>(*job.schema, options, partition_for(job, layout));
    simulation->start(job.inputs);
    return simulation;
  };
  const auto first = start(reference);
  const auto second = start(other);
  while (first->next_tick() <= job.spec.ticks && !first->has_stopped()) {
    if (const auto divergence = find_divergence(*first, *second))
      return describe(*divergence, "the first layout", "this one");
  }
  return std::nullopt;
}

/// Returns what differs first, if anything does. `first` gets what the first layout gave.
std::string try_layouts(const Job& job, const std::vector<Layout>& layouts, record::Summary& first, std::FILE* report) {
  for (const Layout& layout : layouts) {
    record::Summary summary;
    try {
      summary = run_under(job, layout);
    } catch (const engine::UndeclaredWrite& error) {
      return error.what();
    }
    if (first.hashes.empty()) first = summary;
    const std::vector<engine::Hash>& hashes = summary.hashes;
    const std::vector<engine::Hash>& expected = first.hashes;
    fmt::print(report, "{:<36} {}  {}\n", layout.name, hashes.back().hex(), hashes == expected ? "ok" : "DIFFERS");
    static_cast<void>(std::fflush(report));
    if (hashes == expected) continue;
    return investigate(job, layouts.front(), layout)
        .value_or(fmt::format("tick {}\n  it does not happen within one process, so look for what differs between "
                              "processes, such as addresses or the environment",
                              std::ranges::mismatch(hashes, expected).in1 - hashes.begin()));
  }
  return "";
}

}  // namespace

int verify_command(const Arguments& arguments) {
  const Job job = prepare_job(arguments, true);
  const std::vector<Layout> layouts = layouts_for(arguments);
  std::FILE* const report = arguments.output.json ? stderr : stdout;
  record::Summary first;
  const std::string finding = try_layouts(job, layouts, first, report);
  for (const std::string& remark : first.remarks) fmt::print(report, "note: {}\n", remark);
  if (!finding.empty()) fmt::print(report, "first difference: {}\n", finding);
  if (finding.empty())
    fmt::print(report, "all {} layouts agree at every tick from 0 to {}\n", layouts.size(), first.tick);
  if (arguments.output.json) {
    const nlohmann::ordered_json json{{"model", job.spec.model},
                                      {"seed", job.spec.seed},
                                      {"ticks", job.spec.ticks},
                                      {"hash", first.hashes.empty() ? "" : first.hashes.back().hex()},
                                      {"layouts", engine::names_of(layouts)},
                                      {"agree", finding.empty()},
                                      {"difference", finding},
                                      {"notes", first.remarks}};
    fmt::print("{}\n", json.dump());
  }
  return finding.empty() ? 0 : 1;
}

}  // namespace lockstep::cli
