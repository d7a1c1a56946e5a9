// A crowd leaves a building under social forces. A floor plan is a picture: black is wall, white is floor, and any grey
// is an exit. People head down a field of distances to the exits, and keep clear of walls and of each other.
#include <lockstep/fields.hpp>
#include <lockstep/groups.hpp>

namespace {
using namespace lockstep;

constexpr u8 wall = 0, way_out = 128, clear = 255;
constexpr float unreached = std::numeric_limits<float>::infinity();
constexpr float reaction = 0.5F, range = 0.2F, body = 0.25F, strength = 4;  // In seconds and metres.

struct Rules {
  float tile, speed, door;
};
struct Position {
  float x, y;
};
struct Velocity {
  float vx = 0, vy = 0;
};
struct Cell {
  i32 x, y;
};
struct Ground {
  u8 shade = clear;
};
struct Distance {
  float distance = unreached;  // In cells.
};
struct Urge {
  float ax = 0, ay = 0;
};
using Open = Presence<"open">;
using Plan = Field<"plan", Cell, Ground, Distance, Urge, Open>;
using Person = Table<"person", Position, Velocity>;
using Changed = Count<"changed">;

// Rooms of 80 by 64 cells. Each has a wall across it, with a door, and an exit beyond that.
void build(const Cell& cell, Ground& ground, Param<Rules> rules) {
  const i32 x = cell.x % 80, y = cell.y % 64;
  const bool is_in_door = std::abs(static_cast<float>(y) - 31.5F) * rules->tile < rules->door / 2;
  if (x == 0 || y == 0 || (x / 2 == 30 && !is_in_door)) ground.shade = wall;
  if (x == 78 && y / 16 == 3) ground.shade = way_out;
}

struct Best {
  float distance = unreached, x = 0, y = 0;
};
void compare(Best& best, Offset<i32> to, const Distance& other) {
  const float length = to.x != 0 && to.y != 0 ? std::numbers::sqrt2_v<float> : 1;
  if (other.distance + length < best.distance)
    best = {other.distance + length, static_cast<float>(to.x) / length, static_cast<float>(to.y) / length};
}
void relax(Distance& own, const Ground& ground, Fold<Plan, compare> best, Into<Changed> changed) {
  const float distance = ground.shade == wall ? unreached : ground.shade == clear ? best.distance : 0;
  changed.add(distance != own.distance ? 1 : 0);
  own.distance = distance;
}

void repel(Urge& urge, Offset<float> from, float touching) {
  const float apart = std::sqrt(from.distance_squared()) + 1e-6F;
  const float push = strength * math::exp((touching - apart) / range) / apart;
  urge = {urge.ax - push * from.x, urge.ay - push * from.y};
}
void shun_wall(Urge& urge, Offset<i32> to, const Ground& other, Param<Rules> rules) {
  if (other.shade == wall)
    repel(urge, Offset<float>{static_cast<float>(to.x), static_cast<float>(to.y)} * rules->tile, 0);
}
void keep_clear(Urge& urge, Fold<Plan, shun_wall> walls) { urge = walls; }
void point(Urge& urge, const Distance& own, Open& open, Fold<Plan, compare> best, Param<Rules> rules) {
  urge = {urge.ax + rules->speed / reaction * best.x, urge.ay + rules->speed / reaction * best.y};
  open.set(own.distance > 0 && own.distance != unreached);
}

void place(Position& position, Members<Plan, Open> floor, Random random, Param<Rules> rules) {
  const Cell cell = random.pick(floor).cell();
  position = {(static_cast<float>(cell.x) + random.uniform(0.1F, 0.9F)) * rules->tile,
              (static_cast<float>(cell.y) + random.uniform(0.1F, 0.9F)) * rules->tile};
}

void shun_person(Urge& urge, Offset<float> to) { repel(urge, to, 2 * body); }
void steer(Velocity& v, const Position& at, Fold<Person, shun_person> crowd, Read<Plan, Urge> plan, Clock clock,
           Random random, Param<Rules> rules) {
  const auto dt = static_cast<float>(clock.dt);
  const Urge urge = plan.interpolated(at);
  v = {v.vx + dt * (urge.ax + crowd.ax - v.vx / reaction + random.uniform(-1.F, 1.F)),
       v.vy + dt * (urge.ay + crowd.ay - v.vy / reaction + random.uniform(-1.F, 1.F))};
  const float fastest = std::min(1.3F * rules->speed, 0.9F * rules->tile / dt);  // So that nobody leaps a wall.
  const float brake = fastest / std::max(std::sqrt(v.vx * v.vx + v.vy * v.vy), fastest);
  v = {brake * v.vx, brake * v.vy};
}

void walk(Position& at, const Velocity& v, Self self, Read<Plan, Ground> plan, Clock clock) {
  const Position across{at.x + static_cast<float>(clock.dt) * v.vx, at.y};
  if (plan.at(across).shade != wall) at = across;
  const Position along{at.x, at.y + static_cast<float>(clock.dt) * v.vy};
  if (plan.at(along).shade != wall) at = along;
  if (const u8 shade = plan.at(at).shade; shade != clear && shade != wall) self.die();
}

}  // namespace

LOCKSTEP_MODEL("evacuation", "A crowd leaves a building") {
  const double width = model.parameter("width", 80, "cells across the plan", {3, 1 << 20});
  const double height = model.parameter("height", 64, "cells up it", {3, 1 << 20});
  const Rules rules =
      model.rules(Rules{model.parameter("tile", 0.25F, "metres along a cell", {0.05, 2}),
                        model.parameter("speed", 1.3F, "metres a second that people want", positive),
                        model.parameter("door", 2.0F, "metres across each door, if no plan is loaded", positive)});
  model.rate(20);
  model.space<Position>({.width = width * rules.tile, .height = height * rules.tile, .wraps = false});
  model.space<Cell, Position>({.width = width, .height = height});
  model.lattice<Plan, build>();
  model.table<Person>(model.parameter<u64>("people", 300, "how many"));
  model.repeat_until_zero<Changed>(1'000'000, [&] { model.setup<relax>("relax").within(1); });
  model.setup<keep_clear>("keep_clear").within(std::ceil(3 * range / rules.tile));
  model.setup<point>("point").within(1);
  if (!model.loads<Person>()) model.setup<place>("place");
  model.system<steer>("steer").within(1.2);
  model.system<walk>("walk");
  model.stop_at_zero<Person>();
  model.draw<Plan>({.colour = "distance"});
  model.draw<Person>({.heading = {"vx", "vy"}});
  model.default_ticks(10'000);
}
