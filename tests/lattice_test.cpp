// Searches of a lattice take several ways of their own, which must all meet the cells that a plain loop does.
#include <numeric>

#include "tests/support/worlds.hpp"

namespace lockstep::test::lattice_test {
namespace {

struct Spot {
  i32 x, y;
};
struct Label {
  u32 label;
};
/// It depends on the order in which neighbours are met.
struct Digest {
  u32 digest;
};
struct Walked {
  u32 walked;
};
struct Folded {
  u32 folded;
};
struct Holes {
  u64 every;
};
struct Knock {};
using Tile = Table<"tile", Spot, Label, Walked, Folded>;
using Rover = Table<"rover", Spot, Walked, Folded>;

u32 label_of(Id id) { return static_cast<u32>(detail::mix(id + 1)); }
u32 mixed(u32 digest, u32 label, double dx, double dy) {
  return digest * 31 + label + static_cast<u32>(static_cast<i32>(dx) * 5 + static_cast<i32>(dy) * 77);
}

void lay(Label& tile, const Self& self) { tile.label = label_of(self.id()); }
void drop(Spot& spot, Random random) { spot = {random.between(-200, 200), random.between(-200, 200)}; }
void dig(With<Tile>, Self self, Param<Holes> holes) {
  if (holes->every != 0 && self.id() % holes->every == 1) self.die();
}

void walk(Walked& own, Near<Tile, Label> tiles, Send<Knock> knock, const Self& self) {
  for (const auto tile : tiles) {
    own.walked =
        mixed(own.walked, tile.get<Label>().label + static_cast<u32>(tile.id()), tile.offset().x, tile.offset().y);
    if (self.id() % 50 == 0) knock.to(tile);
  }
}
void step(Digest& total, Offset<i32> offset, const Label& tile) {
  total.digest = mixed(total.digest, tile.label, offset.x, offset.y);
}
void fold(Folded& own, Fold<Tile, step> total) { own.folded = total.digest; }
void count_knocks(Label& tile, Inbox<Knock> knocks) { tile.label = static_cast<u32>(knocks.size()); }

void check(const Space& space, double radius, u64 hole_every, const Layout& layout) {
  World world(
      [&](Model& model) {
        model.rules(Holes{hole_every});
        model.space<Spot>(space);
        model.lattice<Tile, lay>();
        model.table<Rover, drop>(30);
        model.setup<dig>("dig");
        model.system<walk, fold>("look").within(radius);
        model.system<count_knocks>("count_knocks");
      },
      layout);
  world.step();
  const Numbers ids = world.column("tile", "id"), xs = world.column("tile", "x"), ys = world.column("tile", "y");
  std::vector<u32> canonical(ids.size());
  std::iota(canonical.begin(), canonical.end(), 0);
  std::ranges::sort(canonical, {}, [&](u32 i) {
    return space.width > space.height ? std::pair(xs[i], ys[i]) : std::pair(ys[i], xs[i]);
  });
  const auto shortest = [&](double d, double size) {
    const double half = std::floor(size / 2);
    return !space.wraps ? d : d > half ? d - size : d < -half ? d + size : d;
  };
  Numbers knocks(ids.size());
  for (const std::string table : {"tile", "rover"}) {
    const Numbers own = world.column(table, "id"), x = world.column(table, "x"), y = world.column(table, "y");
    Numbers walked, folded;
    for (std::size_t i = 0; i < own.size(); ++i) {
      u32 walk_digest = 0, fold_digest = 0;
      for (const u32 j : canonical) {
        const double dx = shortest(xs[j] - x[i], space.width), dy = shortest(ys[j] - y[i], space.height);
        if (std::abs(dx) > radius || std::abs(dy) > radius || ids[j] == own[i]) continue;
        const auto id = static_cast<Id>(ids[j]);
        walk_digest = mixed(walk_digest, label_of(id) + static_cast<u32>(id), dx, dy);
        fold_digest = mixed(fold_digest, label_of(id), dx, dy);
        knocks[j] += static_cast<Id>(own[i]) % 50 == 0 ? 1 : 0;
      }
      walked.push_back(walk_digest);
      folded.push_back(fold_digest);
    }
    REQUIRE(world.column(table, "walked") == walked);
    REQUIRE(world.column(table, "folded") == folded);
  }
  REQUIRE(world.column("tile", "label") == knocks);
}

TEST_CASE("Near and Fold on a lattice equal brute force, for any shape, edge and radius, and with holes") {
  for (u64 seed = 0; seed < 120; ++seed) {
    Dice dice(seed);
    const auto size = [&] { return dice.one_of({1.0, 2.0, 3.0, 4.0, 9.0, 21.0}); };
    const Space space{size(), size(), dice.one_of({0.0, -50.0}), dice.one_of({0.0, 13.0}), dice.below(2) == 0};
    const double radius = dice.one_of({0.0, 1.0, 1.0, 1.5, 2.0, 6.0, 30.0});
    const u64 hole_every = dice.one_of({0, 0, 0, 100});
    CAPTURE(seed, space.width, space.height, space.wraps, radius, hole_every);
    under_each_layout([&](const Layout& layout) { check(space, radius, hole_every, layout); });
  }
}

TEST_CASE("so do they where strips are long enough for whole vectors") {
  const auto [width, height, wraps] = GENERATE(table<double, double, bool>({{67, 70, true}, {70, 66, false}}));
  for (const engine::Simd simd : engine::available_simd())
    check({.width = width, .height = height, .wraps = wraps}, 1, 0, {.slices = 2, .simd = simd, .chunk_rows = 600});
}

void blend(Label& tile, Fold<Tile, step> total) { tile.label = total.digest; }

TEST_CASE("a fold that writes what it reads sees every cell as it stood, in any chunk") {
  constexpr i32 width = 70, height = 75;
  std::vector<u32> labels(std::size_t{width} * height);
  std::ranges::generate(labels, [id = Id{0}]() mutable { return label_of(id++); });
  for (int tick = 0; tick < 3; ++tick) {
    const std::vector<u32> before = labels;
    for (i32 cell = 0; cell < width * height; ++cell) {
      labels[cell] = 0;
      for (i32 square = 0; square < 9; ++square) {
        const i32 dx = square % 3 - 1, dy = square / 3 - 1, x = cell % width + dx, y = cell / width + dy;
        if (square != 4 && x >= 0 && x < width && y >= 0 && y < height)
          labels[cell] = mixed(labels[cell], before[y * width + x], dx, dy);
      }
    }
  }
  const auto define = [](Model& model) {
    model.space<Spot>({.width = width, .height = height, .wraps = false});
    model.lattice<Tile, lay>();
    model.system<blend>("blend").within(1);
  };
  for (const engine::Simd simd : engine::available_simd()) {
    World world(define, {.slices = 2, .threads = 2, .simd = simd, .chunk_rows = 600});
    CHECK(world.step(3).column("tile", "label") == Numbers(labels.begin(), labels.end()));
  }
}

void complain(With<Tile>, Near<Tile> tiles) {
  for (const auto tile : tiles) {
    if (tile.id() == 210) throw UsageError("met it");
  }
}

TEST_CASE("an error in the middle of a lattice names the first entity that it stops") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.space<Spot>({.width = 20, .height = 20});
          model.lattice<Tile>();
          model.system<complain>("complain").within(1);
        },
        layout);
    CHECK_THROWS_WITH(world.step(), says("tile 189: met it"));
  });
}

}  // namespace
}  // namespace lockstep::test::lattice_test
