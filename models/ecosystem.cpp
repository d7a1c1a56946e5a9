// Creatures roam a torus, eat what they pass, split when full and starve when empty.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  float side, speed, hungry_pace, sleepy_pace, burn, reach, food_value;
  float hungry_below, sleepy_from, fission_from, least_energy, most_energy;
  double food_per_tick;
};

struct Position {
  float x, y;
};
struct Velocity {
  float vx, vy;
};
struct Energy {
  float energy;
};
struct Birth {
  double birth_time;
};
struct Nutrition {
  float value;
};

using Hungry = Presence<"hungry">;
using Sleepy = Presence<"sleepy">;
using Creature = Table<"creature", Position, Velocity, Energy, Birth, OneOf<Hungry, Sleepy>>;
using Food = Table<"food", Position, Nutrition>;
using TotalEnergy = Sum<"energy">;

// What next_event foresees.
struct Starvation {
  double time;
};
struct Fission {};
struct Found {
  Ref eater;
};

struct Meal {
  float value;
};

// Events for the log.
struct Ate {
  Id food;
  float value;
};
struct Starved {
  double time;
  float energy;
};
struct Split {
  float energy;
};

Position anywhere(Random random, const Rules& rules) {
  return {random.uniform(0.F, rules.side), random.uniform(0.F, rules.side)};
}

Velocity any_heading(Random random, const Rules& rules) {
  const auto heading = random.direction<float>();
  return {heading.x * rules.speed, heading.y * rules.speed};
}

void found_creature(Position& position, Velocity& velocity, Energy& store, Random random, Param<Rules> rules) {
  position = anywhere(random, *rules);
  velocity = any_heading(random, *rules);
  store.energy = random.uniform(rules->least_energy, rules->most_energy);
}

void found_food(Position& position, Nutrition& food, Random random, Param<Rules> rules) {
  position = anywhere(random, *rules);
  food.value = rules->food_value;
}

void food_spawn(Spawn<Food> spawn, Random random, Clock clock, Param<Rules> rules) {
  // The difference of two running totals carries the fractions over.
  const auto total_by = [&](u64 tick) { return static_cast<u64>(rules->food_per_tick * static_cast<double>(tick)); };
  for (u64 due = total_by(clock.tick) - total_by(clock.tick - 1); due > 0; --due) {
    spawn(anywhere(random, *rules), Nutrition{rules->food_value});
  }
}

void motion(Position& position, const Velocity& velocity, Energy& store, const Hungry& hungry, const Sleepy& sleepy,
            Clock clock, Param<Rules> rules) {
  const auto dt = static_cast<float>(clock.dt);
  const float step = dt * (hungry ? rules->hungry_pace : sleepy ? rules->sleepy_pace : 1);
  position.x += velocity.vx * step;
  position.y += velocity.vy * step;
  store.energy -= rules->burn * dt;
}

bool carries_on(const Energy& store, const Rules& rules) {
  return store.energy > 0 && store.energy < rules.fission_from;
}

void foresee_end(const Energy& store, Remind<Starvation> starve, Remind<Fission> split, Clock clock,
                 Param<Rules> rules) {
  if (carries_on(store, *rules)) [[likely]] {
    return;
  }
  if (store.energy > 0) return split();
  const double overdue = rules->burn > 0 ? -double{store.energy} / rules->burn : clock.dt;
  starve({clock.time + std::max(clock.dt - overdue, 0.0)});
}

void find_eater(With<Food>, Near<Creature, Energy> creatures, Remind<Found> found, Param<Rules> rules) {
  const auto can_eat = [&](const Neighbour<Energy>& creature) { return carries_on(creature.get<Energy>(), *rules); };
  if (const auto eater = creatures.nearest(can_eat)) found({*eater});
}

void apply_eat(const Nutrition& food, With<Found>, Inbox<Found> found, Send<Meal> meal, Self self) {
  meal.to(found[0].eater, {food.value});
  self.die();
}

