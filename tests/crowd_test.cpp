// Worlds that fill their space unevenly, against brute force.
#include "tests/support/worlds.hpp"

namespace lockstep::test::crowd_test {
namespace {

struct Position {
  double x, y;
};
struct Seen {
  i32 folded, listed;
};
struct Square {
  double low, high;
};
using Watcher = Table<"watcher", Position, Seen>;
using Walker = Table<"walker", Position>;
struct Tally {
  i32 count;
};

constexpr double radius = 1;

void scatter(Position& position, Random random, Param<Square> square) {
  position = {random.uniform(square->low, square->high), random.uniform(square->low, square->high)};
}
void count(Tally& tally, Offset<double> /*offset*/) { ++tally.count; }
void fold(Seen& seen, Fold<Walker, count> walkers) { seen.folded = walkers.count; }
void list(Seen& seen, Near<Walker> walkers) { seen.listed = static_cast<i32>(walkers.size()); }

void expect_true_counts(double side, Square square, u64 watchers, u64 walkers) {
  const auto define = [=](Model& model) {
    model.rules(square);
    model.space<Position>({.width = side, .height = side, .wraps = true});
    model.table<Watcher, scatter>(watchers);
    model.table<Walker, scatter>(walkers);
    model.system<scatter>("scatter");
    model.system<fold>("fold").within(radius);
    model.system<list>("list").within(radius);
  };
  under_each_layout([&](const Layout& layout) {
    World world(define, layout);
    world.step(2);
    const std::array own{world.column("watcher", "x"), world.column("watcher", "y")};
    const std::array theirs{world.column("walker", "x"), world.column("walker", "y")};
    Numbers expected(watchers);
    for (std::size_t watcher = 0; watcher < watchers; ++watcher) {
      for (std::size_t walker = 0; walker < walkers; ++walker) {
        const auto apart = [&](std::size_t axis) {
          const double length = std::abs(own[axis][watcher] - theirs[axis][walker]);
          return std::min(length, side - length);
        };
        expected[watcher] += apart(0) * apart(0) + apart(1) * apart(1) <= radius * radius ? 1 : 0;
      }
    }
    CHECK(std::ranges::max(expected) > 2);
    CHECK(world.column("watcher", "folded") == expected);
    CHECK(world.column("watcher", "listed") == expected);
  });
}

TEST_CASE("a crowd in a vast space finds its neighbours, off centre, in the centre and across the seam") {
  constexpr double side = 1e6;
  for (const double centre : {1000.0, side / 2, 0.0}) expect_true_counts(side, {centre - 12, centre + 12}, 300, 1500);
}

TEST_CASE("a sparse table finds its neighbours in a dense one") { expect_true_counts(40, {0, 40}, 150, 20'000); }

}  // namespace
}  // namespace lockstep::test::crowd_test
