// Epstein and Axtell's model of wealth. Each agent goes to the richest free cell that it can see along the four axes,
// and eats what is there. One that starves or grows old has an heir on a random free cell.
#include <lockstep/fields.hpp>
#include <lockstep/groups.hpp>

namespace {
using namespace lockstep;

constexpr i32 farthest = 6, richest = 512;

struct Rules {
  i32 side;
};
struct Position {
  i32 x, y;
};
struct Site {
  std::int8_t level = 0, taken = 0;
};
struct Soil {
  std::int8_t capacity;
};
struct Ticket {
  u64 ticket = ~u64{0};  // Of those who want a cell, the lowest gets it.
};
struct Traits {
  i32 vision, metabolism, life, wealth;
};
struct Wish {
  i32 to_x = 0, to_y = 0;
  u64 ticket = 0;
};
using Hungry = Presence<"hungry">;
using Homeless = Presence<"homeless">;
using Land = Field<"cell", Position, Soil, Site, Ticket>;
using Agent = Table<"agent", Position, Traits, Wish, Hungry, Homeless>;
using Losers = Count<"losers">;
using Wealth = Mean<"mean_wealth">;
using Spread = Histogram<"wealth_histogram">;
using Exact = Histogram<"exact">;
using Gini = Sum<"gini">;

// Two hills in each square of 50 cells.
void landscape(const Position& at, Soil& soil, Site& site) {
  const auto height = [&](i32 x, i32 y) {
    return 4 - static_cast<i32>(math::hypot(at.x % 50 - x, at.y % 50 - y) / 5.5);
  };
  site.level = soil.capacity = static_cast<std::int8_t>(std::max({height(14, 14), height(35, 35), 0}));
}

Traits draw(Random random) {
  return {random.between(1, farthest), random.between(1, 4), random.between(60, 100), random.between(5, 25)};
}
void found(Traits& traits, Homeless& homeless, Random random) {
  traits = draw(random);
  homeless.join();
}

void grow(Site& site, Ticket& ticket, const Soil& soil) {
  site.level = static_cast<std::int8_t>(std::min<int>(site.level + 1, soil.capacity));
  ticket = {};
}
void wake(Hungry& hungry) { hungry.join(); }

// Of cells that are as rich, the nearest; and of those, any.
void look(Wish& wish, const Position& at, const Traits& traits, With<Hungry>, Read<Land, Site> land,
          Lower<Land, Ticket> claim, Random random) {
  wish = {at.x, at.y, random.bits()};
  auto best = land.at(at).level;
  Offset<i32> way = random.pick(std::array<Offset<i32>, 4>{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}});
  for (i32 steps = 1; steps <= traits.vision; ++steps) {
    for (i32 turn = 0; turn < 4; ++turn, way = {-way.y, way.x}) {
      const Site site = land.at(Position{at.x + steps * way.x, at.y + steps * way.y});
      if (site.taken != 0 || site.level <= best) continue;
      best = site.level;
      wish = {at.x + steps * way.x, at.y + steps * way.y, wish.ticket};
    }
  }
  claim.at(Position{wish.to_x, wish.to_y}, {wish.ticket});
}

void move(Position& at, Traits& traits, const Wish& wish, With<Hungry>, Hungry& hungry, Read<Land, Site, Ticket> land,
          Add<Land, Site> change, Into<Losers> losers) {
  const Position to{wish.to_x, wish.to_y};
  if (land.at(to).ticket != wish.ticket) return losers.add(1);
  change.at(at, {0, -1});
  change.at(to, {static_cast<std::int8_t>(-land.at(to).level), 1});
  traits.wealth += land.at(to).level;
  at = to;
  hungry.leave();
}

void live(Traits& traits, const Position& at, Self self, Add<Land, Site> change, Spawn<Agent> heir, Random random) {
  traits.wealth -= traits.metabolism;
  --traits.life;
  if (traits.wealth > 0 && traits.life > 0) return;
  self.die();
  change.at(at, {0, -1});
  heir(at, draw(random), In<Homeless>{});
}

// A cell that has been left may still have a ticket from the foraging, and that only costs its heir a round.
void seek(Wish& wish, With<Homeless>, Lower<Land, Ticket> claim, Random random, Param<Rules> rules) {
  wish = {random.below(rules->side), random.below(rules->side), random.bits()};
  claim.at(Position{wish.to_x, wish.to_y}, {wish.ticket});
}
void settle(Position& at, const Wish& wish, With<Homeless>, Homeless& homeless, Read<Land, Site, Ticket> land,
            Add<Land, Site> change, Into<Losers> losers) {
  const Position to{wish.to_x, wish.to_y};
  if (land.at(to).taken != 0 || land.at(to).ticket != wish.ticket) return losers.add(1);
  change.at(to, {0, 1});
  at = to;
  homeless.leave();
}

void weigh(const Traits& traits, Into<Wealth> mean, Into<Spread> spread, Into<Exact> exact) {
  mean.add(traits.wealth);
  spread.add(traits.wealth);
  exact.add(traits.wealth);
}
void compare(Result<Exact> counts, Into<Gini> gini) {
  double agents = 0, total = 0, gaps = 0;
  for (u64 bin = 0; bin < richest; ++bin) {
    const auto count = static_cast<double>(counts[{bin}]), wealth = static_cast<double>(bin);
    gaps += count * (wealth * agents - total);
    agents += count;
    total += count * wealth;
  }
  gini.add(gaps / (agents * total));
}

}  // namespace

LOCKSTEP_MODEL("sugarscape", "Agents gather sugar, and some grow rich") {
  const i32 side =
      model.rules(Rules{model.parameter("side", 50, "cells along each edge", {2 * farthest + 1, 1 << 24})}).side;
  const auto agents = model.parameter<u64>("agents", 250, "how many", {1, 0.9 * side * side});
  model.space<Position>({.width = 1.0 * side, .height = 1.0 * side});
  model.lattice<Land, landscape>();
  model.table<Agent, found>(agents);
  if (model.loads<Agent>())
    model.setup<[](With<Agent>, const Position& at, Add<Land, Site> land) { land.at(at, {0, 1}); }>("occupy");
  model.repeat_until_zero<Losers>(1000, [&] { model.setup<seek, settle>("scatter"); });
  model.systems<grow, wake>({"grow", "wake"});
  model.repeat_until_zero<Losers>(1000, [&] { model.system<look, move>("forage"); });
  model.system<live>("live");
  model.repeat_until_zero<Losers>(1000, [&] { model.system<seek, settle>("inherit"); });
  model.system<weigh, compare>("survey");
  model.bins<Spread>(0, 200, 10);
  model.bins<Exact>(0, richest, richest);
  model.measure<Wealth, Gini, Spread>();
  model.draw<Land>({.colour = "level"});
  model.draw<Agent>({.colour = "wealth"});
  model.default_ticks(1000);
}
