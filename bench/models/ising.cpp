// The Ising model, by Metropolis on a checkerboard. The forms differ in cost, and not in physics.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  std::array<float, 9> chances;
};
struct Position {
  i32 x, y;
};
struct Spin {
  i32 spin = 1;
};
struct Field {
  i32 field;
};
using Site = Table<"site", Position, Spin>;
using Magnet = Sum<"magnet", i64>;
using Bonds = Sum<"bonds", i64>;

void couple(Field& total, Offset<i32> offset, const Spin& theirs) {
  if (offset.x == 0 || offset.y == 0) total.field += theirs.spin;
}

bool rests(const Position& at, const Clock& clock) { return static_cast<u32>(at.x + at.y) % 2 != clock.round; }

void try_flip(Spin& site, i32 field, Random random, const Rules& rules) {
  if (random.uniform(0.F, 1.F) < rules.chances[site.spin * field + 4]) site.spin = -site.spin;
}

void flip(Spin& site, const Position& at, Fold<Site, couple> around, Random random, Clock clock, Param<Rules> rules) {
  if (!rests(at, clock)) try_flip(site, around.field, random, *rules);
}

void flip_by_near(Spin& site, const Position& at, Near<Site, Spin> around, Random random, Clock clock,
                  Param<Rules> rules) {
  if (rests(at, clock)) return;
  i32 field = 0;
  for (const auto other : around) {
    if (other.offset().x == 0 || other.offset().y == 0) field += other.get<Spin>().spin;
  }
  try_flip(site, field, random, *rules);
}

void observe(const Spin& site, Fold<Site, couple> around, Into<Magnet> magnet, Into<Bonds> bonds) {
  magnet.add(site.spin);
  bonds.add(i64{site.spin} * around.field);
}

}  // namespace

LOCKSTEP_MODEL("ising", "Spins on a lattice") {
  const double side = model.parameter("size", 100, "sites along a side");
  Rules rules{};
  for (int k = -4; k <= 4; ++k) rules.chances[k + 4] = math::exp(static_cast<float>(-k));
  model.rules(rules);
  model.space<Position>({.width = side, .height = side});
  model.lattice<Site>();
  const bool near = model.parameter("near", false, "use Near in place of Fold");
  model.repeat(2, [&] { (near ? model.system<flip_by_near>("flip") : model.system<flip>("flip")).within(1); });
  model.system<observe>("observe").within(1);
  if (model.parameter("wide", false, "add a wide search that is never due"))
    model.system<observe>("wide").within(5).every(1'000'000);
  model.measure<Magnet, Bonds>();
}
