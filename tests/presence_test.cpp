#include <numeric>

#include "tests/support/worlds.hpp"

namespace lockstep::test::presence_test {
namespace {

struct Visits {
  u32 in_red, not_red, shielded;
};
struct Shield {
  i32 strength;
};
struct Rules {
  u64 one_in;
};
using Red = Presence<"red">;
using Green = Presence<"green">;
using Tall = Presence<"tall">;
using Thing = Table<"thing", Visits, OneOf<Red, Green>, Tall, Optional<Shield>>;

/// The same arbitrary choice, for the model and for the test's own books.
u64 whim(Id id, u64 tick, u64 salt) { return detail::mix(id * 1000 + tick * 10 + salt); }

void change(const Self& self, Red& red, Green& green, Optional<Shield>& shield, Clock clock, Param<Rules> rules) {
  if (whim(self.id(), clock.tick, 0) % 3 == 0) red.set(whim(self.id(), clock.tick, 1) % rules->one_in == 0);
  if (whim(self.id(), clock.tick, 2) % 11 == 0) green.join();
  if (whim(self.id(), clock.tick, 3) % 4 == 0) shield.add({static_cast<i32>(clock.tick)});
  if (whim(self.id(), clock.tick, 4) % 5 == 0) shield.remove();
}

struct Books {
  Numbers red, green, shield, red_visits, other_visits, shield_total;

  explicit Books(std::size_t count)
      : red(count), green(count), shield(count), red_visits(count), other_visits(count), shield_total(count) {}

  void step(u64 tick, u64 one_in) {
    for (Id id = 0; id < red.size(); ++id) {
      (red[id] != 0 ? red_visits : other_visits)[id] += 1;
      shield_total[id] += shield[id];
      if (whim(id, tick, 0) % 3 == 0) red[id] = whim(id, tick, 1) % one_in == 0 ? 1 : 0;
      if (red[id] != 0) green[id] = 0;
      if (whim(id, tick, 2) % 11 == 0) {
        green[id] = 1;
        red[id] = 0;
      }
      if (whim(id, tick, 3) % 4 == 0) shield[id] = static_cast<double>(tick);
      if (whim(id, tick, 4) % 5 == 0) shield[id] = 0;
    }
  }
};

TEST_CASE("presence and components change at the tick boundary, and selections follow at any occupancy") {
  const u64 one_in = GENERATE(1, 2, 10, 100);
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          model.rules(Rules{one_in});
          model.table<Thing>(900);
          model.system<change>("change");
          model.system<[](Visits& visits, With<Red>, Into<Count<"reds">> reds) {
            ++visits.in_red;
            reds.add(1);
          }>("with");
          model.system<[](Visits& visits, Without<Red>) { ++visits.not_red; }>("without");
          model.system<[](Visits& visits, const Shield& shield) { visits.shielded += shield.strength; }>("shielded");
          model.measure<Count<"reds">>();
        },
        layout);
    Books books(900);
    for (u64 tick = 1; tick <= 15; ++tick) {
      const double reds = std::accumulate(books.red.begin(), books.red.end(), 0.0);
      books.step(tick, one_in);
      REQUIRE(world.step().series("reds") == reds);
      REQUIRE(world.column("thing", "green") == books.green);
      REQUIRE(world.column("thing", "strength") == books.shield);
    }
    CHECK(world.column("thing", "red") == books.red);
    CHECK(world.column("thing", "in_red") == books.red_visits);
    CHECK(world.column("thing", "not_red") == books.other_visits);
    CHECK(world.column("thing", "shielded") == books.shield_total);
  });
}

struct Baton {};
constexpr Id runners = 6000;

Id next_runner(Id id, u64 tick) { return whim(id, tick, 5) % runners; }

void pass_on(Visits& visits, const Self& self, With<Red>, Green& green, Post<Baton> baton, Clock clock) {
  ++visits.in_red;
  green.join();
  baton.to(next_runner(self.id(), clock.tick));
}

void take_over(With<Baton>, Red& red, Optional<Shield>& shield, Clock clock) {
  red.join();
  shield.add({static_cast<i32>(clock.tick)});
}

