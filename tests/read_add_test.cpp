// Reading and adding by id and by position, against brute force.
#include <lockstep/fields.hpp>

#include "tests/support/worlds.hpp"

namespace lockstep::test::read_add_test {
namespace {

struct Position {
  double x, y;
};
struct Cell {
  i32 x, y;
};
struct Aim {
  Id aim;
  double gift;
};
struct Got {
  double total = 0;
};
struct Least {
  double least = 1e30;
};
struct Most {
  i32 most = -1;
};
struct Heard {
  double heard = 0, second_hand = 0, size = 0;
  bool is_odd = false;
};
using Odd = Presence<"odd">;
template <class... Where>
struct Gossip {
  using Person = Table<"person", Where..., Aim, Got, Least, Most, Heard, Odd>;

  // Adding the great gifts one at a time would lose the small ones.
  static void choose(Where&... at, Aim& own, Got& got, Least& least, Most& most, const Self& self, Random random) {
    ((at = {random.uniform(0.0, 50.0), random.uniform(0.0, 50.0)}), ...);
    const Id aim = self.id() < 20 ? self.id() / 4 : random.below(Id{300});
    own = {aim, self.id() >= 20 ? random.below(100) : self.id() % 2 == 0 ? 0x1p80 : -0x1p80};
    got = {};
    least = {};
    most = {};
  }
  static void give(const Aim& own, const Self& self, Add<Person, Got> add, Lower<Person, Least> lower,
                   Raise<Person, Most> raise) {
    add.to(own.aim, {own.gift});
    lower.to(own.aim, {own.gift});
    raise.to(own.aim, {static_cast<i32>(self.id())});
  }
  static void listen(Heard& heard, const Aim& own, Read<Person, Aim, Odd> people) {
    heard = {-1, -1, static_cast<double>(people.size())};
    if (!people.has(own.aim)) return;
    const auto other = people[own.aim];
    heard.heard = other.gift;
    heard.is_odd = other.template is<Odd>();
    if (people.has(other.aim)) heard.second_hand = people[other.aim].gift;
  }
  static void thin(Self self, Odd& odd, Random random) {
    odd.set(self.id() % 2 == 1);
    if (self.id() >= 20 && random.chance(0.15)) self.die();
  }

  static void define(Model& model) {
    (model.space<Where>({.width = 50, .height = 50}), ...);
    model.table<Person>(300);
    model.system<thin>("thin").then_commit();
    model.systems<choose, give, listen>({"choose", "give", "listen"});
  }
};

void check_gossip(const World& world) {
  const Numbers ids = world.column("person", "id"), aim = world.column("person", "aim");
  const Numbers gift = world.column("person", "gift");
  const auto row_of = [&](double id) { return static_cast<std::size_t>(std::ranges::find(ids, id) - ids.begin()); };
  const std::size_t count = ids.size();
  Numbers total(count), least(count, 1e30), most(count, -1), heard(count, -1), second_hand(count, -1), odd(count);
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t to = row_of(aim[row]);
    if (to == count) continue;
    if (ids[row] >= 20) total[to] += gift[row];
    least[to] = std::min(least[to], gift[row]);
    most[to] = ids[row];
    heard[row] = gift[to];
    odd[row] = std::fmod(aim[row], 2);
    if (row_of(aim[to]) < count) second_hand[row] = gift[row_of(aim[to])];
  }
  CHECK(count < 300);
  CHECK(world.column("person", "total") == total);
  CHECK(world.column("person", "least") == least);
  CHECK(world.column("person", "most") == most);
  CHECK(world.column("person", "heard") == heard);
  CHECK(world.column("person", "second_hand") == second_hand);
  CHECK(world.column("person", "is_odd") == odd);
  CHECK(world.column("person", "size") == Numbers(count, static_cast<double>(count)));
}

TEST_CASE("entities read and add to each other by id, wherever they live") {
  const u64 seed = GENERATE(1, 2, 3);
  check_everywhere(Gossip<>::define, 4, check_gossip, seed);
  check_everywhere(Gossip<Position>::define, 4, check_gossip, seed);
}

TEST_CASE("reading the dead is an error that names the reader, on every layout") {
  using Person = Table<"person", Got>;
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Person>(100);
          model
              .system<[](With<Person>, Self self) {
                if (self.id() == 90) self.die();
              }>("die")
              .then_commit();
          model.system<[](Got& own, const Self& self, Read<Person, Got> people) {
            own = people[self.id() < 5 ? 0 : 90];
          }>("read");
        },
        layout);
    CHECK_THROWS_WITH(world.step(), says("system read: person 5: there is no person 90"));
  });
}

struct Level {
  std::int8_t level = 0;
};

