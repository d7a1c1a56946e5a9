#include <fmt/format.h>

#include <numeric>

#include "tests/support/worlds.hpp"

namespace lockstep::test::space_test {
namespace {

template <class T>
struct Point {
  T x, y;
};
struct Label {
  u32 label;
};
/// The digest depends on the order in which neighbours were met.
struct Seen {
  u32 count, digest;
  double dx;
};
struct Walked {
  Seen walked;
};
struct Folded {
  Seen folded;
};

void meet(Seen& seen, u32 label, double dx) { seen = {seen.count + 1, seen.digest * 31 + label, seen.dx + dx}; }

template <class T>
struct Searching {
  using Thing = Table<"thing", Point<T>, Label, Walked, Folded>;
  using Other = Table<"other", Point<T>, Label>;

  template <class Target>
  static void walk(Walked& result, Near<Target, Label> others) {
    for (const auto other : others) meet(result.walked, other.template get<Label>().label, other.offset().x);
  }
  static void step(Seen& seen, Offset<T> offset, const Label& other) { meet(seen, other.label, offset.x); }
  template <class Target>
  static void fold(Folded& result, Fold<Target, step> seen) {
    result.folded = seen;
  }

  static std::function<void(Model&)> model(Space space, double radius, bool among_others) {
    return [=](Model& m) {
      m.space<Point<T>>(space);
      m.table<Thing>();
      m.table<Other>();
      (among_others ? m.system<walk<Other>, fold<Other>>("look") : m.system<walk<Thing>, fold<Thing>>("look"))
          .within(radius);
    };
  }
};

template <class T>
Values files_of(const std::vector<Point<T>>& things, const std::vector<Point<T>>& others = {}) {
  const auto file = [](const std::vector<Point<T>>& points) {
    std::string text = "id,x,y,label,walked_count,walked_digest,walked_dx,folded_count,folded_digest,folded_dx\n";
    for (std::size_t i = 0; i < points.size(); ++i)
      text += fmt::format("{0},{1},{2},{0},0,0,0,0,0,0\n", i, points[i].x, points[i].y);
    return text;
  };
  return {{"thing", file(things)}, {"other", file(others)}};
}

template <class T>
std::vector<Point<T>> scatter(Dice& dice, const Space& space, double radius) {
  const double spread =
      dice.one_of({1.0, 1.0, std::min(4 * radius / space.width, 1.0)});  // Sometimes a cluster on the seam.
  const auto coordinate = [&](double low, double extent) {
    double fraction = dice.below(8) == 0 ? dice.below(8) / 8.0 : dice.uniform(-0.5, 0.5) * spread;
    fraction -= std::floor(fraction);
    const auto value =
        static_cast<T>(std::is_integral_v<T> ? std::floor(low + fraction * extent) : low + fraction * extent);
    return value < static_cast<T>(low + extent) ? value : static_cast<T>(low);
  };
  std::vector<Point<T>> points(dice.one_of({0, 1, 30, 200}));
  for (Point<T>& point : points) point = {coordinate(space.left, space.width), coordinate(space.bottom, space.height)};
  return points;
}

/// Whether b is within reach of a, and the offset in x, by arithmetic that needs no index. The scale keeps squares
/// finite.
template <class T>
std::pair<bool, double> reaches(Point<T> a, Point<T> b, const Space& space, double radius) {
  const auto shortest = [&](T d, double low, double size) {
    const T extent = static_cast<T>(low + size) - static_cast<T>(low);
    return !space.wraps ? d : d > extent / 2 ? d - extent : d < -(extent / 2) ? d + extent : d;
  };
  const T dx = shortest(b.x - a.x, space.left, space.width);
  const T dy = shortest(b.y - a.y, space.bottom, space.height);
  if constexpr (std::is_integral_v<T>) {
    return {std::max(std::abs(dx), std::abs(dy)) <= radius, dx};
  } else {
    if (radius == 0) return {dx == 0 && dy == 0, dx};
    const auto square = [&](T value) {
      return std::ldexp(value, -std::ilogb(radius)) * std::ldexp(value, -std::ilogb(radius));
    };
    return {square(dx) + square(dy) <= square(static_cast<T>(radius)), dx};
  }
}

template <class T>
void check_search(const Space& space, double radius, const std::vector<Point<T>>& things,
                  const std::vector<Point<T>>& others, bool among_others) {
  CAPTURE(space.width, space.height, space.left, space.wraps, space.cell, radius, among_others);

  under_each_layout([&](const Layout& layout) {
    World world(Searching<T>::model(space, radius, among_others), layout, {.tables = files_of(things, others)});
    world.step();
    const engine::Geometry& geometry = world.schema().spaces.front();
    std::vector<u32> canonical(others.size());
    std::iota(canonical.begin(), canonical.end(), 0);
    std::ranges::sort(canonical, {}, [&](u32 i) {
      const std::array cells{geometry.axes[0].cell(others[i].x), geometry.axes[1].cell(others[i].y)};
      return std::tuple(cells.at(geometry.major_axis), cells.at(1 - geometry.major_axis), i);
    });
    std::map<std::string, Numbers> expected{{"count", {}}, {"digest", {}}, {"dx", {}}};
    for (u32 i = 0; i < things.size(); ++i) {
      Seen seen{};
      for (const u32 j : canonical) {
        if (const auto [near, dx] = reaches(things[i], others[j], space, radius); near && (among_others || i != j))
          meet(seen, j, dx);
      }
      expected["count"].push_back(seen.count);
      expected["digest"].push_back(seen.digest);
      expected["dx"].push_back(seen.dx);
    }
    for (const auto& [name, values] : expected) {
      REQUIRE(world.column("thing", "walked_" + name) == values);
      REQUIRE(world.column("thing", "folded_" + name) == values);
    }
  });
}

template <class T>
void check_random_world(u64 seed) {
  Dice dice(seed);
  const double unit = std::is_integral_v<T> ? 1
                      : sizeof(T) == 4      ? dice.one_of({1.0, 0.37, 1e-25, 1e25})
                                            : dice.one_of({1.0, 0.37, 1e-250, 1e250});
  const auto size = [&] { return unit * dice.one_of({1, 2, 7, 20, 100, 1'000'000}); };
  Space space{size(), size(), unit * dice.one_of({0, -50, 13}), unit * dice.one_of({0, -50}), dice.below(3) != 0};
  const double radius = dice.one_of({0.0, unit, 2.5 * unit, 10 * unit, space.width / 2, space.height * 3});
  space.cell = dice.one_of({0.0, 0.0, radius / 3, radius * 4});
  const bool among_others = dice.below(3) == 0;
  const auto things = scatter<T>(dice, space, radius);
  const auto others = among_others ? scatter<T>(dice, space, radius) : things;
  CAPTURE(seed);
  check_search(space, radius, things, others, among_others);
}

TEST_CASE("neighbour search equals brute force for any radius, extent and position") {
  for (u64 seed = 0; seed < 150; ++seed) {
    check_random_world<float>(seed);
    check_random_world<double>(seed + 1000);
    check_random_world<i32>(seed + 2000);
  }
}

/// At most one to a cell, but now and then for one pair.
std::vector<Point<i32>> crowd(Dice& dice, const Space& space) {
  std::vector<Point<i32>> points;
  const double share = dice.one_of({0.2, 0.5, 0.9, 1.0});
  for (i32 x = 0; x < space.width; ++x) {
    for (i32 y = 0; y < space.height; ++y) {
      if ((*dice).chance(share))
        points.push_back({x + static_cast<i32>(space.left), y + static_cast<i32>(space.bottom)});
    }
  }
  if (!points.empty() && dice.below(6) == 0) points.push_back(points[dice.below(points.size())]);
  return points;
}

TEST_CASE("on a crowded grid too, it equals brute force") {
  for (u64 seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const auto size = [&] { return dice.one_of({1.0, 2.0, 4.0, 7.0, 21.0, 38.0}); };
    const Space space{size(), size(), dice.one_of({0.0, -50.0}), dice.one_of({0.0, 13.0}), dice.below(2) == 0, 1};
    const double radius = dice.one_of({0.0, 1.0, 2.5, 5.0});
    const bool among_others = dice.below(3) == 0;
    const auto things = crowd(dice, space);
    CAPTURE(seed);
    check_search(space, radius, things, among_others ? crowd(dice, space) : things, among_others);
  }
}

using Marked = Presence<"marked">;
using Tile = Table<"tile", Point<i32>, Label, Folded, Marked>;

void lay(Point<i32>& point, Label& tile, Marked& marked, const Self& self) {
  tile.label = static_cast<u32>(self.id());
  point = {2 * static_cast<i32>(tile.label % 20), static_cast<i32>(tile.label / 20)};
  marked.set(tile.label % 3 == 0);
}

void compare_tiles(Seen& seen, Offset<i32> offset, const Label& other, Own<Label> own, const Marked& marked) {
  if (static_cast<i32>(other.label - own.label) != offset.y * 20 + offset.x / 2) throw std::logic_error("a stranger");
  seen.count += marked ? 1 : 0;
}

TEST_CASE("a fold's step runs only for true pairs, and sees their presence") {
  Numbers expected;
  for (i32 tile = 0; tile < 200; ++tile) {
    double& count = expected.emplace_back();
    for (i32 other = 0; other < 200; other += 3)
      count += other != tile && std::abs(other % 20 - tile % 20) <= 1 && std::abs(other / 20 - tile / 20) <= 2 ? 1 : 0;
  }
  under_each_layout([&](const Layout& layout) {
    World world(
        [](Model& model) {
          model.space<Point<i32>>({.width = 40, .height = 40, .wraps = false});
          model.table<Tile, lay>(200);
          model.system<[](Folded& tile, Fold<Tile, compare_tiles> seen) { tile.folded = seen; }>("look").within(2);
        },
        layout);
    CHECK(world.step().column("tile", "folded_count") == expected);
  });
}

using Marcher = Table<"marcher", Point<i32>, Folded>;
using Follower = Table<"follower", Point<i32>, Folded>;

void chequer(Point<i32>& point, const Self& self) {
  const auto index = static_cast<i32>(self.id() % 200);
  point = {2 * (index % 10) + index / 10 % 2, index / 10};
}

void tally(Seen& seen, Offset<i32> /*offset*/) { ++seen.count; }

void march(Point<i32>& point, Folded& result, Fold<Marcher, tally> seen) {
  result.folded = seen;
  point = {point.x + 1'000'001, point.y + 2};
}

TEST_CASE("on a crowded grid, a fold sees its neighbours where they stood before they moved") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.space<Point<i32>>({.width = 20, .height = 20});
          model.table<Marcher, chequer>(200);
          model.table<Follower, chequer>(200);
          model.system<march>("march").within(1);
        },
        layout);
    for (int tick = 0; tick < 3; ++tick) {
      REQUIRE(world.step().column("marcher", "folded_count") == Numbers(200, 4));
      REQUIRE(world.column("follower", "folded_count") == Numbers(200, 5));
    }
  });
}

