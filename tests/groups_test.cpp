// Reductions by key, members, choosing, lookups and loops, against brute force.
#include <lockstep/data.hpp>
#include <lockstep/groups.hpp>

#include "tests/support/worlds.hpp"

namespace lockstep::test::groups_test {
namespace {

struct Position {
  float x, y;
};
struct Class {
  u8 band;
  bool side;
};
struct Score {
  i32 score;
};
struct Seen {
  double mean = 0;
  u64 peers = 0;
  Id peer = 0;
};
using Keen = Presence<"keen">;
using Chosen = Presence<"chosen">;
using Average = By<Mean<"average">, Class>;
using Best = By<Max<"best", i64>, Class>;
using Spread = Histogram<"spread">;

template <class... Where>
struct School {
  using Pupil = Table<"pupil", Where..., Class, Score, Seen, Keen, Chosen>;

  static void sit(Where&... at, Class& own, Score& score, Keen& keen, Chosen& chosen, Random random) {
    ((at = {random.uniform(0.F, 30.F), random.uniform(0.F, 30.F)}), ...);
    own = {random.below<u8>(3), random.chance(0.5)};
    score = {random.between(-5, 24)};
    keen.set(random.chance(0.7));
    chosen.leave();
  }
  static void mark(const Class& own, const Score& score, Into<Average> average, Into<Best> best, Into<Spread> spread) {
    average.add(own, score.score);
    best.add(own, score.score);
    spread.add(score.score);
  }
  static void apply(Seen& seen, const Class& own, const Score& score, With<Keen>, Result<Average> average,
                    Members<Pupil, Keen, Class> pupils, Choose<Chosen, Class> places, Random random) {
    seen = {average[own], pupils.of(own).size(), random.pick(pupils.of(own)).id()};
    places(own, i64{own.band} * (own.side ? 9 : 500), score.score);
  }

