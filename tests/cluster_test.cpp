// Clusters of real processes on loopback.
#include <fmt/format.h>

#include <csignal>
#include <zmq.hpp>

#include "proto/key.hpp"
#include "proto/messages.hpp"
#include "tests/support/site.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::cluster_test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("0, 1, 2, 3, 7 and 64 workers give one hash at every tick") {
  const Folder folder;
  for (const int workers : {0, 1, 2, 3, 7, 64}) {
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
  const Outcome newer = lockstep(site.worker(), "MODELS_NEWER=1 exec");
  CHECK(newer.status == 2);
  CHECK_THAT(
      newer.err,
      says("the ventilator has \"model herald version 1\" where this executable has \"model herald version 2\""));
  CHECK_THAT(stranger.wait().err, says("most likely has another --key"));
  succeed(site.worker());
  CHECK(ventilator.wait().json("hash") == succeed("run herald --json").json("hash"));
}

TEST_CASE("a peer with no key, or with malformed or oversized messages, gets nothing and harms nothing") {
  const Site site;
  Process sink(site.sink("--health " + site.folder / "health"));
  Process ventilator(site.ventilator("herald --ticks 300 --set milliseconds=5"));
  Process worker(site.worker());
  await_log(ventilator, "running herald");
  const proto::Key key = proto::Key::read(site.key);
  const proto::Key own = proto::Key::generate();
  const std::vector<std::byte> hello = proto::encode({1}, proto::Hello{.is_worker = true});
  const auto answers = [&](const std::string& address, const proto::Key* identity,
                           const std::vector<std::byte>& frame) {
    zmq::context_t context;
    zmq::socket_t socket(context, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, frame == hello && identity == &key ? 30'000 : 150);
    if (identity != nullptr) {
      socket.set(zmq::sockopt::curve_serverkey, key.open);
      socket.set(zmq::sockopt::curve_publickey, identity->open);
      socket.set(zmq::sockopt::curve_secretkey, identity->secret);
    }
    socket.connect("tcp://" + address);
    socket.send(zmq::buffer(frame));
    zmq::message_t reply;
    return socket.recv(reply).has_value();
  };
  worker.signal(SIGSTOP);  // Keeps the run from ending meanwhile.
  for (const std::string& address : {site.sink_address, site.ventilator_address}) {
    CHECK(!answers(address, nullptr, hello));
    CHECK(!answers(address, &own, hello));  // It even knows the cluster's public key.
    CHECK(!answers(address, &key, std::vector(64, std::byte{0xFF})));
    CHECK(!answers(address, &key, std::vector<std::byte>(proto::max_message_bytes + 1024)));
    CHECK(answers(address, &key, hello));
  }
  worker.signal(SIGCONT);
  succeed("health " + site.folder / "health");
  CHECK(lockstep("health " + site.folder / "none").status == 1);
  const Outcome outcome = ventilator.wait();
  CHECK(outcome.json("hash") == succeed("run herald --ticks 300 --json").json("hash"));
  CHECK_THAT(outcome.err, says("does not have the cluster's key") && says("refused a malformed message"));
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
  REQUIRE(lockstep(site.worker(), "MODELS_FLIPS=1 exec").status == 0);
  REQUIRE(sink.wait().status == 0);
  for (const char* bad : {"bad", "bad/hashes"}) {
    const Outcome outcome = lockstep("compare " + site.folder / "good " + site.folder / bad);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.out, says("first differ at tick 7") && says("table thing, column score, entity 123: 1 in ") &&
                                says(", 1.5 in "));
  }
}

TEST_CASE(
    "Ctrl-C, or with --fail-fast a lost peer, ends a local cluster with a message, and leaves no process behind") {
  const auto [victim, signal, message] = GENERATE(table<std::string, int, std::string>(
      {{"worker", SIGKILL, "worker"}, {"sink", SIGKILL, "the sink"}, {"", SIGINT, "interrupted"}, {"", SIGKILL, ""}}));
  const Folder scratch;
  Process run("run herald --json --ticks 100000 --set milliseconds=1 --workers 3 --fail-fast",
              "TMPDIR=" + scratch / " exec");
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
}  // namespace lockstep::test::cluster_test
