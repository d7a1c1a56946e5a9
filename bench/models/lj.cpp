// A Lennard-Jones fluid in the plane, which melts from a square lattice.
#include <lockstep/lockstep.hpp>
#include <numbers>

namespace {
using namespace lockstep;

struct Rules {
  double spacing, dt;
  u64 across;
};
struct Position {
  double x, y;
};
struct Velocity {
  double vx, vy;
};
struct Force {
  Offset<double> force;
};
using Atom = Table<"atom", Position, Velocity>;
using Kinetic = Sum<"kinetic">;

void arrange(Position& at, Velocity& velocity, const Self& self, Random random, Param<Rules> rules) {
  constexpr double speed = std::numbers::sqrt3;
  const u64 row = self.id() / rules->across, column = self.id() % rules->across;
  at = {(static_cast<double>(column) + 0.5) * rules->spacing, (static_cast<double>(row) + 0.5) * rules->spacing};
  velocity = {random.uniform(-speed, speed), random.uniform(-speed, speed)};
}

void attract(Force& total, Offset<double> offset) {
  const double r2 = 1 / offset.distance_squared(), r6 = r2 * r2 * r2;
  total.force += (r6 * (24 - 48 * r6) * r2) * offset;
}

void kick(Velocity& velocity, Fold<Atom, attract> total, Param<Rules> rules) {
  velocity = {velocity.vx + rules->dt * total.force.x, velocity.vy + rules->dt * total.force.y};
}

void drift(Position& at, const Velocity& velocity, Into<Kinetic> kinetic, Param<Rules> rules) {
  at = {at.x + rules->dt * velocity.vx, at.y + rules->dt * velocity.vy};
  kinetic.add(0.5 * (velocity.vx * velocity.vx + velocity.vy * velocity.vy));
}

}  // namespace

LOCKSTEP_MODEL("lj", "A Lennard-Jones fluid") {
  const Rules rules = model.rules(Rules{1 / std::sqrt(0.7), 0.005, model.parameter<u64>("size", 100, "atoms across")});
  const double side = rules.spacing * static_cast<double>(rules.across);
  model.space<Position>({.width = side, .height = side});
  model.table<Atom, arrange>(rules.across * rules.across);
  model.system<kick>("kick").within(2.5);
  model.system<drift>("drift");
  model.measure<Kinetic>();
}
