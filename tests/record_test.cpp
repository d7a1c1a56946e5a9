#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "record/replay.hpp"
#include "record/stored_run.hpp"
#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::record_test {
namespace {

std::string run_small(const std::string& model) {
  std::string command = "run " + model;
  for (const auto& [name, value] : small(model)) command += fmt::format(" --set {}={}", name, value);
  return command;
}

/// A digest of each log's bytes.
std::vector<u64> logs_of(const std::string& run) {
  std::vector<u64> digests;
  for (const char* log : record::log_names) digests.push_back(engine::hash_text(read_file(fs::path(run) / log)));
  return digests;
}

void flip_bit(const fs::path& path, std::size_t bit) {
  std::string bytes = read_file(path);
  bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
  std::ofstream(path, std::ios::binary) << bytes;
}

TEST_CASE("stopping and resuming on other worker counts gives the unbroken run's logs, byte for byte") {
  const std::string model = GENERATE(from_range(bundled_names));
  INFO(model);
  const Folder folder;
  const Outcome whole = succeed(run_small(model) + " --json --ticks 30 --out " + folder / "whole");
  succeed(run_small(model) + " --ticks 7 --workers 3 --out " + folder / "broken");
  succeed("resume --ticks 19 " + folder / "broken");
  CHECK(succeed("resume --json --ticks 30 --workers 2 " + folder / "broken").json("hash") == whole.json("hash"));
  CHECK(logs_of(folder / "broken") == logs_of(folder / "whole"));
  CHECK_THAT(succeed("replay --tick 13 " + folder / "broken").out, says("the simulated world matches"));
  CHECK_THAT(succeed("compare " + folder / "whole " + folder / "broken").out, says("agree at every tick from 0 to 30"));
}

TEST_CASE("the log rebuilds the living and the hungry at every tick of a long run") {
  const Folder folder;
  constexpr u64 ticks = 2000;
  succeed(fmt::format("run ecosystem --set creatures=600 --ticks {} --workers 2 --out {}", ticks, folder / "run"));
  const record::Manifest manifest = record::Manifest::read(folder / "run");
  record::LogReader log(folder / "run", record::events_log);
  record::Replay replay(manifest);
  World world(bundled("ecosystem"), {}, {{{"creatures", "600"}}});
  for (u64 tick = 0; tick <= ticks; ++tick, world.step()) {
    replay.apply(log.next_events(manifest).value());
    for (const u32 table : {0, 1})
      REQUIRE(replay.differs_from(table, world.simulation().gather(table)).value_or("same") == "same");
    Numbers hungry = world.column("creature", "energy");
    for (double& energy : hungry) energy = energy < 10 ? 1 : 0;
    REQUIRE(world.column("creature", "hungry") == hungry);
  }
  CHECK(replay.differs_from(0, world.simulation().gather(0)).has_value());  // The world is now one tick ahead.
}

TEST_CASE("any past tick exports, and history tells one life") {
  const Folder folder;
  const std::string run = run_small("ecosystem");
  succeed(run + " --ticks 200 --checkpoint-every 20 --out " + folder / "long");
  succeed(run + " --ticks 33 --out " + folder / "short");
  for (const char* name : {" creature", " hungry", " series", " events", " hashes"}) {
    CHECK(succeed("export --tick 33 " + folder / "long" + name).out ==
          succeed("export " + folder / "short" + name).out);
  }
  CHECK_THAT(succeed("export " + folder / "short series").out,
             says("tick,creature,food,hungry,sleepy,energy\n0,1500,375,"));
  CHECK_THAT(lockstep("export --tick 201 " + folder / "long food").err, says("has ticks 0 to 200, and not 201"));
  CHECK_THAT(lockstep("export " + folder / "long creatures").err, says("did you mean 'creature'?"));
  const std::string life = succeed("history " + folder / "long 1500").out;
  CHECK_THAT(life, says("\n0,1500,born,food,"));
  CHECK_THAT(life, says(",1500,died,food,"));
  CHECK(lockstep("history " + folder / "long 99999999").status == 2);
  CHECK(record::list_checkpoints(folder / "long") == std::vector<u64>{200, 180, 160, 140, 100, 20});
}

TEST_CASE("thinning keeps a number of checkpoints that grows with the logarithm, and no gap far beyond its age") {
  std::vector<u64> ticks;
  for (u64 tick = 10; tick <= 100'000; tick += 10) {
    ticks.insert(ticks.begin(), tick);
    for (const u64 surplus : record::surplus_checkpoints(ticks)) std::erase(ticks, surplus);
    REQUIRE(ticks.size() <= 2 * static_cast<std::size_t>(std::bit_width(tick)));
    REQUIRE(ticks.back() == 10);
    for (std::size_t place = 1; place + 1 < ticks.size(); ++place)
      REQUIRE(ticks[place] - ticks[place + 1] <= tick - ticks[place]);
  }
}

TEST_CASE("a branch takes its own course and leaves the original alone") {
  const Folder folder;
  succeed(run_small("ecosystem") + " --ticks 40 --out " + folder / "a");
  const auto before = logs_of(folder / "a");
  succeed("resume --from 15 --workers 2 " + folder / "a --out " + folder / "same");
  succeed("resume --from 15 --set burn=11 " + folder / "a --out " + folder / "b");
  CHECK(logs_of(folder / "a") == before);
  CHECK(logs_of(folder / "same") == before);
  const Outcome compared = lockstep("compare " + folder / "a " + folder / "b");
  CHECK(compared.status == 1);
  CHECK_THAT(compared.out, says("first differ at tick 16") && says("parameter burn differs: 12 against 11") &&
                               says("phase 1, system motion") && says("table creature, column energy, entity "));
  CHECK_THAT(lockstep("compare " + folder / "a/hashes " + folder / "b/hashes").out, says("first differ at tick 16"));
  CHECK_THAT(lockstep("resume --from 15 " + folder / "a").err, says("need --out NEW"));
  CHECK_THAT(lockstep("resume --from 15 --set creatures=99 " + folder / "a --out " + folder / "c").err,
             says("keeps the shape of its world"));
  CHECK_THAT(lockstep("resume --from 15 --set rate=60 " + folder / "a --out " + folder / "c").err,
             says("cannot change a rate"));
  CHECK(lockstep("resume --from 15 --trace none/t " + folder / "a --out " + folder / "c").status == 2);
  CHECK(!fs::exists(folder / "c"));
  CHECK(succeed("export " + folder / "same food --every 10").out ==
        succeed("export " + folder / "a food --at 20,30,40").out);
}

TEST_CASE("a run never overwrites another, and has one writer") {
  const Folder folder;
  Process first("run herald --ticks 100000 --set milliseconds=5 --out " + folder / "run");
  eventually([&] { return fs::exists(folder / "run/events"); });
  const Outcome again = lockstep("run herald --out " + folder / "run");
  CHECK(again.status == 2);
  CHECK_THAT(again.err, says("already holds a run"));
  CHECK_THAT(lockstep("resume " + folder / "run").err, says("another process is writing"));
  CHECK_THAT(lockstep("run herald --out " + folder / "").err, says("is not empty"));
}

TEST_CASE("a mistaken option destroys nothing, and uses up no directory") {
  const Folder folder;
  const std::string precious = folder.write("birds.csv", "x,y,vx,vy\n");
  const std::string run = "run ecosystem --set creatures=50 --ticks 9 --out " + folder / "run";
  for (const std::string& option : {" --trace " + precious, " --hashes " + precious,
                                    " --trace " + folder / "no/trace.json", " --trace " + folder / "run/hashes"}) {
    CHECK(lockstep(run + option).status == 2);
  }
  CHECK(read_file(precious) == "x,y,vx,vy\n");
  succeed(run + " --trace " + folder / "run/trace.json");
  succeed("run life --ticks 1 --trace " + folder / "run/trace.json");
  const auto before = logs_of(folder / "run");
  fs::remove_all(folder / "run/checkpoints");
  CHECK_THAT(lockstep("resume --ticks 5 " + folder / "run").err, says("already at tick 9"));
  CHECK(logs_of(folder / "run") == before);
}

TEST_CASE("Ctrl-C, SIGTERM and SIGHUP save the run, and no output is lost or repeated") {
  const int signal = GENERATE(SIGINT, SIGTERM, SIGHUP);
  const int workers = GENERATE(0, 2);
  const Folder folder;
  Process run(
      fmt::format("run herald --ticks 300 --set milliseconds=2 --workers {} --out {}", workers, folder / "run"));
  eventually([&] { return read_file(folder / "run/hashes").size() > 100; });
  run.signal(signal);
  const Outcome stopped = run.wait();
  CHECK(stopped.status == 1);
  CHECK_THAT(stopped.err, says("which is saved; go on with `resume"));
  const std::string lines =
      stopped.out.substr(0, stopped.out.find("herald")) + succeed("resume --json " + folder / "run").err;
  CHECK(lines == succeed("run herald --ticks 300 --json").err);
}

TEST_CASE("after kill -9 at 100 random moments, resuming gives the unbroken run", "[slow]") {
  const Folder folder;
  const std::string run = run_small("ecosystem") + " --threads 1 --checkpoint-every 5 --out ";
  Dice dice(6);
  int kills = 0;
  succeed(run + folder / "whole --ticks 400");
  for (int attempt = 0; kills < 100; ++attempt) {
    const std::string path = folder / std::to_string(attempt);
    for (int status = -1; status != 0;) {
      const bool begun = fs::exists(path + "/manifest.json");
      Process process(
          begun ? fmt::format("resume {} --threads 1 --checkpoint-every 5 --workers {}", path, dice.one_of({0, 0, 2}))
                : run + path + " --ticks 400");
      std::this_thread::sleep_for(std::chrono::microseconds(dice.below(dice.one_of({20'000, 100'000}))));
      if (kills < 100) process.signal(SIGKILL);
      const Outcome outcome = process.wait();
      status = outcome.status;
      kills += status == 128 + SIGKILL ? 1 : 0;
      INFO(outcome.err);
      REQUIRE((status == 0 || status == 128 + SIGKILL));
    }
    REQUIRE(logs_of(path) == logs_of(folder / "whole"));
  }
}

TEST_CASE("after the disk fills, the run says so and resumes") {
  const int workers = GENERATE(0, 2);
  const int kilobytes = GENERATE(20, 100);  // Too little for a checkpoint, and too little for the events.
  const Folder folder;
  const std::string run =
      fmt::format("{} --ticks 200 --checkpoint-every 10 --workers {} --out ", run_small("ecosystem"), workers);
  succeed(run + folder / "whole");
  const Outcome full = lockstep(run + folder / "run", fmt::format("ulimit -f {}; exec", kilobytes));
  CHECK(full.status == 1);
  CHECK_THAT(full.err, says("cannot write " + folder / "run/"));
  succeed("resume " + folder / "run");
  CHECK(logs_of(folder / "run") == logs_of(folder / "whole"));
}

TEST_CASE("a truncated or changed file is named, and never gives a wrong world") {
  const Folder folder;
  const std::string run = "run ecosystem --set creatures=200 --threads 1 --checkpoint-every 10 --out ";
  succeed(run + folder / "whole --ticks 40");
  succeed(run + folder / "intact --ticks 30");
  const std::string table = succeed("export " + folder / "intact creature").out;
  Dice dice(7);
  for (int trial = 0; trial < 80; ++trial) {
    const std::string name = dice.one_of({"manifest.json", "hashes", "series", "events", "checkpoints/000000000030"});
    const std::string path = folder / std::to_string(trial);
    const fs::path file = fs::path(path) / name;
    fs::copy(folder / "intact", path, fs::copy_options::recursive);
    const std::size_t size = fs::file_size(file) - (name == "manifest.json" ? 1 : 0);
    trial % 2 == 0 ? flip_bit(file, dice.below(8 * size)) : fs::resize_file(file, dice.below(size));
    const Outcome exported = lockstep("export " + path + " creature");
    const Outcome resumed = lockstep("resume --ticks 40 " + path);
    CAPTURE(trial, name, exported.err, resumed.err);
    REQUIRE((exported.status == 0 ? exported.out == table : exported.err.find(name) != std::string::npos));
    REQUIRE_THAT(resumed.err, says(name));
    REQUIRE((name == "manifest.json" ? resumed.status != 0 : logs_of(path) == logs_of(folder / "whole")));
  }
}

TEST_CASE("a loaded run resumes without its files, and says so if its start is lost") {
  const Folder folder;
  const std::string load =
      "run flocking --json --load bird=" + folder.write("birds.csv", "x,y,vx,vy\n1,2,0,1\n2,2,1,0\n");
  const std::string hash = succeed(load + " --ticks 9").json("hash");
  succeed(load + " --ticks 5 --workers 2 --out " + folder / "run");
  fs::remove(folder / "birds.csv");
  fs::remove(record::checkpoint_path(folder / "run", 5));
  CHECK(succeed("resume --json --ticks 9 " + folder / "run").json("hash") == hash);
  fs::remove_all(folder / "run/checkpoints");
  CHECK_THAT(lockstep("resume " + folder / "run").err, says("has no whole checkpoint to go on from"));
}

TEST_CASE("another model, other rules or a newer format is refused by name, and what was stored still exports") {
  const Folder folder;
  succeed("run bit-flip --out " + folder / "run");
  const record::Manifest manifest = record::Manifest::read(folder / "run");
  CHECK_THROWS_WITH(record::rebuild(manifest, std::span(&bundled("life"), 1)), says("a run of the model 'bit-flip'"));
  const std::string newer = "MODELS_NEWER=1 exec";
  CHECK_THAT(lockstep("resume --ticks 20 " + folder / "run", newer).err,
             says("\"model bit-flip version 1\" where this executable has \"model bit-flip version 2\""));
  CHECK(lockstep("export " + folder / "run thing", newer).out == succeed("export " + folder / "run thing").out);
  CHECK(lockstep("export " + folder / "run events", newer).status == 0);
  CHECK_THAT(lockstep("export --tick 9 " + folder / "run thing", "MODELS_FLIPS=1 exec").err,
             says("tick 7 now gives hash"));

  const std::string coarse = "MODELS_COARSE=1 exec";
  REQUIRE(lockstep("run herald --out " + folder / "coarse", coarse).status == 0);
  CHECK(record::Manifest::read(folder / "coarse").cell_size == 20);
  succeed("resume --ticks 20 " + folder / "coarse");
  CHECK(record::Manifest::read(folder / "coarse").cell_size == 20);

  std::string text = read_file(folder / "run/manifest.json");
  folder.write("run/manifest.json", text.replace(text.find("\"format\": 1"), 11, "\"format\": 2"));
  const Outcome refused = lockstep("resume " + folder / "run");
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, says("is in format 2, and this release reads up to format 1"));
}

}  // namespace
}  // namespace lockstep::test::record_test
