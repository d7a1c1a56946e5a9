#include <fmt/format.h>

#include <cfenv>
#include <regex>

#include "cli/one_process.hpp"
#include "engine/schema/registry.hpp"
#include "tests/support/virtual_cluster.hpp"

namespace lockstep::test::protocol_test {
namespace {

using Cluster = VirtualCluster;

/// The ecosystem, with a line of output in each tick.
const std::vector<Definition> models{
    {"noisy", "", [](Model& model) {
       bundled("ecosystem").define(model);
       model.system<[](Output output, Clock clock) { output.line(std::to_string(clock.tick)); }>("announce");
     }}};

record::RunSpec spec() { return {"noisy", {{{"creatures", "150"}}}, {}, 1, 40}; }

/// All that a run leaves behind.
struct Legacy {
  std::string hash, lines;
  std::vector<u64> logs;
  bool operator==(const Legacy&) const = default;
};

Legacy legacy_of(const record::Summary& summary, const std::ostringstream& lines, const fs::path& directory) {
  Legacy legacy{summary.hash.hex(), lines.str(), {}};
  for (const char* log : record::log_names)
    legacy.logs.push_back(directory.empty() ? 0 : engine::hash_text(read_file(directory / log)));
  return legacy;
}

Legacy in_one_process(bool records) {
  const Folder folder;
  std::ostringstream lines;
  const record::Outputs outputs{.directory = records ? folder / "run" : "", .lines = &lines};
  auto schema = std::make_unique<engine::Schema>(models[0], spec().settings);
  engine::Inputs inputs(*schema);
  return legacy_of(cli::run_in_process({spec(), std::move(schema), std::move(inputs)}, {}, outputs, {}), lines,
                   outputs.directory);
}

/// Adds one fault, and what a supervisor would do about it.
void add_fault(Cluster& cluster, Dice& dice, u32& machines) {
  const double at = dice.uniform(0, dice.one_of({0.15, 0.3, 1.0, 12.0}));
  const double length = dice.one_of({0.01, 0.5, 4.0, 25.0});
  const u32 machine = dice.below(machines);
  const u32 other = dice.below(2);
  const std::pair slow{dice.below(2), dice.below(machines)};
  const double lag = dice.one_of({0.0, 0.5, 3.0});
  const u32 kind = dice.below(7);
  const Cluster::Weather storm{dice.one_of({0.0, 0.003, 0.05}), dice.one_of({0.0, 0.2}), dice.one_of({0.0, 0.01}),
                               dice.one_of({0.002, 0.3})};
  const u32 newcomer = kind >= 5 ? machines++ : 0;
  const bool towards_worker = dice.below(2) == 0;
  // A crash matters most while the sink's word from the epoch before is still on its way to someone.
  const u32 laggard = dice.below(machines);
  if (kind == 0) cluster.after(at, [=, &cluster] { cluster.stall(Cluster::sink, laggard, 2); });
  cluster.after(at, [=, &cluster] {
    cluster.stall(towards_worker ? slow.first : slow.second, towards_worker ? slow.second : slow.first, lag);
  });
  cluster.after(at + 0.05, [=, &cluster] {
    if (kind <= 1) {
      cluster.crash(machine, kind == 1);
      cluster.after(length, [=, &cluster] { cluster.start(machine); });
    }
    if (kind == 2) cluster.freeze(machine, length);
    if (kind == 3) cluster.cut(machine, other, length);
    if (kind == 3 && storm.loss == 0) cluster.cut(other, machine, length);
    if (kind == 4) {
      cluster.weather = storm;
      cluster.after(length, [&cluster] { cluster.weather = {}; });
    }
    if (kind == 5 && machine >= Cluster::first_worker) cluster.interrupt(machine);
    if (kind >= 5) cluster.after(kind == 5 ? length : 0, [=, &cluster] { cluster.start(newcomer); });
  });
}

struct Trial {
  std::string problem;
  u64 digest = 0, recoveries = 0;
  Cluster::Counts counts{};
};

Trial try_seed(u64 seed, Cluster::Sabotage sabotage = {}) {
  static const std::array expected{in_one_process(false), in_one_process(true)};
  Dice dice(seed);
  const Folder folder;
  const bool records = dice.below(2) == 0;
  const record::Outputs outputs{.directory = records ? folder / "run" : "", .scratch = folder / "scratch"};
  u32 machines = Cluster::first_worker + 1 + dice.below(4);
  Cluster cluster(models, spec(), outputs, machines - Cluster::first_worker, seed, sabotage);
  cluster.weather.delay = dice.one_of({0.002, 0.02});
  if (seed % 3 == 0) cluster.parcel_bytes = 300;
  for (u32 faults = 1 + dice.below(8); faults > 0; --faults) add_fault(cluster, dice, machines);
  cluster.run(600);
  const auto ending = cluster.ending(Cluster::ventilator);
  if (!ending) return {"it hangs"};
  if (ending->status != 0) return {ending->reason};
  const bool is_right = legacy_of(cluster.summary(), cluster.lines, outputs.directory) == expected.at(records ? 1 : 0);
  return {is_right ? "" : "it ends with another hash, log or output", cluster.digest(), cluster.summary().recoveries,
          cluster.counts};
}

u64 from_environment(const char* name, u64 fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  return text == nullptr ? fallback : std::stoull(text);
}

TEST_CASE("under any seeded schedule of faults, a run ends with the fault-free hash, logs and output") {
  const u64 first = from_environment("LOCKSTEP_FIRST_SEED", 0);
  const u64 count = from_environment("LOCKSTEP_SEEDS", 400);
  u64 recoveries = 0, rebalanced = 0, overflowed = 0;
  for (u64 seed = first; seed < first + count; ++seed) {
    const Trial trial = try_seed(seed);
    CAPTURE(seed);
    INFO(trial.problem);
    CHECK(trial.problem.empty());
    recoveries += trial.recoveries;
    rebalanced += trial.counts.boundary_moves != 0 ? 1 : 0;
    overflowed += trial.counts.overflows != 0 ? 1 : 0;
  }
  CHECK(recoveries >= count / 4);
  CHECK(rebalanced >= count / 20);
  CHECK(overflowed >= count / 10);
}

TEST_CASE("when the disk fills at any point, the run says so, and the same commands finish it") {
  const Legacy expected = in_one_process(true);
  for (u64 seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const Folder folder;
    Cluster cluster(models, spec(), {.directory = folder / "run"}, 2, seed, {});
    cluster.fill_disk(Dice(seed).below(seed < 10 ? 3000 : 30'000));
    cluster.run(600);
    REQUIRE_THAT(cluster.ending(Cluster::ventilator).value().reason, says("No space left on device"));
    cluster.restart_failed();
    cluster.run(600);
    REQUIRE(cluster.ending(Cluster::ventilator).value().reason.empty());
    const Legacy legacy = legacy_of(cluster.summary(), cluster.lines, folder / "run");
    CHECK(legacy.hash == expected.hash);
    CHECK(legacy.logs == expected.logs);
  }
}

TEST_CASE("a change to the messages comes with a new version of the protocol") {
  std::string schema = read_file(LOCKSTEP_SOURCE "/proto/wire.capnp");
  schema = std::regex_replace(schema, std::regex("#[^\n]*|\\s"), "");
  // When this fails, raise protocol_version, and then put both new values here.
  CHECK(fmt::format("{} {:016x}", proto::protocol_version, engine::hash_text(schema)) == "3 ee9a31edf5970778");
}

TEST_CASE("a seed's schedule repeats exactly") {
  for (u64 seed = 0; seed < 10; ++seed) CHECK(try_seed(seed).digest == try_seed(seed).digest);
  CHECK(try_seed(0).digest != try_seed(1).digest);
}

TEST_CASE("without the epoch check, some schedules fail") {
  int failures = 0;
  for (u64 seed = 0; seed < 400 && failures == 0; ++seed)
    failures += try_seed(seed, {.ignores_epochs = true}).problem.empty() ? 0 : 1;
  CHECK(failures > 0);
}

TEST_CASE("a barrier that is released early gives another hash") {
  for (const bool early : {false, true}) {
    const Folder folder;
    Cluster cluster(models, spec(), {.scratch = folder / "scratch"}, 2, 1, {.releases_early = early});
    cluster.run(60);
    REQUIRE(cluster.ending(Cluster::ventilator).value().status == 0);
    CHECK((cluster.summary().hash.hex() != in_one_process(false).hash) == early);
  }
}

TEST_CASE("workers that join and leave cause no rollback, and with none left the run waits") {
  const Folder folder;
  Cluster cluster(models, spec(), {.scratch = folder / "scratch"}, 2, 1, {});
  cluster.weather.delay = 0.1;
  cluster.after(2, [&] { cluster.start(4); });
  cluster.after(5, [&] {
    for (const u32 worker : {2, 3, 4}) cluster.interrupt(worker);
  });
  cluster.run(100);
  REQUIRE(!cluster.ending(Cluster::ventilator));
  CHECK(cluster.summary().workers == 3);
  for (const u32 worker : {2, 3, 4}) CHECK(cluster.ending(worker).value().status == 0);
  cluster.start(5);
  cluster.run(100);
  CHECK(cluster.summary().recoveries == 0);
  CHECK(!fs::exists(folder / "scratch/checkpoints"));
  CHECK(cluster.summary().hash.hex() == in_one_process(false).hash);
}

TEST_CASE("when all roles are signalled together, in any order, the run is saved") {
  std::array<u32, 4> order{0, 1, 2, 3};
  do {
    const Folder folder;
    Cluster cluster(models, spec(), {.directory = folder / "run"}, 2, 1, {});
    cluster.weather.delay = 0.1;
    for (u32 place = 0; place < order.size(); ++place)
      cluster.after(2 + 0.02 * place, [&, place] { cluster.interrupt(order.at(place)); });
    cluster.run(100);
    REQUIRE(cluster.ending(Cluster::ventilator).value().status == 0);
    CHECK(cluster.summary().interrupted);
    CHECK(record::list_checkpoints(folder / "run").front() == cluster.summary().tick);
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("a stop during a rollback reports the tick that was saved") {
  int stops = 0;
  for (int tenths = 5; tenths < 25; ++tenths) {
    const Folder folder;
    Cluster cluster(models, spec(), {.directory = folder / "run"}, 2, 1, {});
    cluster.weather.delay = 0.1;
    cluster.after(4, [&] { cluster.crash(2, false); });
    cluster.after(4 + 0.1 * tenths, [&] { cluster.interrupt(Cluster::ventilator); });
    cluster.run(100);
    if (cluster.ending(Cluster::ventilator).value().status != 0) continue;  // It was between two epochs.
    const record::Seal saved =
        record::latest_checkpoint(folder / "run", record::Manifest::read(folder / "run")).value();
    CHECK(cluster.summary().tick == saved.tick);
    CHECK(cluster.summary().hash == saved.hash);
    ++stops;
  }
  CHECK(stops >= 5);
}

TEST_CASE("a worker of another protocol version, or one that computes differently, is refused with the reason") {
  const Folder folder;
  Cluster cluster(models, spec(), {.scratch = folder / "scratch"}, 2, 1, {});
  cluster.tamper = [](u32 from, std::vector<std::byte>& frame) {
    if (from == 2) frame = encode(proto::decode(frame).first, proto::Hello{proto::protocol_version + 1, true, "elder"});
  };
  cluster.around_step = [](u32 machine, const std::function<void()>& step) {
    std::fesetround(machine == 3 ? FE_UPWARD : FE_TONEAREST);
    step();
    std::fesetround(FE_TONEAREST);
  };
  cluster.run(10);
  CHECK_THAT(cluster.ending(2).value().reason,
             says(fmt::format("elder speaks protocol version {} and the ", proto::protocol_version + 1)) &&
                 says(fmt::format("speaks version {}", proto::protocol_version)));
  CHECK_THAT(cluster.ending(3).value().reason, says("this machine computes differently: here \"rounding of division"));
  for (const u32 worker : {4, 5}) cluster.start(worker);
  cluster.run(10);
  CHECK(cluster.summary().hash.hex() == in_one_process(false).hash);
}

}  // namespace
}  // namespace lockstep::test::protocol_test
