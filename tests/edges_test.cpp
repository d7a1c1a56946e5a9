// Networks with data, against a map of edges.
#include <lockstep/edges.hpp>

#include "tests/support/worlds.hpp"

namespace lockstep::test::edges_test {
namespace {

constexpr u64 nodes = 120;

struct Position {
  float x, y;
};
struct Weight {
  i32 weight;
};
struct Sums {
  i64 out = 0, in = 0, beyond = 0;
};
struct Value {
  i64 value;
};

u64 draw(u64 a, u64 b, u64 tick, u64 count) { return detail::mix(detail::mix(a * 1000 + b) + tick) % count; }
bool dies(Id id, u64 tick) { return draw(id, 999, tick, 25) == 0; }
bool breaks(Id source, Id target, u64 tick) { return draw(source, target, tick, 6) == 0; }
Id partner(Id id, u64 which, u64 tick) { return draw(id, which / 2, tick + 100, nodes); }  // Each comes twice.
i32 weight_of(Id id, u64 which, u64 tick) { return static_cast<i32>(draw(id, which, tick + 200, 50)); }

template <bool IsDirected, class... Where>
struct Web {
  using Node = Table<"node", Where..., Value, Sums>;
  using Tie = Edges<"tie", std::conditional_t<IsDirected, Directed<Node>, Undirected<Node>>, Weight>;

  static void live(Where&... at, Value& own, Self self, Link<Tie> link, Clock clock, Random random) {
    ((at = {random.uniform(0.F, 40.F), random.uniform(0.F, 40.F)}), ...);
    own = {static_cast<i64>(self.id() * clock.tick)};
    for (u64 which = 0; which < 4; ++which)
      link(self.id(), partner(self.id(), which, clock.tick), Weight{weight_of(self.id(), which, clock.tick)});
    if (dies(self.id(), clock.tick)) self.die();
  }
  static void wear(Edge<Tie> tie, Weight& own, Clock clock) {
    ++own.weight;
    if (breaks(tie.source(), tie.target(), clock.tick)) tie.remove();
  }
  static void look_out(Sums& sums, Contacts<Tie> ties, Read<Node, Value> others) {
    sums = {};
    for (const auto tie : ties) {
      sums.out += tie.weight;
      sums.beyond += others[tie.id()].value;
    }
  }
  static void look_in(Sums& sums, Contacts<Incoming<Tie>> ties) {
    for (const auto tie : ties) sums.in += tie.weight;
  }

  static void define(Model& model) {
    (model.space<Where>({.width = 40, .height = 40}), ...);
    model.table<Node>(nodes);
    model.table<Tie>();
    model.system<wear, live>("change").then_commit();
    model.system<look_out>("look_out");
    if constexpr (IsDirected) model.system<look_in>("look_in");
  }
};

struct Plain {
  std::map<std::pair<Id, Id>, i32> ties;
  std::vector<bool> is_dead = std::vector<bool>(nodes);

  void step(u64 tick, bool is_directed) {
    for (auto& tie : ties) ++tie.second;
    std::erase_if(ties, [&](const auto& tie) { return breaks(tie.first.first, tie.first.second, tick); });
    for (Id id = 0; id < nodes; ++id) {
      for (u64 which = 0; which < 4 && !is_dead[id]; ++which) {
        std::pair ends(id, partner(id, which, tick));
        if (!is_directed && ends.first == ends.second) continue;
        if (!is_directed && ends.first > ends.second) std::swap(ends.first, ends.second);
        i32& weight = ties.try_emplace(ends, 1000).first->second;
        weight = std::min(weight, weight_of(id, which, tick));
      }
      is_dead[id] = is_dead[id] || dies(id, tick);
    }
    std::erase_if(ties, [&](const auto& tie) { return is_dead[tie.first.first] || is_dead[tie.first.second]; });
  }
};

void check_web(const World& world, bool is_directed) {
  Plain plain;
  for (u64 tick = 1; tick <= world.tick(); ++tick) plain.step(tick, is_directed);
  Numbers sources, targets, weights, out(nodes), in(nodes), beyond(nodes);
  for (const auto& [ends, weight] : plain.ties) {
    sources.push_back(static_cast<double>(ends.first));
    targets.push_back(static_cast<double>(ends.second));
    weights.push_back(weight);
    out[ends.first] += weight;
    (is_directed ? in : out)[ends.second] += weight;
    beyond[ends.first] += static_cast<double>(ends.second * world.tick());
    if (!is_directed) beyond[ends.second] += static_cast<double>(ends.first * world.tick());
  }
  const auto of_living = [&](const Numbers& all) {
    Numbers kept;
    for (Id id = 0; id < nodes; ++id) {
      if (!plain.is_dead[id]) kept.push_back(all[id]);
    }
    return kept;
  };
  REQUIRE(world.column("tie", "source") == sources);
  REQUIRE(world.column("tie", "target") == targets);
  CHECK(world.column("tie", "weight") == weights);
  CHECK(world.column("node", "out") == of_living(out));
  CHECK(world.column("node", "in") == of_living(in));
  CHECK(world.column("node", "beyond") == of_living(beyond));
}

TEST_CASE("edges are added, changed and removed as in a map, and go when an end dies") {
  const u64 seed = GENERATE(1, 2);
  check_everywhere(Web<true>::define, 6, [](const World& world) { check_web(world, true); }, seed);
  check_everywhere(Web<false>::define, 6, [](const World& world) { check_web(world, false); }, seed);
  check_everywhere(Web<true, Position>::define, 6, [](const World& world) { check_web(world, true); }, seed);
  check_everywhere(Web<false, Position>::define, 6, [](const World& world) { check_web(world, false); }, seed);
}

using Buyer = Table<"buyer", Value>;
using Shop = Table<"shop", Position, Sums>;
using Visit = Edges<"visit", Directed<Buyer, Shop>, Weight>;

TEST_CASE("edges join two tables, and carry sums from one to the other") {
  const auto define = [](Model& model) {
    model.space<Position>({.width = 40, .height = 40});
    model.table<Buyer, [](Value& own, const Self& self) { own = {static_cast<i64>(self.id())}; }>(100);
    model.table<Shop, [](Position& at, Random random) { at = {1, random.uniform(0.F, 40.F)}; }>(4);
    model.table<Visit>();
    model.setup<[](const Self& self, With<Buyer>, Link<Visit> link) {
      link(self.id(), 100 + self.id() % 4, Weight{2});
    }>("meet");
    model.system<[](Sums& sums, Contacts<Incoming<Visit>> visits) { sums = {.in = std::ssize(visits)}; }>("count");
    model.system<[](const Edge<Visit>& visit, const Weight& own, Read<Buyer, Value> buyers, Add<Shop, Sums> till) {
      till.to(visit.target(), {.beyond = own.weight * buyers[visit.source()].value});
    }>("pay");
  };
  check_everywhere(define, 2, [](const World& world) {
    CHECK(world.column("shop", "in") == Numbers(4, 25));
    CHECK(world.column("shop", "beyond") == Numbers{2400, 2450, 2500, 2550});
  });
}

}  // namespace
}  // namespace lockstep::test::edges_test
