// Birds steer towards their neighbours, away from the closest, and along with all of them.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

// clang-format off
struct Rules { double width, height, speed, cohere, separate, match, too_close; };
struct Position { double x, y; };
struct Velocity { double vx, vy; };
struct Flock { double count; Offset<double> toward, crowding, heading; };
// clang-format on
using Bird = Table<"bird", Position, Velocity>;

void hatch(Position& position, Velocity& velocity, Random random, Param<Rules> rules) {
  position = {random.uniform(0.0, rules->width), random.uniform(0.0, rules->height)};
  velocity = {random.uniform(-1.0, 1.0), random.uniform(-1.0, 1.0)};
}

void see(Flock& flock, Offset<double> offset, const Velocity& theirs, Param<Rules> rules) {
  flock.count += 1;
  flock.toward += offset;
  flock.heading += {theirs.vx, theirs.vy};
  if (offset.distance_squared() < rules->too_close * rules->too_close) flock.crowding += offset;
}

void steer(Velocity& v, Fold<Bird, see> flock, Param<Rules> rules) {
  const auto pull = rules->cohere * flock.toward - rules->separate * flock.crowding + rules->match * flock.heading;
  const auto u = (Offset<double>{v.vx, v.vy} + pull / std::max(flock.count, 1.0)) / 2;
  if (const double length = math::hypot(u.x, u.y); length > 0) v = {u.x / length, u.y / length};
}

void fly(Position& position, const Velocity& v, Param<Rules> rules) {
  position = {position.x + rules->speed * v.vx, position.y + rules->speed * v.vy};
}

}  // namespace

LOCKSTEP_MODEL("flocking", "Birds that cohere, keep apart and match headings") {
  const auto birds = model.parameter<u64>("birds", 10'000, "birds at the start", {0, 1e11});
  const double density = model.parameter("density", 0.02, "birds per unit area, which sets the default size", positive);
  const double side = std::sqrt(static_cast<double>(std::max<u64>(birds, 1)) / std::max(density, 1e-290));
  const Rules rules = model.rules(Rules{model.parameter("width", side, "width of the torus", positive),
                                        model.parameter("height", side, "height of the torus", positive),
                                        model.parameter("speed", 1.0, "distance a tick", non_negative),
                                        model.parameter("cohere", 0.03, "pull towards neighbours"),
                                        model.parameter("separate", 0.015, "push from the closest"),
                                        model.parameter("match", 0.05, "pull towards neighbours' headings"),
                                        model.parameter("too_close", 1.0, "closer birds push", non_negative)});
  model.space<Position>({.width = rules.width, .height = rules.height});
  model.table<Bird, hatch>(birds);
  model.system<steer>("steer").within(model.parameter("radius", 5.0, "how far a bird sees", positive));
  model.system<fly>("fly");
}
