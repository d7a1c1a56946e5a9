// Systems that share one loop, against the same systems added one by one.
#include "engine/simulation.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::joint_test {
namespace {

struct Purse {
  double coins;
  u8 luck;
  bool spent;
};
struct Debt {
  i32 owed;
};
struct Wage {
  double wage;
};
using Rich = Presence<"rich">;
using Clerk = Table<"clerk", Purse, Debt, Rich>;
using Drifter = Table<"drifter", Purse, Optional<Debt>, Rich>;

void earn(Purse& purse, Random random, Param<Wage> rules, const Rich& rich) {
  purse.coins += rules->wage * random.uniform() + (rich ? 1 : 0);
  purse.luck = static_cast<u8>(purse.luck + random.below(200));
}

void borrow(Debt& debt, const Purse& purse, Clock clock, Random random) {
  debt.owed += purse.luck + static_cast<i32>(clock.dt) * random.below(9);
}

void judge(Purse& purse, Rich& rich, Self self) {
  rich.set(purse.coins > 4);
  purse.spent = !purse.spent;
  if (purse.luck % 16 == 3) self.die();
}

void indebt(Optional<Debt>& debt, const Self& self) {
  if (self.id() % 3 == 0) debt.add({5});
}

enum class Twist : u8 { nothing, skipping, reordered, parted };

std::function<void(Model&)> town(bool jointly, Twist twist) {
  return [=](Model& model) {
    model.rules(Wage{2.5});
    model.table<Clerk>(333);
    model.table<Drifter, indebt>(100);
    auto [first, second, third] =
        jointly ? model.systems<earn, borrow, judge>({"earn", "borrow", "judge"})
                : std::array{model.system<earn>("earn"), model.system<borrow>("borrow"), model.system<judge>("judge")};
    if (twist == Twist::skipping) second.every(2);
    if (twist == Twist::reordered) third.key(-1);
    if (twist == Twist::parted) {
      model.system<[](Purse& purse) { purse.coins *= 1.5; }>("interest").before("borrow");
      first.before("interest");
    }
  };
}

std::ptrdiff_t joint_loops(const World& world) {
  std::ptrdiff_t count = 0;
  for (const engine::Stage& stage : world.simulation().slices().front().program().stages) {
    for (const engine::Pass& pass : stage.passes) count += std::ranges::count(pass.ops, 3U, &engine::Op::joined);
  }
  return count;
}

TEST_CASE("systems that share a loop give the world that they give one by one, whatever their options") {
  const Twist twist = GENERATE(Twist::nothing, Twist::skipping, Twist::reordered, Twist::parted);
  World apart(town(false, twist));
  apart.step(6);
  REQUIRE(apart.series("rich") > 100);
  REQUIRE(apart.series("clerk") < 300);
  under_each_layout([&](const Layout& layout) {
    World together(town(true, twist), layout);
    CHECK(together.step(6).hash() == apart.hash());
    // Only clerks can: a drifter may have no debt.
    CHECK(joint_loops(together) == (!layout.strict && twist <= Twist::skipping ? 1 : 0));
  });
}

void double_up(Debt& debt) { debt.owed = 2 * debt.owed + 1; }

void audit(const Debt& debt, const Self& self) {
  if (debt.owed == 7 && self.id() == 40) throw std::runtime_error("seven");
}

TEST_CASE("an error in a shared loop names the system that threw it") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Clerk>(70);
          model.systems<double_up, audit>({"double_up", "audit"});
        },
        layout);
    CHECK(world.step(2).column("clerk", "owed") == Numbers(70, 3));
    CHECK_THROWS_WITH(world.step(), says("tick 3, system audit: clerk 40: seven"));
  });
}

}  // namespace
}  // namespace lockstep::test::joint_test
