// Atoms of unit mass in a periodic cube, under the unshifted 12-6 potential, stepped by velocity Verlet. With its
// defaults it is the standard benchmark of LAMMPS: a crystal that melts.
#include <lockstep/groups.hpp>

namespace {
using namespace lockstep;

struct Rules {
  u64 cells;
  double spacing, temperature, atoms;
};
struct Position {
  double x, y, z;
};
struct Velocity {
  double vx, vy, vz;
};
struct Force {
  double fx = 0, fy = 0, fz = 0, energy = 0;
};
using Atom = Table<"atom", Position, Velocity, Force>;
using Potential = Mean<"potential">;
using Kinetic = Mean<"kinetic">;
using DriftX = Mean<"drift_x">;
using DriftY = Mean<"drift_y">;
using DriftZ = Mean<"drift_z">;
using Heat = Sum<"heat">;

double squared(const Velocity& v) { return v.vx * v.vx + v.vy * v.vy + v.vz * v.vz; }

// Each cubic cell has an atom at a corner, and one in the middle of each face that meets there.
void crystal(Position& position, Velocity& velocity, const Self& self, Random random, Param<Rules> rules) {
  const u64 face = self.id() % 4, cell = self.id() / 4, across = rules->cells;
  const auto along = [&](u64 axis, u64 cells) {
    return (static_cast<double>(cells % across) + (face != 3 && face != axis ? 0.5 : 0)) * rules->spacing;
  };
  position = {along(0, cell), along(1, cell / across), along(2, cell / across / across)};
  velocity = {random.normal(), random.normal(), random.normal()};
}

void weigh_drift(const Velocity& v, Into<DriftX> x, Into<DriftY> y, Into<DriftZ> z) {
  x.add(v.vx);
  y.add(v.vy);
  z.add(v.vz);
}
void stop_drift(Velocity& v, Result<DriftX> x, Result<DriftY> y, Result<DriftZ> z, Into<Heat> heat) {
  v = {v.vx - *x, v.vy - *y, v.vz - *z};
  heat.add(squared(v));
}
void set_temperature(Velocity& v, Result<Heat> heat, Param<Rules> rules) {
  const double scale = std::sqrt(3 * (rules->atoms - 1) * rules->temperature / *heat);
  v = {scale * v.vx, scale * v.vy, scale * v.vz};
}

void attract(Force& force, Offset<double, 3> to) {
  const double second = 1 / to.distance_squared(), sixth = second * second * second;
  const double pull = (24 - 48 * sixth) * sixth * second;
  force = {force.fx + pull * to.x, force.fy + pull * to.y, force.fz + pull * to.z, force.energy + sixth * (sixth - 1)};
}
void feel(Force& force, Fold<Atom, attract> sum) { force = {sum.fx, sum.fy, sum.fz, 2 * sum.energy}; }

void kick(Velocity& v, const Force& force, Clock clock) {
  v = {v.vx + clock.dt / 2 * force.fx, v.vy + clock.dt / 2 * force.fy, v.vz + clock.dt / 2 * force.fz};
}
void drift(Position& at, const Velocity& v, Clock clock) {
  at = {at.x + clock.dt * v.vx, at.y + clock.dt * v.vy, at.z + clock.dt * v.vz};
}

void survey(const Velocity& velocity, const Force& force, Into<Potential> potential, Into<Kinetic> kinetic) {
  potential.add(force.energy);
  kinetic.add(squared(velocity) / 2);
}

}  // namespace

LOCKSTEP_MODEL("lennard-jones", "A crystal of atoms melts, in three dimensions") {
  const auto cells = model.parameter<u64>("cells", 20, "cubic cells of four atoms along each edge", {1, 4096});
  const double spacing = math::pow(4 / model.parameter("density", 0.8442, "atoms in a unit cube", positive), 1 / 3.0);
  const double temperature = model.parameter("temperature", 1.44, "at the start", non_negative);
  const double cutoff = model.parameter("cutoff", 2.5, "beyond it there is no force", positive);
  const double given = model.parameter("side", 0.0, "of the cube, for loaded atoms; 0 follows cells", non_negative);
  if (given != 0 && !model.loads<Atom>()) throw UsageError("side is for loaded atoms; set cells and density instead");
  const double side = given != 0 ? given : static_cast<double>(cells) * spacing;
  if (side <= 2 * cutoff)
    throw UsageError("the cube must be over twice the cutoff, or an atom would meet another twice");
  const u64 atoms = 4 * cells * cells * cells;
  model.rules(Rules{cells, spacing, temperature, static_cast<double>(atoms)});
  model.rate(1 / model.parameter("dt", 0.005, "the time step", positive));
  model.space<Position>({.width = side, .height = side, .depth = side});
  model.table<Atom, crystal>(atoms);
  if (!model.loads<Atom>()) model.setup<weigh_drift, stop_drift, set_temperature>("warm");
  model.setup<feel>("feel").within(cutoff);
  model.system<kick, drift, feel, kick>("step").within(cutoff);
  model.system<survey>("survey");
  model.measure<Potential, Kinetic>();
}
