#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/arguments.hpp"
#include "cli/machine.hpp"
#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::cli_test {
namespace {

using nlohmann::json;

TEST_CASE("the ecosystem's plan has six phases and two barriers, and a strict one has a barrier after each phase") {
  const json plan = json::parse(succeed("plan ecosystem --format json").out);
  CHECK(
      plan["phases"] ==
      json::parse(
          R"([["food_spawn"], ["motion"], ["next_event"], ["apply_eat", "apply_reproduce", "apply_starve"], ["cleanup"], ["inspect"]])"));
  CHECK(plan["barriers"].size() == 2);
  CHECK(plan["edges"].size() == 9);
  CHECK_THAT(succeed("plan flocking --set radius=7").out, says("cells of size 7\n"));
  CHECK(succeed("run ecosystem --ticks 50 --workers 2 --json").json("barriers") == "100");
  CHECK(succeed("run ecosystem --ticks 50 --workers 2 --json --strict").json("barriers") == "400");
  CHECK_THAT(succeed("plan ecosystem").out, says("after motion: read after write of creature.x,y"));
  CHECK_THAT(succeed("plan ecosystem --format dot").out, says("\"apply_eat\" -> \"cleanup\""));
}

TEST_CASE("every model passes verify") {
  const std::string model = GENERATE(from_range(bundled_names));
  CHECK_THAT(succeed("verify --ticks 15 " + model).out,
             says("3 workers") && says("layouts agree at every tick from 0 to 15"));
}

TEST_CASE("the result has the keys that scripts rely on") {
  const json result = json::parse(succeed("run herald --json --ticks 3 --seed 0 --workers 1").out);
  for (const char* key : {"model", "seed", "ticks", "hash", "final", "entity_ticks", "step_seconds", "barriers",
                          "bytes_sent", "recoveries"}) {
    CHECK(result.contains(key));
  }
  CHECK(result["final"] == json{{"thing", 500}});
  CHECK(result["entity_ticks"] == 1500);
  CHECK(succeed("run herald --json --ticks 0 --workers 2").json("hash") ==
        succeed("run herald --json --ticks 0").json("hash"));
}

TEST_CASE("bad usage ends with status 2 and says what to change") {
  const auto [arguments, message] = GENERATE(table<std::string, std::string>({
      {"runn ecosystem", "did you mean 'run'?"},
      {"run ecosytem", "did you mean 'ecosystem'?"},
      {"run ecosystem --set creature=5", "did you mean 'creatures'?"},
      {"run ecosystem --set creatures=-5", "must be a whole number, 0 or more"},
      {"run ecosystem --set creatures", "--set takes KEY=VALUE"},
      {"run flocking --set radius=0", "must be above 0"},
      {"run flocking --set radius=inf", "must be above 0"},
      {"run ecosystem --set creatures=1e11", "GB of memory"},
      {"run ecosystem --ticks -1", "--ticks is '-1'"},
      {"run ecosystem --threads 0", "from 1 to 1024"},
      {"run ecosystem --simd mmx", "the choices are auto, none"},
      {"run ecosystem --load cat=x.csv", "there is no table 'cat'"},
      {"run ecosystem --load food=/nowhere.csv", "cannot open /nowhere.csv"},
      {"run schelling --set agents=10001 --workers 2", "more agents than cells"},
      {"run life --out ''", "--out is given an empty value"},
      {"run life --out= --json", "--out is given an empty value"},
      {"run life --out --json", "--out needs a value, but is followed by --json"},
      {"run life --config ''", "--config is given an empty value"},
      {"run life --load cell=", "--load cell is given no file"},
      {"resume ''", "argument 2 is empty"},
      {"run life --ticks 5 --snapshot-at 2,6 --out /nowhere/run", "--snapshot-at 6 is past the last tick, 5"},
      {"run life --snapshot-at ,", "--snapshot-at is ''"},
      {"worker --patience nan", "--patience is 'nan', but must be from 0.1"},
      {"ventilator life --gather nan", "--gather is 'nan'"},
      {"run --watch 0 --json", "model is required"},
      {"run life --watch :0", "--watch takes PORT or ADDRESS:PORT"},
      {"run --watch lyfe --json", "did you mean 'life'?"},
      {"resume --watch /nowhere --json", "/nowhere holds no run"},
      {"export /nowhere series", "holds no run"},
      {"worker --key /dev/null --ventilator a:1 --sink b:2", "is not a cluster key"},
  }));
  const Outcome outcome = lockstep(arguments);
  INFO(arguments);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, says(message));
}

TEST_CASE("--watch may come before the model") {
  std::array<std::string, 5> words{"lockstep", "run", "--watch", "life", "--json"};
  std::array argv{words[0].data(), words[1].data(), words[2].data(), words[3].data(), words[4].data()};
  const auto arguments = std::get<cli::Arguments>(cli::parse_arguments(argv.size(), argv.data()));
  CHECK(arguments.model.name == "life");
  CHECK(arguments.run.watch == "7700");
}

