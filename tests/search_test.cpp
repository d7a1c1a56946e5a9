// Searches in three dimensions, between walls, with an entity's own radius and for the nearest, against brute force.
#include "tests/support/worlds.hpp"

namespace lockstep::test::search_test {
namespace {

template <class T>
struct Flat {
  T x, y;
};
template <class T>
struct Solid {
  T x, y, z;
};
struct Tag {
  u32 tag;
};
struct Sight {
  float sight;
};
struct Seen {
  u32 count, tags, order;
};
struct Results {
  Seen walked, folded;
};
struct Search {
  Space space;
  double radius = 0;  ///< 0 for none.
  u32 nearest = 0;
  bool has_own_radius = false;
};

void meet(Seen& seen, u32 tag) { seen = {seen.count + 1, seen.tags + tag * tag, seen.order * 31 + tag}; }

template <class T, std::size_t Axes>
struct Searching {
  using Point = std::conditional_t<Axes == 2, Flat<T>, Solid<T>>;
  using Thing = Table<"thing", Point, Tag, Sight, Results>;

  // Quarters are exact, so brute force needs no rounding, and many distances tie.
  static void move(Point& at, Tag& tag, Sight& own, const Self& self, Random random, Param<Search> search) {
    const auto along = [&](double low, double size) {
      return static_cast<T>(low + std::floor(random.uniform(0.0, size) * 4) / 4 + 64) - 64;
    };
    at.x = along(search->space.left, search->space.width);
    at.y = along(search->space.bottom, search->space.height);
    if constexpr (Axes == 3) at.z = along(search->space.front, search->space.depth);
    tag = {static_cast<u32>(self.id())};
    own = {static_cast<float>(std::floor(random.uniform() * (search->radius + 1)))};
    own.sight = std::min(own.sight, static_cast<float>(search->radius));
  }
  static void walk(Results& results, Near<Thing, Tag> others) {
    results.walked = {};
    for (const auto other : others) meet(results.walked, other.template get<Tag>().tag);
  }
  static void step(Seen& seen, Offset<T, Axes> /*offset*/, const Tag& other) { meet(seen, other.tag); }
  static void fold(Results& results, Fold<Thing, step> seen) { results.folded = seen; }

  static void define(Model& model, const Search& search, u64 count) {
    model.rules(search);
    model.space<Point>(search.space);
    model.table<Thing, move>(count);
    model.system<move>("move");
    System look = model.system<walk, fold>("look");
    if (search.radius > 0 && search.has_own_radius) look.within<Sight>(search.radius);
    if (search.radius > 0 && !search.has_own_radius) look.within(search.radius);
    if (search.nearest > 0) look.nearest(search.nearest);
  }
};

void check_against_brute_force(const World& world, const Search& search, std::size_t axes, bool is_grid) {
  std::vector<Numbers> at{world.column("thing", "x"), world.column("thing", "y")};
  if (axes == 3) at.push_back(world.column("thing", "z"));
  const Numbers sizes{search.space.width, search.space.height, search.space.depth};
  const Numbers sight = world.column("thing", "sight");
  Numbers counts, tags;
  for (u32 own = 0; own < sight.size(); ++own) {
    std::vector<std::tuple<double, double, u32>> found;
    for (u32 other = 0; other < sight.size(); ++other) {
      double squares = 0, sum = 0, most = 0;
      for (std::size_t axis = 0; axis < axes; ++axis) {
        double apart = std::abs(at[axis][own] - at[axis][other]);
        if (search.space.wraps.axes[axis]) apart = std::min(apart, sizes[axis] - apart);
        squares += apart * apart;
        sum += apart;
        most = std::max(most, apart);
      }
      const bool by_faces = search.space.neighbours == 2 * axes;
      const double distance = !is_grid ? std::sqrt(squares) : by_faces ? sum : most;
      if (other != own && (search.radius == 0 || distance <= (search.has_own_radius ? sight[own] : search.radius)))
        found.emplace_back(distance, squares, other);
    }
    std::ranges::sort(found);
    if (search.nearest > 0 && found.size() > search.nearest) found.resize(search.nearest);
    Seen seen{};
    for (const auto& other : found) meet(seen, std::get<2>(other));
    counts.push_back(seen.count);
    tags.push_back(seen.tags);
  }
  REQUIRE(world.column("thing", "walked_count") == counts);
  REQUIRE(world.column("thing", "walked_tags") == tags);
  REQUIRE(world.column("thing", "folded_count") == counts);
  REQUIRE(world.column("thing", "folded_order") == world.column("thing", "walked_order"));
}

template <class T, std::size_t Axes>
void check_random_searches() {
  constexpr bool is_grid = std::is_integral_v<T>;
  for (u64 seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const auto size = [&] { return dice.one_of({3.0, 8.0, 21.0}); };
    Search search{.space = {.width = size(), .height = size(), .left = dice.one_of({0.0, -5.0})}};
    search.space.wraps = {dice.below(2) == 0, dice.below(2) == 0, dice.below(2) == 0};
    search.space.cell = dice.one_of({0.0, 0.0, 1.0, 4.0});
    if (Axes == 3) search.space.depth = size();
    if (Axes == 3) search.space.front = dice.one_of({0.0, 7.0});
    if (is_grid && dice.below(2) == 0) search.space.neighbours = 2 * Axes;
    search.nearest = dice.one_of({0U, 0U, 1U, 7U});
    search.radius = dice.one_of({1.0, 2.0, 5.0, search.nearest > 0 ? 0.0 : 3.0});
    search.has_own_radius = search.radius > 0 && dice.below(3) == 0;
    const u64 count = dice.one_of({1, 20, 250});
    CAPTURE(seed, count, search.radius, search.nearest, search.has_own_radius, search.space.neighbours);
    check_everywhere([&](Model& model) { Searching<T, Axes>::define(model, search, count); }, 2,
                     [&](const World& world) { check_against_brute_force(world, search, Axes, is_grid); }, seed);
  }
}

TEST_CASE("every kind of search finds what brute force does, in a plane") { check_random_searches<float, 2>(); }
TEST_CASE("every kind of search finds what brute force does, in a box") { check_random_searches<double, 3>(); }
TEST_CASE("every kind of search finds what brute force does, on a grid") { check_random_searches<i32, 2>(); }
TEST_CASE("every kind of search finds what brute force does, on a solid grid") { check_random_searches<i32, 3>(); }

struct Ring {
  i32 count;
};
void add_ring(Ring& ring, Offset<i32> /*to*/) { ++ring.count; }

TEST_CASE("a lattice has four, six or eight neighbours in each ring") {
  using Tile = Table<"tile", Flat<i32>, Ring>;
  const u32 neighbours = GENERATE(4U, 6U, 8U);
  const i32 radius = GENERATE(1, 3);
  check_everywhere(
      [&](Model& model) {
        model.space<Flat<i32>>({.width = 40, .height = 12, .neighbours = neighbours});
        model.lattice<Tile>();
        model.system<[](Ring& own, Fold<Tile, add_ring> ring) { own = ring; }>("look").within(radius);
      },
      1,
      [&](const World& world) {
        CHECK(world.column("tile", "count") == Numbers(480, neighbours * radius * (radius + 1) / 2.0));
      });
}

}  // namespace
}  // namespace lockstep::test::search_test