TEST_CASE("only the whole of a sum has to fit its type") {
  using Tank = Table<"tank", Level>;
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Tank>(101);
          model.system<[](With<Tank>, const Self& self, Add<Tank, Level> pour) {
            pour.to(70, self.id() <= 50 ? Level{100} : Level{-100});
          }>("pour");
        },
        layout);
    CHECK(world.step().column("tank", "level")[70] == 100);
    CHECK_THROWS_WITH(world.step(), says("tank 70: with what was added, its level does not fit"));
  });
}

struct Soil {
  double soil;
};
struct Sample {
  double under, between;
};
struct Ground {
  i32 columns, lines;
  bool wraps;
};
using Land = Field<"land", Cell, Soil, Got>;
using Worm = Table<"worm", Position, Sample>;

void weather(Soil& soil, Got& got, Random random) {
  soil = {random.uniform()};
  got = {};
}
void burrow(Position& at, Random random) { at = {random.uniform(-4.0, 12.0), random.uniform(0.0, 32.0)}; }
void taste(Sample& sample, const Position& at, const Self& self, Read<Land, Soil> land, Add<Land, Got> cast) {
  sample = {land.at(at).soil, land.interpolated(at).soil};
  cast.at(at, {static_cast<double>(self.id())});
}

void check_worms(const World& world, const Ground& ground) {
  const Numbers x = world.column("worm", "x"), y = world.column("worm", "y"), ids = world.column("worm", "id");
  const Numbers soil = world.column("land", "soil"), between = world.column("worm", "between");
  const auto cell = [&](double column, double line) {
    const auto inside = [&](double at, i32 size) {
      return ground.wraps ? (static_cast<i32>(at) + size) % size : std::clamp(static_cast<i32>(at), 0, size - 1);
    };
    return static_cast<std::size_t>(inside(line, ground.lines)) * static_cast<std::size_t>(ground.columns) +
           static_cast<std::size_t>(inside(column, ground.columns));
  };
  Numbers under, total(soil.size());
  for (std::size_t row = 0; row < x.size(); ++row) {
    const double across = (x[row] + 4) / 16 * ground.columns, up = y[row] / 32 * ground.lines;
    under.push_back(soil[cell(across, up)]);
    total[cell(across, up)] += ids[row];
    const double left = std::floor(across - 0.5), low = std::floor(up - 0.5);
    double blend = 0;
    for (const double column : {left, left + 1}) {
      for (const double line : {low, low + 1})
        blend += soil[cell(column, line)] * (1 - std::abs(across - 0.5 - column)) * (1 - std::abs(up - 0.5 - line));
    }
    REQUIRE(std::abs(between[row] - blend) < 1e-12);
  }
  CHECK(world.column("worm", "under") == under);
  CHECK(world.column("land", "total") == total);
}

TEST_CASE("entities read and add to a field of any resolution") {
  for (u64 seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    const Ground ground{dice.one_of({1, 5, 16, 50}), dice.one_of({1, 7, 32, 90}), dice.below(2) == 0};
    CAPTURE(ground.columns, ground.lines, ground.wraps);
    const auto define = [&](Model& model) {
      model.space<Position>({.width = 16, .height = 32, .left = -4, .wraps = ground.wraps});
      model.space<Cell, Position>({.width = 1.0 * ground.columns, .height = 1.0 * ground.lines});
      model.table<Land>();
      model.table<Worm>(400);
      model.systems<weather, burrow, taste>({"weather", "burrow", "taste"});
    };
    check_everywhere(define, 3, [&](const World& world) { check_worms(world, ground); }, seed);
  }
}

struct Point {
  float x, y, z;
};
struct Voxel {
  i32 x, y, z;
};
using Air = Field<"air", Voxel, Soil, Got>;

TEST_CASE("a linear field in three dimensions is interpolated exactly") {
  const auto define = [](Model& model) {
    model.space<Point>({.width = 8, .height = 8, .wraps = false, .depth = 8});
    model.space<Voxel, Point>({.width = 8, .height = 16, .depth = 4});
    model.table<Air, [](const Voxel& at, Soil& soil) {
      soil = {(at.x + 0.5) + 10 * (at.y + 0.5) / 2 + 100 * (at.z + 0.5) * 2};
    }>(0);
    model.table<Table<"gnat", Point, Sample>>(200);
    model.system<[](Point& at, Sample& sample, Read<Air, Soil> air, Add<Air, Got> breath, Random random) {
      at = {random.uniform(1.F, 7.F), random.uniform(1.F, 7.F), random.uniform(1.F, 7.F)};
      sample = {at.x + 10.0 * at.y + 100.0 * at.z, air.interpolated(at).soil};
      breath.at(at, {1});
    }>("fly");
  };
  check_everywhere(define, 2, [](const World& world) {
    const Numbers exact = world.column("gnat", "under"), found = world.column("gnat", "between");
    for (std::size_t row = 0; row < exact.size(); ++row) REQUIRE(std::abs(exact[row] - found[row]) < 1e-3);
    CHECK(sum_of(world.column("air", "total")) == 200.0 * static_cast<double>(world.tick()));
  });
}

}  // namespace
}  // namespace lockstep::test::read_add_test
