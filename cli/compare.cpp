#include "cli/commands.hpp"
#include "cli/findings.hpp"
#include "cli/job.hpp"
#include "engine/base/errors.hpp"
#include "engine/schema/registry.hpp"
#include "record/stored_run.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
using engine::Hash;

/// Trying every bit of a table takes a few seconds for each million rows.
constexpr u32 most_rows_to_try_bits = 10'000'000;

/// One of the two runs, of which there may be no more than its hashes.
struct Side {
  Side(const std::string& path, const engine::Options& options)
      : name(path), hashes(fs::is_directory(path) ? fs::path(path) / "hashes" : fs::path(path)) {
    if (fs::exists(fs::path(path) / "manifest.json")) run.emplace(path, engine::registered_models(), options);
  }

  std::string name;
  record::LogReader hashes;
  std::optional<record::StoredRun> run;
  std::optional<Hash> hash;  // At the tick where the runs part.
  std::optional<bool> reproduces;
};

record::Facts facts_of(const record::Manifest& manifest) {
  record::Facts facts{{"model", manifest.model},
                      {"model version", fmt::to_string(manifest.model_version)},
                      {"seed", fmt::to_string(manifest.seed)},
                      {"cell size", fmt::to_string(manifest.cell_size)}};
  if (!manifest.code.empty()) facts["code"] = manifest.code.back();
  for (const auto& [name, value] : manifest.parameters) facts["parameter " + name] = value;
  for (const auto& [name, value] : manifest.inputs) facts["input " + name] = value;
  for (const auto& [name, value] : manifest.build) facts["build " + name] = value;
  return facts;
}

void print_differing_facts(const record::Manifest& first, const record::Manifest& second) {
  std::map<std::string, std::array<std::string, 2>> both;
  for (const auto& [name, value] : facts_of(first)) both[name] = {value, "none"};
  for (const auto& [name, value] : facts_of(second))
    both.try_emplace(name, std::array<std::string, 2>{"none", ""}).first->second[1] = value;
  std::erase_if(both, [](const auto& fact) { return fact.second[0] == fact.second[1]; });
  if (both.empty()) fmt::print("the model, seed, parameters, inputs and build are the same\n");
  for (const auto& [name, values] : both) fmt::print("{} differs: {} against {}\n", name, values[0], values[1]);
}

class Inquiry {
 public:
  Inquiry(std::array<Side, 2>& sides, u64 tick, engine::Options options)
      : sides_(sides), tick_(tick), options_(options) {
    options_.barrier_policy = engine::BarrierPolicy::stepwise;
  }

