// The real roles in one process, with a queue in place of sockets.
#include <cfenv>

#include "engine/registry.hpp"
#include "sink/sink.hpp"
#include "tests/support/worlds.hpp"
#include "ventilator/ventilator.hpp"
#include "worker/worker.hpp"

namespace lockstep::test {
namespace {

using namespace proto;

struct Posted {
  Peer from, to;
  std::vector<std::byte> bytes;
};

class Port : public Transport {
 public:
  Port(std::deque<Posted>& queue, Peer self) : queue_(queue), self_(self) {}
  void send(Peer peer, const Message& message) override { queue_.push_back({self_, peer, encode(message)}); }
  [[nodiscard]] u64 bytes() const override { return 0; }

 private:
  std::deque<Posted>& queue_;
  Peer self_;
};

/// Releases one barrier as it would if the last slice's parcels had not come yet.
class HastySink : public sink::Sink {
 public:
  HastySink(Transport& transport, u64 barrier) : Sink(transport, engine::registered_models(), {}), barrier_(barrier) {}

 protected:
  void acknowledge(u64 barrier, std::vector<engine::Bundle>& bundles) override {
    if (barrier == barrier_) bundles.back().parcels.clear();
    Sink::acknowledge(barrier, bundles);
  }

 private:
  u64 barrier_;
};

struct Cluster {
  explicit Cluster(u64 hasty_barrier = ~u64{0}) {
    for (Peer peer = 0; peer < 4; ++peer) ports.emplace_back(queue, peer);
    roles.push_back(std::make_unique<ventilator::Ventilator>(ports[0], schema, recipe, inputs, record::Conduct{},
                                                             ventilator::Muster{.workers = 2}));
    roles.push_back(std::make_unique<HastySink>(ports[1], hasty_barrier));
    for (Peer peer = 2; peer < 4; ++peer)
      roles.push_back(
          std::make_unique<worker::Worker>(ports[peer], engine::registered_models(), engine::Options{}, "w"));
  }

  void run() {
    for (; !queue.empty(); queue.pop_front()) {
      Role& role = *roles[queue.front().to];
      try {
        if (!role.ending()) role.receive(queue.front().from, decode(queue.front().bytes), {});
        while (!role.ending() && role.act({}) == Time{}) continue;
      } catch (const std::exception& error) {
        role.fail(ending_of(error));
      }
    }
  }

  [[nodiscard]] engine::Hash hash() const { return dynamic_cast<ventilator::Ventilator&>(*roles[0]).summary().hash; }

  engine::Schema schema{bundled("ecosystem"), {small("ecosystem")}};
  record::Recipe recipe{"ecosystem", schema.settings, {}, 1, 20};
  engine::Inputs inputs{schema};
  std::deque<Posted> queue;
  std::deque<Port> ports;
  std::vector<std::unique_ptr<Role>> roles;
};

TEST_CASE("a barrier that is released early gives another hash") {
  const engine::Hash expected = World(bundled("ecosystem"), {}, {small("ecosystem")}).step(20).hash();
  Cluster patient;
  patient.run();
  CHECK(patient.hash() == expected);
  Cluster hasty(10);
  hasty.run();
  REQUIRE(hasty.roles[0]->ending().value().status == 0);
  CHECK(hasty.hash() != expected);
}

TEST_CASE("another version of the protocol is refused, with both versions") {
  Cluster cluster;
  for (Posted& posted : cluster.queue) {
    if (posted.from == 3) posted.bytes = encode(Hello{protocol_version + 1, true, "elder"});
  }
  cluster.run();
  CHECK_THAT(cluster.roles[3]->ending().value().reason,
             says("elder speaks protocol version 2 and the ventilator speaks version 1"));
  CHECK(!cluster.roles[0]->ending());
}

TEST_CASE("a worker that computes differently is refused on joining") {
  Cluster cluster;
  std::fesetround(FE_UPWARD);
  cluster.run();
  std::fesetround(FE_TONEAREST);
  CHECK_THAT(cluster.roles[2]->ending().value().reason,
             says("this machine computes differently: here \"rounding of division"));
  CHECK(!cluster.roles[0]->ending());
}

}  // namespace
}  // namespace lockstep::test
