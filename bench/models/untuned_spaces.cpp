// Models in a space, which were written after the engine was tuned. Tuning to them would spoil them as a test.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Square {
  i32 x, y;
};
struct Point {
  float x, y;
};
struct Ground {
  float side;
};

void add_grid(Model& model) {
  const double side = model.parameter("size", 100, "cells along a side");
  model.space<Square>({.width = side, .height = side});
}

u64 add_ground(Model& model) {
  const auto count = model.parameter<u64>("size", 10'000, "entities, one to a unit of area");
  const Ground ground = model.rules(Ground{std::sqrt(static_cast<float>(count))});
  model.space<Point>({.width = ground.side, .height = ground.side});
  return count;
}

Point anywhere(Random random, const Ground& ground) {
  return {random.uniform(0.F, ground.side), random.uniform(0.F, ground.side)};
}

namespace waves {

struct Height {
  double height;
};
struct Speed {
  double speed;
};
struct Around {
  double sum;
};
using Water = Table<"water", Square, Height, Speed>;
using Squares = Sum<"squares">;

void ruffle(Height& water, Random random) { water.height = random.uniform(-1.0, 1.0); }

void gather(Around& around, Offset<i32> offset, const Height& other) {
  if (offset.distance_squared() == 1) around.sum += other.height;
}

void swing(Height& water, Speed& motion, Fold<Water, gather> around) {
  motion.speed = 0.999 * motion.speed + 0.2 * (around.sum - 4 * water.height);
  water.height += motion.speed;
}

void gauge(const Height& water, Into<Squares> squares) { squares.add(water.height * water.height); }

}  // namespace waves

namespace rivals {

struct Species {
  u8 species;
};
struct Threat {
  i32 predators;
};
using Patch = Table<"patch", Square, Species>;
using Taken = Count<"taken">;

u8 predator_of(Species prey) { return prey.species == 2 ? 0 : prey.species + 1; }

void settle(Species& patch, Random random) { patch.species = random.below(u8{3}); }

void watch(Threat& threat, Offset<i32> /*offset*/, const Species& other, Own<Species> own) {
  if (other.species == predator_of(own)) ++threat.predators;
}

void yield(Species& patch, Fold<Patch, watch> threat, Random random, Into<Taken> taken) {
  if (threat.predators < 7 + random.below(4)) return;
  patch.species = predator_of(patch);
  taken.add(1);
}

}  // namespace rivals

namespace walkers {

struct Velocity {
  float vx, vy;
};
struct Goal {
  float direction;
};
struct Force {
  float fx, fy;
};
struct Company {
  i32 others;
};
using Walker = Table<"walker", Point, Velocity, Goal>;
using Progress = Sum<"progress">;
using Crowding = Count<"crowding">;

Velocity at_most(Velocity v, float most) {
  const float speed = std::sqrt(v.vx * v.vx + v.vy * v.vy);
  return speed > most ? Velocity{v.vx * most / speed, v.vy * most / speed} : v;
}

void arrive(Point& at, Goal& goal, Random random, Param<Ground> ground) {
  at = anywhere(random, *ground);
  goal.direction = random.chance(0.5) ? 1 : -1;
}

void shun(Force& force, Offset<float> offset) {
  const float distance = std::sqrt(offset.distance_squared()) + 1e-3F;
  const float push = 5 * math::exp((0.4F - distance) / 0.3F) / distance;
  force = {force.fx - push * offset.x, force.fy - push * offset.y};
}

void steer(Velocity& v, const Goal& goal, Fold<Walker, shun> force) {
  v = at_most({v.vx + 0.1F * (2 * (goal.direction - v.vx) + force.fx), v.vy + 0.1F * (force.fy - 2 * v.vy)}, 1.3F);
}

void stride(Point& at, const Velocity& v, const Goal& goal, Into<Progress> progress) {
  at = {at.x + 0.1F * v.vx, at.y + 0.1F * v.vy};
  progress.add(v.vx * goal.direction);
}

void meet(Company& company, Offset<float> /*offset*/) { ++company.others; }
void survey(Fold<Walker, meet> company, Into<Crowding> crowding) { crowding.add(company.others); }

}  // namespace walkers

namespace tag {

using It = Presence<"it">;
using Child = Table<"child", Point, It>;
struct Touch {};
struct Freed {};
using Tags = Count<"tags">;

void line_up(Point& at, It& it, const Self& self, Random random, Param<Ground> ground) {
  at = anywhere(random, *ground);
  it.set(self.id() % 10 == 0);
}

void run(Point& at, Random random) { at = {at.x + random.uniform(-0.5F, 0.5F), at.y + random.uniform(-0.5F, 0.5F)}; }

void reach(With<It>, Near<Child> others, Send<Touch> touch) {
  if (const auto nearest = others.nearest()) touch.to(*nearest);
}

void be_tagged(It& it, Claims<Touch> touches, Send<Freed> freed, Into<Tags> tags) {
  if (it) return;
  it.join();
  freed.to(touches.winner().sender);
  tags.add(1);
}

void be_freed(With<Freed>, It& it) { it.leave(); }

}  // namespace tag
}  // namespace

LOCKSTEP_MODEL("waves", "The wave equation on a grid") {
  using namespace waves;
  add_grid(model);
  model.lattice<Water, ruffle>();
  model.system<swing>("swing").within(1);
  model.system<gauge>("gauge");
  model.measure<Squares>();
}

LOCKSTEP_MODEL("rivals", "Three species on a grid, each of which beats the next") {
  using namespace rivals;
  add_grid(model);
  model.lattice<Patch, settle>();
  model.system<yield>("yield").within(2);
  model.measure<Taken>();
}

LOCKSTEP_MODEL("walkers", "Two streams of pedestrians push past each other") {
  using namespace walkers;
  const u64 count = add_ground(model);
  model.table<Walker, arrive>(count);
  model.system<steer>("steer").within(1.5);
  model.system<stride>("stride");
  model.system<survey>("survey").within(5).every(10);
  model.measure<Progress, Crowding>();
}

LOCKSTEP_MODEL("tag", "Whoever is it tags the nearest child") {
  using namespace tag;
  const u64 count = add_ground(model);
  model.table<Child, line_up>(count);
  model.system<run>("run");
  model.system<reach>("reach").within(1);
  model.system<be_tagged>("be_tagged");
  model.system<be_freed>("be_freed");
  model.measure<Tags>();
}