TEST_CASE("every command's help has an example") {
  for (const std::string command : {"models", "plan", "run", "verify", "resume", "export", "replay", "history",
                                    "compare", "keygen", "sink", "ventilator", "worker"}) {
    const std::string help = succeed(command + " --help").out;
    CHECK_THAT(help.substr(help.find("Example:")), says("test_models " + command));
  }
}

TEST_CASE("verify traces a clock read to its tick, system and entity") {
  const Outcome outcome = lockstep("verify clock-read");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, says("tick 7, phase 0, system read_clock") && says("table thing, column score, entity 123:"));
}

TEST_CASE("a trace has named jobs and barrier waits from every process") {
  const Folder folder;
  succeed("run ecosystem --ticks 3 --workers 2 --trace " + folder / "trace.json");
  std::set<std::pair<int, std::string>> seen;
  for (const json& event : json::parse(read_file(folder / "trace.json"))) {
    if (event["ph"] == "X" && event["dur"] >= 0)
      seen.emplace(event["pid"], event["name"].get<std::string>().substr(0, 6));
  }
  for (const int process : {1, 2}) CHECK((seen.contains({process, "barrie"}) && seen.contains({process, "motion"})));
}

TEST_CASE("a profile names the systems that ran and the engine's jobs, and changes no result") {
  const json result = json::parse(succeed("run flocking --ticks 20 --threads 2 --profile --json").out);
  CHECK(result["hash"] == json::parse(succeed("run flocking --ticks 20 --json").out)["hash"]);
  std::set<std::string> names;
  double total = 0;
  for (const json& part : result["profile"]) {
    for (const auto& [name, seconds] : part.items()) {
      names.insert(name);
      total += seconds.get<double>();
    }
  }
  CHECK(result["profile"]["systems"].size() == 2);
  CHECK((names.contains("steer") && names.contains("fly") && names.contains("keeping rows in order")));
  CHECK(total == Approx(2 * result["step_seconds"].get<double>()));
  CHECK_THAT(succeed("run flocking --ticks 2 --profile").out, says("%  system steer"));
  CHECK_THAT(lockstep("run flocking --profile --workers 2").err, says("--profile needs one process"));
}

TEST_CASE("real time paces a run, counts late ticks, and changes no result") {
  const std::string run = "run herald --json --ticks 11 --workers " + std::to_string(GENERATE(0, 2));
  const Outcome paced = succeed(run + " --realtime --set rate=50");
  CHECK(std::stod(paced.json("step_seconds")) >= 0.2);
  CHECK(paced.json("hash") == succeed(run).json("hash"));
  CHECK(succeed(run + " --realtime --set rate=1000 --set milliseconds=3").json("late_ticks") == "11");
}

TEST_CASE("Ctrl-C ends a run in one process with a message") {
  Process run("run herald --ticks 100000 --set milliseconds=5 --json");
  eventually([&] { return !run.err().empty(); });
  run.signal(SIGINT);
  const Outcome outcome = run.wait();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says("error: interrupted"));
}

TEST_CASE("a cluster removes its temporary checkpoints, and those that a killed one left") {
  const Folder folder;
  const std::string in_folder = "TMPDIR=" + folder / " exec";
  const auto directories = [&] { return std::distance(fs::directory_iterator(folder / ""), {}); };
  const auto age = [&] {
    for (const auto& entry : fs::directory_iterator(folder / ""))
      fs::last_write_time(entry, fs::file_time_type::clock::now() - std::chrono::hours(1));
  };
  Process killed("run herald --json --workers 1 --ticks 100000 --set milliseconds=5", in_folder);
  eventually([&] { return killed.err().find("tick 1") != std::string::npos; });
  age();
  REQUIRE(lockstep("run herald --workers 1", in_folder).status == 0);
  CHECK(directories() == 1);
  killed.signal(SIGKILL);
  killed.wait();
  REQUIRE(lockstep("run herald --workers 1", in_folder).status == 0);
  CHECK(directories() == 0);
}

TEST_CASE("a terminal gets a progress bar") {
  const Outcome outcome = lockstep("run herald --ticks 60 --set milliseconds=5 --json",
                                   R"(on_terminal() { script -qec "$*" /dev/null; }; on_terminal)");
  CHECK_THAT(outcome.out, says("[####") && says(" of 60, "));
}

TEST_CASE("the default thread count and memory follow a container's limits") {
  const Folder root;
  for (const char* group : {"proc/self", "sys/fs/cgroup/a/b", "sys/fs/cgroup/cpu"})
    fs::create_directories(root / group);
  const u32 all = cli::usable_cpus(root / "");
  root.write("proc/self/cgroup", "0::/a/b\n");
  root.write("sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  CHECK(cli::usable_cpus(root / "") == all);
  root.write("sys/fs/cgroup/a/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/a/memory.max", "1000000\n");
  CHECK(cli::usable_cpus(root / "") == 1);
  CHECK(cli::usable_bytes(root / "") == 1e6);
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/docker/x\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(cli::usable_cpus(root / "") == all);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  CHECK(cli::usable_cpus(root / "") == 1);
}

}  // namespace
}  // namespace lockstep::test::cli_test
