#include <numeric>
#include <set>

#include "tests/support/worlds.hpp"

namespace lockstep::test::mail_test {
namespace {

struct Spot {
  double x, y;
};
struct Heard {
  u64 count, digest;
};
struct Ping {
  u64 value;
};
struct Pong {};
using Thing = Table<"thing", Spot, Heard>;
using Node = Table<"node", Heard>;

void scatter(Spot& spot, Random random) { spot = {random.uniform(0.0, 20.0), random.uniform(0.0, 60.0)}; }
void listen(Heard& heard, Inbox<Ping> pings) {
  for (const auto ping : pings) heard = {heard.count + 1, (heard.digest * 31 + ping.value) % 1'000'003};
}

void things(Model& model, u64 count = 200) {
  model.space<Spot>({.width = 20, .height = 60});
  model.table<Thing, scatter>(count);
}

void write_to_next(const Self& self, Post<Ping> post) { post.to((self.id() + 1) % 200, {self.id()}); }

TEST_CASE("mail to an id finds it wherever it has moved, in this tick or the next") {
  const bool next_tick = GENERATE(false, true);
  const bool in_space = GENERATE(false, true);
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          if (in_space) {
            things(model);
          } else {
            model.table<Node>(200);
          }
          model.system<write_to_next>("write");
          if (in_space) model.system<scatter>("scatter");
          model.system<listen>("listen").key(next_tick ? -1 : 0);
        },
        layout);
    Numbers senders(200);
    std::iota(senders.begin(), senders.end(), -1);
    senders[0] = 199;
    CHECK(world.step(next_tick ? 2 : 1).column(in_space ? "thing" : "node", "digest") == senders);
    CHECK(world.step(9).column(in_space ? "thing" : "node", "count") == Numbers(200, 10));
  });
}

void greet(Near<Thing> others, Send<Ping> send, Heard& heard) {
  for (const Ref other : others) send.to(other);
  heard.digest = others.size();
}
void answer(Inbox<Ping> pings, Send<Pong> send) {
  for (const auto ping : pings) send.to(ping.sender);
}
void count_answers(Heard& heard, Inbox<Pong> pongs) { heard.count = pongs.size(); }

TEST_CASE("neighbours and senders can be answered, even if all have moved in between") {
  const int moves = GENERATE(0, 1, 2, 3);
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          things(model);
          model.system<greet>("greet").within(3);
          if ((moves & 1) != 0) model.system<scatter>("first_move");
          model.system<answer>("answer");
          if ((moves & 2) != 0) model.system<scatter>("second_move");
          model.system<count_answers>("count_answers");
        },
        layout);
    const Numbers answers = world.step(3).column("thing", "count");
    CHECK(answers == world.column("thing", "digest"));
    CHECK(std::accumulate(answers.begin(), answers.end(), 0.0) > 500);
  });
}

TEST_CASE("an inbox is ordered by step, then by sender, then as the sender wrote") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          things(model, 30);
          model.system<[](const Self& self, Post<Ping> post) {
            for (u64 letter = 0; letter < 2; ++letter) post.to(4, {2 * self.id() + letter});
          }>("first");
          model.system<[](Post<Ping> post) { post.to(4, {60}); }>("second");
          model.system<listen>("listen");
        },
        layout);
    u64 digest = 0;
    for (u64 value = 0; value <= 60; ++value) digest = (digest * 31 + value) % 1'000'003;
    CHECK(world.step().column("thing", "digest")[4] == static_cast<double>(digest));
  });
}

struct Fed {
  u32 meals;
};
struct Bite {};
struct Meal {};
using Wolf = Table<"wolf", Spot, Fed>;
using Sheep = Table<"sheep", Spot>;

void hunt(With<Wolf>, Near<Sheep> flock, Send<Bite> bite) {
  if (const auto sheep = flock.nearest()) bite.to(*sheep);
}
void succumb(With<Sheep>, Claims<Bite> bites, Send<Meal> meal, Self self) {
  meal.to(bites.winner().sender);
  self.die();
}
void eat(Fed& wolf, Inbox<Meal> meals) { wolf.meals += static_cast<u32>(meals.size()); }

void hunting(Model& model) {
  model.space<Spot>({.width = 10, .height = 20, .cell = 1});
  model.table<Wolf>();
  model.table<Sheep>();
  model.system<hunt>("hunt").within(9);
  model.system<succumb>("succumb");
  model.system<eat>("eat");
}

TEST_CASE("wolves on different slices take one sheep: one death and one meal, by an unbiased draw") {
  const Values tables{{"wolf", "x,y,meals\n5,3,0\n5,11,0\n5,17,0\n"}, {"sheep", "x,y\n5,10\n"}};
  Numbers wins(3);
  for (u64 seed = 0; seed < 600; ++seed) {
    World world(hunting, {.slices = 3}, {.seed = seed, .tables = tables});
    const Numbers meals = world.step().column("wolf", "meals");
    REQUIRE(world.events("died").size() == 1);
    REQUIRE(meals[0] + meals[1] + meals[2] == 1);
    for (std::size_t wolf = 0; wolf < 3; ++wolf) wins[wolf] += meals[wolf];
  }
  for (const double count : wins) CHECK(std::abs(count - 200) < 40);
}