  void run() {
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      if (!try_rerun(side)) continue;
      fmt::print("computed again here, tick {} {} {}\n", tick_,
                 *sides_[side].reproduces ? "agrees with" : "does NOT agree with", sides_[side].name);
    }
    if (sides_[0].reproduces == true && sides_[1].reproduces == true && same_shape() && race()) return;
    if (!flipped_bit()) compare_checkpoints();
  }

 private:
  [[nodiscard]] bool same_shape() const {
    const auto tables = [](const Side& side) {
      std::vector<std::string> lines = side.run->manifest().state;
      std::erase_if(lines, [](const std::string& line) { return !line.starts_with("table "); });
      return lines;
    };
    return sides_[0].run && sides_[1].run && tables(sides_[0]) == tables(sides_[1]);
  }

  /// The run just before the tick, or where its start was loaded from files, just after tick 0.
  [[nodiscard]] std::unique_ptr<record::Rerun> before_tick(const Side& side) const {
    const record::Manifest& manifest = side.run.value().manifest();
    const auto from = tick_ > 0                 ? std::optional(tick_ - 1)
                      : manifest.inputs.empty() ? std::nullopt
                                                : std::optional<u64>(0);
    auto rerun = std::make_unique<record::Rerun>(side.run->directory(), manifest,
                                                 rebuild(manifest, engine::registered_models()), options_, from);
    if (tick_ > 0) rerun->run_through(tick_ - 1);
    return rerun;
  }

  bool try_rerun(std::size_t index) {
    Side& side = sides_[index];
    if (!side.run) return false;
    try {
      std::unique_ptr<record::Rerun> rerun = before_tick(side);
      if (rerun->simulation().next_tick() != tick_) return false;
      side.reproduces = rerun->simulation().step().hash == side.hash;
      if (*side.reproduces) sound_ = {index, std::move(rerun)};
      return true;
    } catch (const std::runtime_error& error) {
      fmt::print("{} cannot be computed again here: {}\n", side.name, error.what());
      return false;
    }
  }

  bool race() {
    sound_.second.reset();
    const auto divergence = find_divergence(before_tick(sides_[0])->simulation(), before_tick(sides_[1])->simulation());
    if (divergence) fmt::print("they part at {}\n", describe(*divergence, sides_[0].name, sides_[1].name));
    return divergence.has_value();
  }

  [[nodiscard]] bool flipped_bit() const {
    const auto& [index, rerun] = sound_;
    for (u32 table = 0; rerun && table < rerun->schema().tables.size(); ++table) {
      engine::Rows rows = rerun->simulation().gather(table);
      if (rows.size() > most_rows_to_try_bits) continue;
      const auto difference = find_flipped_bit(rerun->schema().tables[table], std::move(rows),
                                               sides_[index].hash.value(), sides_[1 - index].hash.value());
      if (!difference) continue;
      fmt::print("one flipped bit explains it\n  {}\n",
                 describe(*difference, sides_[index].name, sides_[1 - index].name));
      return true;
    }
    return false;
  }

  /// Looks at the earliest stored world from that tick on, which a run that cannot be computed again must supply.
  void compare_checkpoints() const {
    if (!same_shape()) return;
    std::set<u64> ticks;
    for (const Side& side : sides_) {
      for (const u64 tick : record::list_checkpoints(side.run.value().directory())) ticks.insert(tick);
    }
    for (auto tick = ticks.lower_bound(tick_); tick != ticks.end(); ++tick) {
      const auto has_it = [&](const Side& side) {
        const record::StoredRun& run = side.run.value();
        return fs::exists(record::checkpoint_path(run.directory(), *tick)) ||
               (side.reproduces == true && run.resolve(std::nullopt) >= *tick);
      };
      if (std::ranges::all_of(sides_, has_it)) return compare_tables(*tick);
    }
  }

  void compare_tables(u64 tick) const {
    const auto& tables = sides_[0].run.value().manifest().tables;
    std::vector<u32> all(tables.size());
    std::iota(all.begin(), all.end(), 0);
    const auto first = sides_[0].run.value().tables(tick, all);
    const auto second = sides_[1].run.value().tables(tick, all);
    fmt::print("in the stored worlds of tick {}\n", tick);
    for (const u32 table : all) {
      const auto difference = diff_tables(tables[table], first[table], second[table]);
      fmt::print("  {}\n", difference ? describe(*difference, sides_[0].name, sides_[1].name)
                                      : "table " + tables[table].name + " is the same");
    }
  }

  std::array<Side, 2>& sides_;
  u64 tick_;
  engine::Options options_;
  std::pair<std::size_t, std::unique_ptr<record::Rerun>>
      sound_;  // A side that this executable agrees with, after the tick.
};

}  // namespace

int compare_command(const Arguments& arguments) {
  const engine::Options options = machine_options(arguments.machine);
  std::array sides{Side(arguments.path, options), Side(arguments.other, options)};
  auto& [first, second] = sides;
  u64 tick = 0;
  for (;; ++tick) {
    for (Side& side : sides) side.hash = side.hashes.next_hash();
    if (!first.hash || !second.hash || first.hash != second.hash) break;
  }
  const bool differ = first.hash && second.hash;
  if (differ) {
    fmt::print("the runs first differ at tick {}\n  {}  {}\n  {}  {}\n", tick, first.hash->hex(), first.name,
               second.hash->hex(), second.name);
  } else if (tick == 0) {
    engine::refuse("{} has no hashes to compare", first.hash ? second.name : first.name);
  } else {
    fmt::print("the runs agree at every tick from 0 to {}\n", tick - 1);
    if (first.hash || second.hash) fmt::print("only {} goes on from there\n", first.hash ? first.name : second.name);
  }
  if (first.run && second.run) print_differing_facts(first.run->manifest(), second.run->manifest());
  if (differ) Inquiry(sides, tick, options).run();
  return differ ? 1 : 0;
}

}  // namespace lockstep::cli