void apply_reproduce(const Position& position, const Energy& store, With<Fission>, Spawn<Creature> spawn, Self self,
                     Emit<Split> split, Random random, Clock clock, Param<Rules> rules) {
  const float half = store.energy / 2;
  for (int child = 0; child < 2; ++child) {
    spawn(position, any_heading(random, *rules), Energy{half}, Birth{clock.time + clock.dt},
          In<Hungry>{half < rules->hungry_below}, In<Sleepy>{half >= rules->sleepy_from});
  }
  split({store.energy});
  self.die();
}

void apply_starve(const Energy& store, With<Starvation>, Inbox<Starvation> starvation, Emit<Starved> starved,
                  Self self) {
  starved({starvation[0].time, store.energy});
  self.die();
}

void digest(Energy& store, With<Meal>, Inbox<Meal> meals, Emit<Ate> ate) {
  for (const auto meal : meals) {
    store.energy += meal.value;
    ate({meal.sender.id(), meal.value});
  }
}

void classify(const Energy& store, Hungry& hungry, Sleepy& sleepy, Param<Rules> rules) {
  hungry.set(store.energy < rules->hungry_below);
  sleepy.set(store.energy >= rules->sleepy_from);
}

void inspect(const Energy& store, Into<TotalEnergy> total) { total.add(store.energy); }

}  // namespace

LOCKSTEP_MODEL("ecosystem", "Creatures that roam, eat, split and starve") {
  const auto creatures = model.parameter<u64>("creatures", 10'000, "creatures at the start", {0, 1e11});
  const auto count = static_cast<double>(creatures);
  const double density = model.parameter("density", 0.25, "starting creatures per unit area", {1e-12, 1e6});
  const double rate = model.parameter("rate", 30.0, "ticks a second", {1e-3, 1e6});
  const double foods = model.parameter("foods", 0.25, "starting foods per starting creature", {0, 1e3});
  const double inflow = model.parameter("inflow", 0.5, "new foods a second per starting creature", {0, 1e3});
  const Rules rules = model.rules(Rules{
      .side = static_cast<float>(std::max(std::sqrt(count / density), 4.0)),
      .speed = model.parameter("speed", 6.F, "distance a second", non_negative),
      .hungry_pace = model.parameter("hungry_pace", 1.5F, "speed factor of the hungry", non_negative),
      .sleepy_pace = model.parameter("sleepy_pace", 0.5F, "speed factor of the sleepy", non_negative),
      .burn = model.parameter("burn", 12.F, "energy burnt a second", non_negative),
      .reach = model.parameter("reach", 0.5F, "how far a creature reaches for food", non_negative),
      .food_value = model.parameter("food_value", 24.F, "energy in a food", non_negative),
      .hungry_below = model.parameter("hungry_below", 10.F, "a creature with less energy is hungry"),
      .sleepy_from = model.parameter("sleepy_from", 80.F, "a creature with this much energy is sleepy"),
      .fission_from = model.parameter("fission_from", 100.F, "a creature with this much energy splits", positive),
      .least_energy = model.parameter("least_energy", 5.F, "lowest starting energy", non_negative),
      .most_energy = model.parameter("most_energy", 95.F, "starting energy is below this", non_negative),
      .food_per_tick = inflow * count / rate,
  });
  if (rules.hungry_below > rules.sleepy_from) throw UsageError("hungry_below must not exceed sleepy_from");
  if (rules.least_energy > rules.most_energy) throw UsageError("least_energy must not exceed most_energy");

  model.rate(rate);
  model.default_ticks(300);
  model.space<Position>({.width = rules.side, .height = rules.side, .cell = 4.0 * rules.reach});
  model.table<Creature, found_creature>(creatures);
  model.table<Food, found_food>(static_cast<u64>(count * foods));
  model.setup<classify>("classify");

  model.system<food_spawn>("food_spawn").then_commit();
  model.system<motion>("motion");
  model.system<foresee_end, find_eater>("next_event").within(rules.reach);
  model.system<apply_eat>("apply_eat");
  model.system<apply_reproduce>("apply_reproduce");
  model.system<apply_starve>("apply_starve");
  model.system<digest, classify>("cleanup").then_commit();
  model.system<inspect>("inspect");
  model.measure<TotalEnergy>();
}
