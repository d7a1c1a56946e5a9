// The Ising magnet on a torus. A tick is a Metropolis sweep: over the black squares of a chessboard, and then the
// white.
#include <lockstep/fields.hpp>
#include <lockstep/groups.hpp>

namespace {
using namespace lockstep;

struct Rules {
  float against_three, against_four;  // The chance of turning against so many neighbours.
};
struct Cell {
  i32 x, y;
};
struct Spin {
  std::int8_t spin = 1;
};
struct Around {
  std::int8_t sum;
};
using Site = Field<"site", Cell, Spin>;
using Magnetisation = Mean<"magnetisation">;
using Energy = Mean<"energy">;

void add(Around& around, Offset<i32> /*offset*/, const Spin& other) {
  around.sum = static_cast<std::int8_t>(around.sum + other.spin);
}

void flip(Spin& own, const Cell& cell, Fold<Site, add> around, Clock clock, Random random, Param<Rules> rules) {
  const int agreement = own.spin * around.sum;
  const float chance = agreement <= 0 ? 1 : agreement == 2 ? rules->against_three : rules->against_four;
  const bool has_turn = ((cell.x + cell.y) & 1) == static_cast<i32>(clock.round);
  if (has_turn && random.uniform<float>() < chance) own.spin = static_cast<std::int8_t>(-own.spin);
}

void survey(const Spin& own, Fold<Site, add> around, Into<Magnetisation> magnetisation, Into<Energy> energy) {
  magnetisation.add(own.spin);
  energy.add(-0.5 * (own.spin * around.sum));
}

}  // namespace

LOCKSTEP_MODEL("ising", "A magnet of spins that are up or down") {
  const i32 side = model.parameter("side", 128, "sites along each edge; even", {4, 1 << 24});
  if (side % 2 != 0) throw UsageError("side must be even, or the chessboard would not meet itself");
  const double temperature = model.parameter("temperature", 2.0, "the critical one is 2.269", positive);
  model.rules(Rules{static_cast<float>(math::exp(-4 / temperature)), static_cast<float>(math::exp(-8 / temperature))});
  model.space<Cell>({.width = 1.0 * side, .height = 1.0 * side, .neighbours = 4});
  model.lattice<Site>();
  model.repeat(2, [&] { model.system<flip>("flip").within(1); });
  model.system<survey>("survey").within(1);
  model.measure<Magnetisation, Energy>();
  model.default_ticks(1000);
}
