// Vicsek's particles, which turn to the mean heading around them. The forms differ in cost, and not in physics.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  float side;
};
struct Position {
  float x, y;
};
struct Heading {
  float ux, uy;
};
struct Pair {
  float x, y;
};
struct Padded {
  float x, y, a, b, c;
};
using Particle = Table<"particle", Position, Heading>;
using Agreement = Sum<"agreement">;
using Drift = Sum<"heading">;

Heading towards(float angle) { return {math::cos(angle), math::sin(angle)}; }

void scatter(Position& at, Heading& heading, Random random, Param<Rules> rules) {
  at = {random.uniform(0.F, rules->side), random.uniform(0.F, rules->side)};
  heading = towards(random.uniform(0.F, 6.2831853F));
}

template <class Total>
void notice(Total& total, Offset<float> /*offset*/, const Heading& theirs) {
  total.x += theirs.ux;
  total.y += theirs.uy;
}

template <class Total>
void turn(Heading& heading, Fold<Particle, notice<Total>> seen, Random random, Into<Agreement> agreement) {
  agreement.add(seen.x * heading.ux + seen.y * heading.uy);
  heading = towards(math::atan2(seen.y + heading.uy, seen.x + heading.ux) + random.uniform(-1.F, 1.F));
}

void swim(Position& at, const Heading& heading, Into<Drift> drift) {
  at = {at.x + 0.03F * heading.ux, at.y + 0.03F * heading.uy};
  drift.add(heading.ux);
}

struct Seen {
  u32 seen;
};

void tally(Seen& total, Offset<float> /*offset*/) { ++total.seen; }
void watch(Seen& watcher, Fold<Particle, tally> total) { watcher.seen = total.seen; }
void watch_by_near(Seen& watcher, Near<Particle> others) { watcher.seen = static_cast<u32>(others.size()); }

}  // namespace

LOCKSTEP_MODEL("vicsek", "Particles that align") {
  const auto count = model.parameter<u64>("size", 10'000, "particles");
  const Rules rules = model.rules(Rules{std::sqrt(static_cast<float>(count) / 4)});
  const double margin = model.parameter("space", 0.0, "empty space around the crowd, on both sides together") / 2;
  const double side = rules.side + 2 * margin;
  model.space<Position>({.width = side, .height = side, .left = -margin, .bottom = -margin});
  model.table<Particle, scatter>(count);
  if (model.parameter("padded", false, "fold into a struct with unused fields")) {
    model.system<turn<Padded>>("turn").within(1);
  } else {
    model.system<turn<Pair>>("turn").within(1);
  }
  model.system<swim>("swim");
  if (model.parameter("wide", false, "add a wide search that is never due"))
    model.system<turn<Pair>>("wide").within(10).every(1'000'000);
  model.measure<Agreement, Drift>();
}

LOCKSTEP_MODEL("watchers", "A few entities count the particles around them") {
  const auto count = model.parameter<u64>("size", 10'000, "particles");
  const Rules rules = model.rules(Rules{std::sqrt(static_cast<float>(count) / 4)});
  model.space<Position>({.width = rules.side, .height = rules.side});
  model.table<Particle, scatter>(count);
  constexpr auto stand = [](Position& at, Random random, Param<Rules> given) {
    at = {random.uniform(0.F, given->side), random.uniform(0.F, given->side)};
  };
  model.table<Table<"watcher", Position, Seen>, stand>(count / 100);
  const bool near = model.parameter("near", false, "use Near in place of Fold");
  (near ? model.system<watch_by_near>("watch") : model.system<watch>("watch")).within(1);
}