Numbers look(const Layout& layout, Space space, double radius, const std::vector<Point<double>>& points,
             const std::string& column) {
  World world(Searching<double>::model(space, radius, false), layout, {.tables = files_of(points)});
  world.step();
  REQUIRE(world.column("thing", "walked_" + column) == world.column("thing", "folded_" + column));
  return world.column("thing", "walked_" + column);
}

TEMPLATE_TEST_CASE("a cell starts at the least position that lies in it", "", float, double, i32) {
  const auto [low, cells] = GENERATE(table<double, i32>({{0, 1}, {0, 7}, {-50, 33}, {-100, 100}, {1e6, 91}}));
  const engine::Axis axis{.low = low, .high = low + 100, .per_cell = cells == 1 ? 0 : cells / 100.0, .cells = cells};
  for (i32 cell = 1; cell < cells; ++cell) {
    const auto start = axis.start_of<TestType>(cell);
    const auto before =
        static_cast<TestType>(std::is_integral_v<TestType> ? start - 1 : std::nextafter(start, start - 1));
    REQUIRE(axis.cell(start) == cell);
    REQUIRE(axis.cell(before) == cell - 1);
  }
  REQUIRE(axis.start_of<TestType>(0) < axis.low);
  REQUIRE(axis.start_of<TestType>(cells) > axis.high);
}

