// Ants wander, and drift up a scent that they leave. The scent spreads and fades. This is the model of Keller and
// Segel: the ants clump once attraction * deposit * density is above about wander * decay.
#include <lockstep/fields.hpp>
#include <lockstep/groups.hpp>

namespace {
using namespace lockstep;

struct Rules {
  float side, attraction, wander, deposit, spread, decay;
  double ants, usual_scent;
};
struct Position {
  float x, y;
};
struct Cell {
  i32 x, y;
};
struct Scent {
  float scent = 0;
};
using Ant = Table<"ant", Position>;
using Ground = Field<"ground", Cell, Scent>;
using ScentPerAnt = Sum<"scent">;
using Crowding = Mean<"crowding">;  // The scent where ants are, over that which an even crowd would leave.

void scatter(Position& ant, Random random, Param<Rules> rules) {
  ant = {random.uniform(0.F, rules->side), random.uniform(0.F, rules->side)};
}

void add(Scent& around, Offset<i32> /*offset*/, const Scent& other) { around.scent += other.scent; }

void spread(Scent& own, Fold<Ground, add> around, Param<Rules> rules) {
  own.scent = (own.scent + rules->spread * (around.scent - 4 * own.scent)) * (1 - rules->decay);
}

void walk(Position& ant, Read<Ground> ground, Add<Ground, Scent> trail, Into<Crowding> crowding, Random random,
          Param<Rules> rules) {
  const auto scent = [&](float x, float y) { return ground.at(Position{ant.x + x, ant.y + y}).scent; };
  const Offset<float> slope{(scent(1, 0) - scent(-1, 0)) / 2, (scent(0, 1) - scent(0, -1)) / 2};
  crowding.add(scent(0, 0) / rules->usual_scent);
  const float jitter = std::sqrt(6 * rules->wander);
  ant.x += rules->attraction * slope.x + random.uniform(-jitter, jitter);
  ant.y += rules->attraction * slope.y + random.uniform(-jitter, jitter);
  trail.at(ant, {rules->deposit});
}

void survey(const Scent& own, Into<ScentPerAnt> scent, Param<Rules> rules) { scent.add(own.scent * (1 / rules->ants)); }

}  // namespace

LOCKSTEP_MODEL("chemotaxis", "Ants climb a scent that they leave") {
  const auto ants = model.parameter<u64>("ants", 20'000, "how many", positive);
  const double density = model.parameter("density", 1.0, "ants for each cell of the ground", {1e-6, 1e6});
  const double side = std::max(std::round(std::sqrt(static_cast<double>(ants) / density)), 3.0);
  const float deposit = model.parameter("deposit", 1.F, "scent that an ant leaves in a tick", positive);
  const float decay = model.parameter("decay", 0.1F, "share of the scent that fades in a tick", {0, 1, true});
  model.rules(Rules{.side = static_cast<float>(side),
                    .attraction = model.parameter("attraction", 0.04F, "speed up a slope of 1", non_negative),
                    .wander = model.parameter("wander", 0.2F, "the ants' diffusion constant", non_negative),
                    .deposit = deposit,
                    .spread = model.parameter("spread", 0.2F, "the scent's diffusion constant", {0, 0.25}),
                    .decay = decay,
                    .ants = static_cast<double>(ants),
                    .usual_scent = static_cast<double>(ants) / side / side * deposit * (1 - decay) / decay + 1e-30});
  model.space<Position>({.width = side, .height = side, .cell = 8});
  model.space<Cell, Position>({.width = side, .height = side, .neighbours = 4});
  model.table<Ant, scatter>(ants);
  model.lattice<Ground>();
  model.system<spread>("spread").within(1);
  model.system<walk>("walk");
  model.system<survey>("survey");
  model.measure<ScentPerAnt, Crowding>();
  model.default_ticks(500);
}