TEST_CASE("an entity that is mailed and removed in one phase reads the mail until its death is committed") {
  const bool commits = GENERATE(false, true);
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          things(model);
          model.system<write_to_next>("write");
          System kill = model.system<[](Self self) {
            if (self.id() % 2 == 0) self.die();
          }>("kill");
          if (commits) kill.then_commit();
          model.system<[](Inbox<Ping> pings, Into<Count<"read">> read) { read.add(static_cast<i64>(pings.size())); }>(
              "read");
          model.measure<Count<"read">>();
        },
        layout);
    CHECK(world.step().series("read") == (commits ? 100 : 200));
    CHECK(world.series("thing") == 100);
  });
}

TEST_CASE("after 70,000 births and deaths in one place, the first id is still dead") {
  World world(
      [](Model& model) {
        model.table<Node>(1);
        model.system<[](Post<Ping> post, Clock clock) {
          if (clock.tick > 1) post.to(0);
        }>("haunt");
        model.system<[](Inbox<Ping> pings, Self self, Spawn<Node> spawn, const Heard& heard) {
          spawn(Heard{heard.count + pings.size(), 0});
          self.die();
        }>("renew");
      },
      {.slices = 2});
  CHECK(world.step(70'000).column("node", "id") == Numbers{70'000});
  CHECK(world.column("node", "count") == Numbers{0});
}

struct Tock {
  u32 number;
};
struct Audit {
  u64 count, in_order;
};

template <u32 First, u32 Count>
void emit_many(Emit<Tock> emit) {
  for (u32 number = First; number < First + Count; ++number) emit({number});
}
void audit(Events<Tock> tocks, Global<Audit> result) {
  for (const auto tock : tocks) result->in_order += tock.number == result->count++ ? 1 : 0;
}

TEST_CASE("3 and then 100,000 events all arrive intact, in the log and at their reader") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Node>(20);
          model.system<emit_many<0, 3>>("few");
          model.system<emit_many<3, 100'000>>("many");
          model.system<audit>("audit");
          model.system<[](Heard& heard, Global<const Audit> result) { heard.count = result->in_order; }>("tell");
        },
        layout);
    Numbers expected(100'003);
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(world.step().payloads("tock", "number") == expected);
    CHECK(world.column("node", "count") == Numbers(20, 100'003));
  });
}

TEST_CASE("an event is read once, however the ticks of its emitter and its reader fall") {
  const u64 emits_every = GENERATE(1, 3), reads_every = GENERATE(1, 2);
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          model.table<Node>(10);
          model.system<[](With<Node>, Emit<Tock> emit) { emit(); }>("emit").every(emits_every);
          model.system<[](Heard& heard, Events<Tock> tocks) { heard.count += tocks.size(); }>("read").every(
              reads_every);
        },
        layout);
    for (u64 tick = 1; tick <= 12; ++tick) {
      const u64 emitted = (tick - tick % reads_every) / emits_every * 10;
      REQUIRE(world.step().column("node", "count") == Numbers(10, static_cast<double>(emitted)));
    }
  });
}

TEST_CASE("mail that can reach nobody waits like any other, in every layout") {
  const auto define = [](Model& model) {
    model.table<Node>(10);
    model.setup<[](With<Node>, Self self) {
      if (self.id() == 7) self.die();
    }>("thin");
    model.system<listen>("listen");
    model.system<[](With<Node>, Post<Ping> post, Into<Count<"senders">> senders) {
      post.to(7);
      senders.add(1);
    }>("write");
    model.system<[](Result<Count<"senders">>) {}>("wait");
  };
  const engine::Hash expected = World(define).step(3).hash();
  under_each_layout([&](const Layout& layout) { CHECK(World(define, layout).step(3).hash() == expected); });
}

TEST_CASE("mail and a slow pipeline that are due at tick 12 fire once, at 12, across a checkpoint at 10") {
  World world([](Model& model) {
    model.rate(12);
    model.pipeline("slow", 1);
    things(model, 3);
    model.system<[](With<Thing>, Remind<Ping> remind, Clock clock) {
      if (clock.tick == 9) remind();
    }>("remind");
    model.system<scatter>("scatter");
    model
        .system<[](With<Ping>, const Self& self, Output output, Clock clock) {
          output.line("mail " + std::to_string(self.id()) + " at " + std::to_string(clock.tick));
        }>("read")
        .every(4);
    model.system<[](Output output, Clock clock) { output.line("slow at " + std::to_string(clock.tick)); }>("slow").in(
        "slow");
  });
  world.step(10).reload({.slices = 3});
  CHECK(world.step(13).lines() ==
        std::vector<std::string>{"mail 0 at 12", "mail 1 at 12", "mail 2 at 12", "slow at 12"});
}

using Tie = Network<"tie", Node>;

TEST_CASE("links merge their repeats and carry mail both ways") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Node>(100);
          model.table<Tie>();
          model.system<[](With<Node>, const Self& self, Link<Tie> link) {
            link(self.id(), (self.id() + 37) % 100);
            link(self.id(), self.id());
          }>("link");
          model.system<[](Contacts<Tie> contacts, Send<Ping> send) {
            for (const Ref contact : contacts) send.to(contact);
          }>("call");
          model.system<listen>("listen");
        },
        layout);
    CHECK(world.step(4).column("node", "count") == Numbers(100, 6));
    CHECK(world.series("tie") == 100);
  });
}

TEST_CASE("a link to what cannot be an id is an error") {
  World world([](Model& model) {
    model.table<Node>(1);
    model.table<Tie>();
    model.system<[](With<Node>, const Self& self, Link<Tie> link) { link(self.id(), Ref().id()); }>("link");
  });
  CHECK_THROWS_WITH(world.step(), says("tick 1, system link: node 0: it addressed nobody"));
}

}  // namespace
}  // namespace lockstep::test::mail_test
