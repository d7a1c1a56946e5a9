// Clusters of real processes on loopback.
#include <fmt/core.h>

#include <csignal>

#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test {
namespace {

using namespace std::chrono_literals;

/// A key, and the command lines of roles that will find each other.
struct Site {
  Site() { succeed("keygen " + key); }

  [[nodiscard]] std::string sink(const std::string& more = "") const {
    return fmt::format("sink --key {} --bind {} {}", key, sink_address, more);
  }
  [[nodiscard]] std::string ventilator(const std::string& run) const {
    return fmt::format("ventilator {} --json --key {} --bind {} --sink {}", run, key, ventilator_address, sink_address);
  }
  [[nodiscard]] std::string worker() const {
    return fmt::format("worker --threads 1 --key {} --ventilator {} --sink {}", key, ventilator_address, sink_address);
  }

  Folder folder;
  std::string key = folder / "key", sink_address = free_address(), ventilator_address = free_address();
};

void await_log(const Process& process, const std::string& text) {
  eventually([&] { return process.err().find(text) != std::string::npos; });
}

TEST_CASE("0, 1, 2, 3 and 7 workers give one hash at every tick") {
  const Folder folder;
  for (const int workers : {0, 1, 2, 3, 7}) {
    const std::string file = folder / std::to_string(workers);
    succeed(fmt::format("run ecosystem --ticks 60 --workers {} --threads {} --hashes {}", workers, workers == 2 ? 5 : 1,
                        file));
    CHECK_THAT(succeed("compare " + folder / "0 " + file).out, says("agree at every tick from 0 to 60"));
  }
}

TEST_CASE("only what crosses a boundary travels") {
  const Outcome outcome = succeed("run ecosystem --set creatures=100000 --ticks 20 --workers 2 --json");
  const double world_bytes = 100'000 * 36 + 25'000 * 20;
  CHECK(std::stod(outcome.json("bytes_sent")) / 20 < 0.01 * world_bytes);
  CHECK(std::stod(outcome.json("bytes_sent")) / 20 > 1000);
}

TEST_CASE("the roles start in any order, and all end with the run") {
  const Site site;
  std::array commands{site.sink(), site.ventilator("ecosystem --ticks 20"), site.worker()};
  const std::string hash = succeed("run ecosystem --ticks 20 --json").json("hash");
  do {
    std::vector<std::unique_ptr<Process>> processes;
    for (const std::string& command : commands)
      await_log(*processes.emplace_back(std::make_unique<Process>(command)), "waiting for");
    for (std::size_t role = 0; role < commands.size(); ++role) {
      const Outcome outcome = processes[role]->wait();
      INFO(outcome.err);
      CHECK(outcome.status == 0);
      CHECK(outcome.err.find(read_file(site.key).substr(0, 40)) == std::string::npos);
      if (commands.at(role).starts_with("ventilator")) CHECK(outcome.json("hash") == hash);
    }
  } while (std::ranges::next_permutation(commands).found);
}

TEST_CASE("a worker with another model or key is refused with the reason, and the run goes on") {
  const Site site;
  const Site other;
  Process sink(site.sink());
  Process ventilator(site.ventilator("herald"));
  Process stranger(
      fmt::format("worker --key {} --ventilator {} --sink {}", other.key, site.ventilator_address, site.sink_address));
  const Outcome newer = lockstep(site.worker(), "PROBE_NEWER=1 exec");
  CHECK(newer.status == 2);
  CHECK_THAT(
      newer.err,
      says("the ventilator has \"model herald version 1\" where this executable has \"model herald version 2\""));
  CHECK_THAT(stranger.wait().err, says("most likely has another --key"));
  succeed(site.worker());
  CHECK(ventilator.wait().json("hash") == succeed("run herald --json").json("hash"));
}

TEST_CASE("a key is private, and is never replaced") {
  const Site site;
  const std::string key = read_file(site.key);
  CHECK(fs::status(site.key).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(lockstep("keygen " + site.key).status == 2);
  succeed("keygen --keep " + site.key);
  CHECK(read_file(site.key) == key);
}

TEST_CASE("a system's error on a worker ends the run, and names the tick, system and entity") {
  const Outcome outcome = lockstep("run lost --workers 3");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says("tick 7, system lose_position: thing 123: its position is not a finite number"));
}

TEST_CASE("one flipped bit in one worker is traced to its tick and entity") {
  const Site site;
  succeed("run bit-flip --out " + site.folder / "good");
  Process sink(site.sink("--out " + site.folder / "bad"));
  Process ventilator(site.ventilator("bit-flip"));
  REQUIRE(lockstep(site.worker(), "PROBE_FLIPS=1 exec").status == 0);
  REQUIRE(sink.wait().status == 0);
  for (const char* bad : {"bad", "bad/hashes"}) {
    const Outcome outcome = lockstep("compare " + site.folder / "good " + site.folder / bad);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.out, says("first differ at tick 7") && says("table thing, column score, entity 123: 1 in ") &&
                                says(", 1.5 in "));
  }
}

TEST_CASE("a lost peer or Ctrl-C ends a local cluster with a message, and leaves no process behind") {
  const auto [victim, signal, message] = GENERATE(table<std::string, int, std::string>(
      {{"worker", SIGKILL, "worker"}, {"sink", SIGKILL, "the sink"}, {"", SIGINT, "interrupted"}, {"", SIGKILL, ""}}));
  Process run("run herald --json --ticks 100000 --set milliseconds=1 --workers 3");
  await_log(run, "tick 5");
  std::vector<pid_t> children = run.children("worker");
  children.push_back(run.children("sink").at(0));
  REQUIRE(children.size() == 4);
  victim.empty() ? run.signal(signal) : static_cast<void>(kill(run.children(victim).at(0), signal));
  const Outcome outcome = run.wait(30s);
  CHECK(outcome.status != 0);
  CHECK_THAT(outcome.err, says(message));
  eventually([&] { return std::ranges::none_of(children, is_running); });
}

}  // namespace
}  // namespace lockstep::test