TEST_CASE("on a torus each neighbour counts once, at its shortest offset, wherever the origin is") {
  under_each_layout([](const Layout& layout) {
    const Space torus{100, 100};
    CHECK(look(layout, torus, 51, {{0, 0}, {50, 0}, {50, 50}}, "count") == Numbers{1, 2, 1});
    CHECK(look(layout, torus, 100, {{0, 0}, {50, 0}, {50, 50}}, "count") == Numbers{2, 2, 2});
    CHECK(look(layout, torus, 5, {{51, 7}, {49, 7}, {99, 7}, {1, 7}}, "dx") == Numbers{-2, 2, 2, -2});
    Dice dice(5);
    std::vector<Point<double>> points(120);
    for (auto& point : points) point = {1.0 * dice.below(100), 1.0 * dice.below(100)};
    const std::array expected{look(layout, torus, 10, points, "count"), look(layout, torus, 10, points, "dx")};
    for (auto& point : points) point = {point.x - 50, point.y - 50};
    CHECK(look(layout, {100, 100, -50, -50}, 10, points, "count") == expected[0]);
    CHECK(look(layout, {100, 100, -50, -50}, 10, points, "dx") == expected[1]);
  });
}

TEST_CASE("a crowd in one spot has all of itself as neighbours") {
  const std::vector<Point<double>> points(700, {3, 3});
  CHECK(look({}, {100, 100}, 1, points, "count") == Numbers(700, 699));
}