TEST_CASE("when only a few rows change, selections and counts still follow") {
  const Id one_in = GENERATE(100, 2000);
  Books books(runners);
  for (Id id = 0; id < runners; id += one_in) books.red[id] = 1;
  for (u64 tick = 1; tick <= 10; ++tick) {
    Numbers red(runners);
    for (Id id = 0; id < runners; ++id) {
      if (books.red[id] == 0) continue;
      ++books.red_visits[id];
      books.green[id] = red[next_runner(id, tick)] = 1;
      books.shield[next_runner(id, tick)] = static_cast<double>(tick);
    }
    books.red = red;
    for (Id id = 0; id < runners; ++id) books.green[id] *= 1 - red[id];
  }
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          model.rules(Rules{one_in});
          model.table<Thing, [](Red& red, const Self& self, Param<Rules> rules) {
            red.set(self.id() % rules->one_in == 0);
          }>(runners);
          model.systems<pass_on, take_over>({"pass_on", "take_over"});
        },
        layout);
    CHECK(world.step(10).column("thing", "in_red") == books.red_visits);
    CHECK(world.column("thing", "strength") == books.shield);
    CHECK(world.series("red") == std::reduce(books.red.begin(), books.red.end()));
    CHECK(world.series("green") == std::reduce(books.green.begin(), books.green.end()));
  });
}

TEST_CASE("a newborn can start with presence and components, and a death leaves them all") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Thing>();
          model
              .system<[](Spawn<Thing> spawn) {
                spawn(Shield{7}, In<Tall>{}, In<Green>{}, In<Red>{false});
                spawn();
              }>("spawn")
              .every(2);
          model.system<[](With<Tall>, Self self) { self.die(); }>("fell");
        },
        layout);
    CHECK(world.step(2).column("thing", "strength") == Numbers{7, 0});
    CHECK(world.column("thing", "green") == Numbers{1, 0});
    CHECK(world.series("has_shield") == 1);
    CHECK(world.events("entered") == std::vector<Id>{0, 0, 0});
    CHECK(world.step().column("thing", "id") == Numbers{1});
    CHECK(world.series("green") + world.series("tall") + world.series("has_shield") == 0);
  });
}

struct Speed {
  double speed = 2;
};
struct Trip {
  std::array<float, 2> legs;
  Offset<i32> home;
};

TEST_CASE("a system runs over every table that has what it names") {
  using Cart = Table<"cart", Speed, Trip>;
  World world([](Model& model) {
    model.table<Table<"horse", Trip, Shield, Speed>>(2);
    model.table<Cart>(1);
    model.table<Table<"stone", Trip>>(1);
    model.system<[](Trip& trip, const Speed& by) { trip.legs[1] += static_cast<float>(by.speed); }>("motion");
    model.system<[](Trip& trip, Without<Cart>, Without<Shield>) { trip.home.y = 5; }>("rest");
  });
  world.step(3);
  CHECK(world.column("horse", "legs_1") == Numbers{6, 6});
  CHECK(world.column("cart", "legs_1") == Numbers{6});
  CHECK(world.column("stone", "legs_1") == Numbers{0});
  CHECK(world.column("stone", "home_y") == Numbers{5});
  CHECK(world.column("horse", "home_y") == Numbers{0, 0});
}

TEST_CASE("births get ids by system, table, parent and child") {
  using Child = Table<"child", Shield>;
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Table<"parent", Speed>>(40);
          model.table<Child>();
          model.system<[](const Speed&, const Self& self, Spawn<Child> spawn) {
            for (i32 child = 0; child < 2; ++child) spawn(Shield{2 * static_cast<i32>(self.id()) + child});
          }>("twins");
          model.system<[](Spawn<Child> spawn) { spawn(Shield{80}); }>("foundling");
        },
        layout);
    Numbers expected(81);
    std::iota(expected.begin(), expected.end(), 0);
    CHECK(world.step().column("child", "strength") == expected);
    CHECK(world.column("child", "id").front() == 40);
  });
}

void survey(const Speed& thing, const Self& self, Into<Min<"least">> least, Into<Max<"last", i64>> last,
            Into<Sum<"total">> total) {
  least.add(thing.speed - static_cast<double>(self.id()));
  last.add(-static_cast<i64>(self.id()) - 1);
  total.add(thing.speed);
}

TEST_CASE("later systems read reductions in the same tick") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Table<"thing", Speed>>(100);
          model.system<survey>("survey");
          model.system<[](Speed& thing, Result<Sum<"total">> total) { thing.speed = *total / 50; }>("double");
          model.measure<Min<"least">, Max<"last", i64>, Sum<"total">>();
        },
        layout);
    CHECK(world.series("total") == 200);
    CHECK(world.step(3).column("thing", "speed") == Numbers(100, 16));
    CHECK(world.series("least") == 8 - 99);
    CHECK(world.series("last") == -1);
  });
}

}  // namespace
}  // namespace lockstep::test::presence_test