  static void define(Model& model, u64 count) {
    (model.space<Where>({.width = 30, .height = 30}), ...);
    model.groups<Class>({3, 2});
    model.bins<Spread>(0, 20, 4);
    model.table<Pupil>(count);
    model.system<sit>("sit").then_commit();
    model.systems<mark, apply>({"mark", "apply"});
    model.measure<Average, Best, Spread>();
  }
};

void check_class(const World& world, int band, bool side) {
  const auto column = [&](const char* name) { return world.column("pupil", name); };
  const Numbers bands = column("band"), sides = column("side"), scores = column("score"), keen = column("keen");
  const Numbers chosen = column("chosen"), mean = column("mean"), peers = column("peers"), peer = column("peer");
  Numbers all, taken, left;
  std::vector<std::size_t> applicants;
  for (std::size_t row = 0; row < bands.size(); ++row) {
    if (bands[row] != band || (sides[row] != 0) != side) continue;
    all.push_back(scores[row]);
    REQUIRE(chosen[row] <= keen[row]);
    if (keen[row] == 0) continue;
    applicants.push_back(row);
    (chosen[row] != 0 ? taken : left).push_back(scores[row]);
  }
  const std::string key = ":band=" + std::to_string(band) + ":side=" + (side ? "1" : "0");
  CHECK(std::isnan(world.series("average" + key)) == all.empty());
  if (all.empty()) return;
  const double average = sum_of(all) / static_cast<double>(all.size());
  CHECK(world.series("average" + key) == average);
  CHECK(world.series("best" + key) == std::ranges::max(all));
  CHECK(std::ssize(taken) == std::min<i64>(i64{band} * (side ? 9 : 500), std::ssize(applicants)));
  if (!taken.empty() && !left.empty()) CHECK(std::ranges::min(taken) >= std::ranges::max(left));
  for (const std::size_t row : applicants) {
    REQUIRE(mean[row] == average);
    REQUIRE(peers[row] == static_cast<double>(applicants.size()));
    REQUIRE(std::ranges::count(applicants, static_cast<std::size_t>(peer[row])) == 1);
  }
}

void check_school(const World& world) {
  for (int group = 0; group < 6; ++group) check_class(world, group / 2, group % 2 == 1);
  const Numbers scores = world.column("pupil", "score");
  for (int bin = 0; bin < 4; ++bin) {
    const auto count = std::ranges::count_if(
        scores, [&](double score) { return std::floor(std::clamp(score, 0.0, 19.0) / 5) == bin; });
    CHECK(world.series("spread:from=" + std::to_string(5 * bin)) == static_cast<double>(count));
  }
}

TEST_CASE("groups have the totals, members and best few that brute force finds") {
  const u64 count = GENERATE(3, 90, 900);
  check_everywhere([&](Model& model) { School<>::define(model, count); }, 3, check_school, count);
  check_everywhere([&](Model& model) { School<Position>::define(model, count); }, 3, check_school, count);
}

using Ticket = Table<"ticket", Score, Seen, Chosen>;

TEST_CASE("ties are settled, and members picked, with equal chances") {
  World world([](Model& model) {
    model.table<Ticket>(20);
    model
        .system<[](Score& wins, Chosen& chosen, Members<Ticket> all, Add<Ticket, Seen> picks, Random random) {
          wins.score += chosen ? 1 : 0;
          chosen.leave();
          picks.to(random.pick(all), {.peers = 1});
        }>("count")
        .then_commit();
    model.system<[](With<Ticket>, Choose<Chosen> draw) { draw(5); }>("draw");
  });
  world.step(4001);
  CHECK(sum_of(world.column("ticket", "score")) == 20'000);
  for (const double wins : world.column("ticket", "score")) CHECK(std::abs(wins - 1000) < 4.5 * std::sqrt(750.0));
  for (const double picks : world.column("ticket", "peers")) CHECK(std::abs(picks - 4001) < 4.5 * std::sqrt(3800.0));
}

struct When {
  i32 region;
  Day day;
};
struct Rate {
  double rate;
};
using Rates = Lookup<"rates", When, Rate>;

TEST_CASE("a lookup gives the row of a key, or the latest before it") {
  const auto define = [](Model& model) {
    model.lookup<Rates>({{{0, date(2020, 2, 27)}, {1}}, {{0, date(2020, 3, 1)}, {2}}, {{-1, date(1969, 1, 1)}, {3}}});
    model.table<Ticket>(50);
    model.system<[](Seen& seen, const Self& self, Read<Rates> rates, Clock clock) {
      const When now{self.id() == 0 ? -1 : 0, date(2020, 2, 27) + clock.tick};
      seen = {rates.latest(now).rate, rates.has(now) ? static_cast<u64>(rates[now].rate) : 0, rates.size()};
    }>("read");
  };
  check_everywhere(define, 4, [](const World& world) {
    CHECK(world.column("ticket", "mean")[0] == 3);
    CHECK(world.column("ticket", "mean")[49] == (world.tick() < 3 ? 1 : 2));
    CHECK(world.column("ticket", "peers")[49] == (world.tick() == 3 ? 2 : 0));
    CHECK(world.column("ticket", "peer")[49] == 3);
  });
  World late(define, {}, {.tables = {{"rates", "region,day,rate\n-1,1999-01-01,4\n0,2020-02-29,5\n"}}});
  CHECK_THROWS_WITH(late.step(), says("ticket 1: lookup table rates has no row for region 0 and day 2020-02-28"));
}

using Left = Count<"left">;

void halve(Score& own, Seen& seen, Into<Left> left, Clock clock) {
  own.score /= 2;
  seen.peers = clock.round;
  left.add(own.score);
}

TEST_CASE("a loop runs until its reduction is 0, and not past its bound") {
  const auto define = [](Model& model) {
    model.table<Ticket>(64);
    model.system<[](Score& own, const Self& self, Clock clock) { own = {static_cast<i32>(self.id() << clock.tick)}; }>(
        "fill");
    model.repeat_until_zero<Left>(9, [&] { model.system<halve>("halve"); });
  };
  check_everywhere(define, 3, [](const World& world) {
    CHECK(world.column("ticket", "peers") == Numbers(64, static_cast<double>(5 + world.tick())));
  });
  under_each_layout([&](const Layout& layout) {
    CHECK_THROWS_WITH(World(define, layout).step(4), says("tick 4") && says("left") && says("9 rounds"));
  });
}

}  // namespace
}  // namespace lockstep::test::groups_test
