// Real processes that are killed, stopped, restarted, added and removed.
#include <csignal>
#include <list>

#include "record/checkpoint.hpp"
#include "tests/support/site.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::recovery_test {
namespace {

using namespace std::chrono_literals;

std::size_t occurrences(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("kill -9 of any role, also in a checkpoint or a recovery, leaves the single-process logs") {
  const std::string victim = GENERATE("worker", "sink", "ventilator");
  const std::string moment = GENERATE("running", "checkpoint", "recovery");
  CAPTURE(victim, moment);
  const Site site;
  const std::string run = "ecosystem --set creatures=100000 --ticks 150 --checkpoint-every 25";
  const std::map<std::string, std::string> commands{{"worker", site.worker()},
                                                    {"sink", site.sink("--out " + site.folder / "run")},
                                                    {"ventilator", site.ventilator(run + " --workers 3")}};
  std::map<std::string, std::unique_ptr<Process>> roles;
  for (const auto& [role, command] : commands) roles[role] = std::make_unique<Process>(command);
  Process steady(site.worker());
  Process doomed(site.worker());

  await_log(*roles["sink"], "saved tick 25");
  if (moment == "checkpoint") eventually([&] { return fs::exists(site.folder / "run/checkpoint.partial"); });
  if (moment == "recovery") {
    doomed.signal(SIGKILL);
    await_log(*roles["sink"], "going on from the checkpoint");
  }
  roles[victim].reset();
  if (victim != "worker") roles[victim] = std::make_unique<Process>(commands.at(victim));

  const Outcome outcome = roles["ventilator"]->wait();
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  CHECK((victim == "ventilator" || outcome.json("recoveries") != "0"));
  CHECK(steady.wait().status == 0);
  CHECK(roles["sink"]->wait().status == 0);
  static const Folder alone;
  static const std::string hash = succeed("run " + run + " --json --out " + alone / "run").json("hash");
  CHECK(outcome.json("hash") == hash);
  for (const std::string log : record::log_names)
    CHECK(engine::hash_text(read_file(site.folder / "run/" + log)) ==
          engine::hash_text(read_file(alone / "run/" + log)));
}

TEST_CASE("a local cluster outlives its workers and its sink, and prints each line once") {
  Process run("run herald --json --ticks 1500 --set milliseconds=1 --workers 2 --checkpoint-every 400");
  for (const auto& [tick, victim] : {std::pair(100, "worker"), {500, "sink"}, {900, "worker"}}) {
    await_log(run, fmt::format("tick {}\n", tick));
    kill(run.children(victim).at(0), SIGKILL);
  }
  const Outcome outcome = run.wait();
  const Outcome alone = succeed("run herald --json --ticks 1500");
  CHECK(outcome.json("hash") == alone.json("hash"));
  CHECK(outcome.json("entity_ticks") == alone.json("entity_ticks"));
  CHECK(outcome.json("recoveries") == "3");
  CHECK_THAT(outcome.err, says("no workers are left; waiting"));
  for (int tick = 1; tick <= 1500; ++tick) REQUIRE(occurrences(outcome.err, fmt::format("tick {}\n", tick)) <= 1);
  CHECK(occurrences(outcome.err, "tick ") >=
        1499);  // The sink may have been killed between noting a line and printing it.
}

TEST_CASE("a stopped worker is given up on, and joins again when it is continued; a long task is no death") {
  const Site site;
  Process slow_task("run herald --json --ticks 1 --set milliseconds=12000 --workers 2");
  Process sink(site.sink());
  Process ventilator(site.ventilator("herald --ticks 1000 --set milliseconds=2 --workers 2"));
  const Process steady(site.worker());
  Process stopped(site.worker());
  await_log(stopped, "working on slice");
  stopped.signal(SIGSTOP);
  await_log(ventilator, "it was silent for 10 seconds");
  stopped.signal(SIGCONT);
  const Outcome outcome = ventilator.wait();
  CHECK(outcome.json("hash") == succeed("run herald --json --ticks 1000").json("hash"));
  CHECK(outcome.json("workers") == "2");
  CHECK(stopped.wait().status == 0);
  CHECK(slow_task.wait().json("recoveries") == "0");
}

TEST_CASE("workers join a running cluster, and one that gets SIGTERM hands its slice back with no rollback") {
  const Site site;
  Process sink(site.sink());
  Process ventilator(site.ventilator("herald --ticks 1200 --set milliseconds=2"));
  std::list<Process> workers;
  await_log(workers.emplace_back(site.worker()), "working on slice 1 of 1");
  for (int more = 0; more < 2; ++more) workers.emplace_back(site.worker());
  await_log(ventilator, "on 3 workers");
  workers.front().signal(SIGTERM);
  CHECK(workers.front().wait().status == 0);
  const Outcome outcome = ventilator.wait();
  const Outcome alone = succeed("run herald --json --ticks 1200");
  CHECK(outcome.json("hash") == alone.json("hash"));
  CHECK(outcome.json("workers") == "2");
  CHECK(outcome.json("recoveries") == "0");
  CHECK(sink.wait().out == alone.err);
}

TEST_CASE("a system that crashes in the same tick every time ends the run, and is named") {
  const Outcome outcome = lockstep("run crashing --workers " + std::to_string(GENERATE(0, 1, 3)));
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says("error: tick 7, system crash: it crashed with SIGSEGV"));
}

}  // namespace
}  // namespace lockstep::test::recovery_test