template <class T>
struct Stride {
  T dx, dy;
};

template <class T>
Point<double> stride(const Layout& layout, Space space, const std::string& row) {
  World world(
      [&](Model& model) {
        model.space<Point<T>>(space);
        model.table<Table<"walker", Point<T>, Stride<T>>>();
        model.system<[](Point<T>& point, const Stride<T>& by) { point = {point.x + by.dx, point.y + by.dy}; }>("walk");
      },
      layout, {.tables = {{"walker", "x,y,dx,dy\n" + row}}});
  world.step();
  return {world.column("walker", "x").at(0), world.column("walker", "y").at(0)};
}

template <class T>
void check_strides(const Layout& layout) {
  const auto ends_at = [&](Space space, const std::string& row, double x, double y) {
    const Point<double> end = stride<T>(layout, space, row);
    return end.x == x && end.y == y;
  };
  CHECK(ends_at({12, 10}, "11,9,3,1", 2, 0));
  CHECK(ends_at({12, 10}, "11,9,12003,-100000", 2, 9));
  CHECK(ends_at({12, 10, -6, -100}, "5,-91,-1212,21", 5, -100));
  const double inset = std::is_integral_v<T> ? 1 : 0;
  CHECK(ends_at({.width = 12, .height = 10, .wraps = false}, "11,9,30,-30", 12 - inset, 0));
  if (inset == 0) CHECK(ends_at({12, 10}, "0,0,-1e-30,0", 0, 0));
}

TEST_CASE("positions wrap or stop at the edge, however far they go") {
  under_each_layout([](const Layout& layout) {
    check_strides<float>(layout);
    check_strides<double>(layout);
    check_strides<i32>(layout);
  });
}

using Spot = Point<float>;
struct Age {
  u64 ticks;
};
using Walker = Table<"walker", Spot, Age>;

TEST_CASE("a position that is not finite is an error that names the tick, system and entity") {
  const bool wraps = GENERATE(true, false);
  const float bad = GENERATE(std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity());
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          model.rules(Spot{bad, 0});
          model.space<Spot>({.width = 10, .height = 10, .wraps = wraps});
          model.table<Walker>(50);
          model.system<[](Spot& spot, const Self& self, Clock clock, Param<Spot> rules) {
            spot.y = clock.tick == 3 && self.id() == 41 ? rules->x : 1;
          }>("stray");
        },
        layout);
    CHECK_THROWS_WITH(world.step(5), says("tick 3, system stray: walker 41: its position is not a finite number"));
  });
}

struct Nowhere {
  float x = 0, y = std::numeric_limits<float>::quiet_NaN();
};

TEST_CASE("a default position that is not finite is refused") {
  const auto define = [](Model& model) {
    model.space<Nowhere>({.width = 10, .height = 10});
    model.table<Table<"ghost", Nowhere>>(3);
  };
  CHECK_THROWS_WITH(World(define), says("the default position of ghost is not a finite number"));
}

void leap(Spot& spot, Age& age, Random random) {
  spot = {spot.x + random.uniform(-1.F, 1.F), spot.y + random.uniform(-300.F, 300.F)};
  ++age.ticks;
}

TEST_CASE("an entity that leaps between slices runs exactly once a tick") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.space<Spot>({.width = 50, .height = 100});
          model.table<Walker>(300);
          model.system<leap>("leap");
          model.system<[](Near<Walker>) {}>("look").within(2);
        },
        layout);
    for (int tick = 1; tick <= 20; ++tick) REQUIRE(world.step().column("walker", "ticks") == Numbers(300, tick));
  });
}

void close_in(Spot& spot, Near<Walker, Spot> others) {
  if (const auto other = others.nearest()) spot = other->get<Spot>();
}

TEST_CASE("a system sees its neighbours as they stood before it began") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.space<Spot>({.width = 10, .height = 40, .cell = 1});
          model.table<Walker>();
          model.system<close_in>("close_in").within(15);
        },
        layout, {.tables = {{"walker", "x,y,ticks\n1,10,0\n1,19,0\n1,21,0\n1,23,0\n"}}});
    CHECK(world.step().column("walker", "y") == Numbers{19, 21, 19, 21});  // A tie goes to the lower id.
  });
}

}  // namespace
}  // namespace lockstep::test::space_test
