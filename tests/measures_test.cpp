// Reductions and the series: exact sums, missing values, and which world a measure sees.
#include <cmath>

#include "tests/support/worlds.hpp"

namespace lockstep::test::measures_test {
namespace {

struct Purse {
  i64 coins;
};
using Sick = Presence<"sick">;
using Person = Table<"person", Purse, Sick>;
using Whole = Sum<"whole", i64>;
using Real = Sum<"real">;
using Least = Min<"least", i64>;
using Most = Max<"most">;

constexpr i64 largest = std::numeric_limits<i64>::max();

template <auto Function, class... Measures>
World measured(const Layout& layout, u64 people = 100) {
  const auto define = [=](Model& model) {
    model.table<Person>(people);
    model.system<Function>("measure");
    model.measure<Measures...>();
  };
  return {define, layout};
}

TEST_CASE("a sum of integers is exact however large its parts, and an error if the total does not fit") {
  under_each_layout([](const Layout& layout) {
    constexpr auto there_and_back = [](With<Person>, const Self& self, Into<Whole> whole) {
      for (const i64 part : {largest, largest, i64{7}}) whole.add(self.id() < 50 || part == 7 ? part : -part);
    };
    CHECK(measured<there_and_back, Whole>(layout).series("whole") == 700);
    constexpr auto lowest = [](With<Person>, Into<Whole> whole) { whole.add(-(i64{1} << 62)); };
    CHECK(measured<lowest, Whole>(layout, 2).series("whole") == -0x1p63);
    CHECK_THROWS_WITH((measured<lowest, Whole>(layout, 3)), says("tick 0: the sum whole is too large for an i64"));
    const auto read = [](Model& model) {
      model.table<Person>(2);
      model.system<[](Purse& purse, Into<Whole> whole) { whole.add(purse.coins += 2'500'000'000'000'000'000); }>("add");
      model.system<[](Result<Whole> whole) {
        if (*whole <= 0) throw std::runtime_error("it saw a wrapped sum");
      }>("read");
    };
    CHECK_THROWS_WITH(World(read, layout).step(2), says("tick 2: the sum whole is too large"));
  });
}

TEST_CASE("several additions by one row are exact") {
  under_each_layout([](const Layout& layout) {
    constexpr auto cancel = [](With<Person>, Into<Real> real) {
      for (const double part : {1e16, 1.0, -1e16}) real.add(part);
    };
    CHECK(measured<cancel, Real>(layout).series("real") == 100);
    // Two doubles cannot hold these, and the first two overflow.
    constexpr auto spread = [](With<Person>, const Self& self, Into<Real> real) {
      const double huge = self.id() % 7 == 0 ? 1e308 : 0;
      real.add(huge), real.add(huge), real.add(1e100), real.add(0.25), real.add(-1e100), real.add(-huge),
          real.add(-huge);
    };
    CHECK(measured<spread, Real>(layout).series("real") == 25);
  });
}

TEST_CASE("a minimum or maximum of nothing is missing, and one of the extreme value is not") {
  constexpr auto extremes = [](With<Person>, const Self& self, Into<Least> least, Into<Most> most, Clock clock) {
    if (self.id() == 77 && clock.tick == 1) least.add(largest);
    most.add(self.id() == 77 && clock.tick == 1 ? -std::numeric_limits<double>::infinity() : std::nan(""));
  };
  under_each_layout([&](const Layout& layout) {
    World world = measured<extremes, Least, Most>(layout);
    for (const bool is_missing : {true, false, true}) {
      CHECK((is_missing ? std::isnan(world.series("least")) : world.series("least") == 0x1p63));
      CHECK((is_missing ? std::isnan(world.series("most")) : std::isinf(world.series("most"))));
      world.step();
    }
  });
}

TEST_CASE("a measure is missing in the ticks that skip its system, whether or not a system reads it") {
  const bool is_read = GENERATE(false, true);
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          model.table<Person>(9);
          model
              .system<[](With<Person>, Into<Whole> whole, Clock clock) { whole.add(static_cast<i64>(clock.tick)); }>(
                  "add")
              .every(3);
          if (is_read) model.system<[](Purse& purse, Result<Whole> whole) { purse.coins = *whole; }>("read");
          model.measure<Whole>();
        },
        layout);
    for (int tick = 0; tick <= 7; ++tick, world.step())
      CHECK((tick % 3 == 0 ? world.series("whole") == 9 * tick : std::isnan(world.series("whole"))));
    CHECK(world.column("person", "coins") == Numbers(9, is_read ? 54 : 0));
  });
}

using Young = Count<"sick_young">;
using Old = Count<"sick_old">;
using Everyone = Count<"everyone">;

void infect(Sick& sick, Self self, Spawn<Person> spawn, Random random) {
  if (random.chance(0.1)) sick.join();
  if (random.chance(0.1)) self.die();
  if (random.chance(0.15)) spawn();
}

void survey(With<Sick>, const Self& self, Into<Young> young, Into<Old> old) {
  young.add(self.id() % 2 == 0 ? 1 : 0);
  old.add(self.id() % 2 == 1 ? 1 : 0);
}

void census(With<Person>, Into<Everyone> everyone) { everyone.add(1); }

TEST_CASE("systems that only measure, at the end of a tick, see the world that the series counts") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Person>(1000);
          model.system<infect>("infect");
          model.system<survey>("survey");
          model.system<census>("census");
          model.measure<Young, Old, Everyone>();
        },
        layout);
    for (int tick = 1; tick <= 3; ++tick) {
      REQUIRE(world.step().series("sick") > 50 * tick);
      CHECK(world.series("sick_young") + world.series("sick_old") == world.series("sick"));
      CHECK(world.series("everyone") == world.series("person"));
    }
  });
}

TEST_CASE("a measure that another system follows sees the world as it is at its turn") {
  World world([](Model& model) {
    model.table<Person>(1000);
    model.system<infect>("infect");
    model.system<census>("census");
    model.system<[](Purse& purse) { ++purse.coins; }>("earn");
    model.measure<Everyone>();
  });
  CHECK(world.step().series("everyone") == 1000);
  CHECK(world.series("person") != 1000);
}

struct Raster {
  std::array<float, 65536> heights;
};
struct Padded {
  u8 first = 3;
  std::array<double, 1024> values;
};
struct Mixed {
  const char* name;
  double weights[20];
};

TEST_CASE("rules and globals can hold large arrays") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          auto raster = std::make_unique<Raster>();
          raster->heights[60'003] = 5;
          model.rules(*raster);
          model.rules(Mixed{"mixed", {0, 0, 0, 2}});
          model.table<Person>(5);
          model.system<[](Global<Raster> raster, Global<Padded> padded) {
            raster->heights[60'002] += 10;
            padded->values[1001] += 100 * padded->first;
          }>("write");
          model.system<[](Purse& purse, const Self& self, Param<Raster> rules, Param<Mixed> mixed,
                          Global<const Raster> raster, Global<const Padded> padded) {
            const Id id = self.id();
            purse.coins = static_cast<i64>(rules->heights[60'000 + id] * mixed->weights[id] +
                                           raster->heights[60'000 + id] + padded->values[1000 + id]);
          }>("read");
        },
        layout);
    world.step().reload(layout);
    CHECK(world.step().column("person", "coins") == Numbers{0, 600, 20, 10, 0});
  });
}

}  // namespace
}  // namespace lockstep::test::measures_test
