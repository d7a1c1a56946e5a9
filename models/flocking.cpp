// Birds steer towards their neighbours, away from the closest, and along with all of them.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  double width, height, speed, cohere, separate, match, personal_space;
};
struct Position {
  double x, y;
};
struct Velocity {
  double vx, vy;
};
struct Flock {
  double count, x, y, close_x, close_y, vx, vy;
};
using Bird = Table<"bird", Position, Velocity>;

void hatch(Position& position, Velocity& velocity, Random random, Param<Rules> rules) {
  position = {random.uniform(0.0, rules->width), random.uniform(0.0, rules->height)};
  velocity = {random.uniform(-1.0, 1.0), random.uniform(-1.0, 1.0)};
}

void see(Flock& flock, Offset<double> d, const Velocity& theirs, Param<Rules> rules) {
  flock.count += 1, flock.x += d.x, flock.y += d.y, flock.vx += theirs.vx, flock.vy += theirs.vy;
  if (d.distance_squared() < rules->personal_space * rules->personal_space) flock.close_x += d.x, flock.close_y += d.y;
}

void steer(Velocity& v, Fold<Bird, see> flock, Param<Rules> rules) {
  const double n = std::max(flock.count, 1.0);
  const double x =
      (v.vx + (rules->cohere * flock.x - rules->separate * flock.close_x + rules->match * flock.vx) / n) / 2;
  const double y =
      (v.vy + (rules->cohere * flock.y - rules->separate * flock.close_y + rules->match * flock.vy) / n) / 2;
  if (const double length = math::hypot(x, y); length > 0) v = {x / length, y / length};
}

void fly(Position& p, const Velocity& v, Param<Rules> rules) {
  p = {p.x + rules->speed * v.vx, p.y + rules->speed * v.vy};
}

}  // namespace

LOCKSTEP_MODEL("flocking", "Birds that cohere, keep apart and match headings") {
  const auto birds = model.parameter<u64>("birds", 10'000, "birds at the start", {0, 1e11});
  const double density = model.parameter("density", 0.02, "birds per unit area, which sets the default size", positive);
  const double side = std::sqrt(static_cast<double>(std::max<u64>(birds, 1))) / std::sqrt(density);
  const Rules rules = model.rules(Rules{model.parameter("width", side, "width of the torus", positive),
                                        model.parameter("height", side, "height of the torus", positive),
                                        model.parameter("speed", 1.0, "distance a tick", non_negative),
                                        model.parameter("cohere", 0.03, "pull towards neighbours"),
                                        model.parameter("separate", 0.015, "push from the closest"),
                                        model.parameter("match", 0.05, "pull towards neighbours' headings"),
                                        model.parameter("personal_space", 1.0, "closer birds push", non_negative)});
  model.space<Position>({.width = rules.width, .height = rules.height});
  model.table<Bird, hatch>(birds);
  model.system<steer>("steer").within(model.parameter("radius", 5.0, "how far a bird sees", positive));
  model.system<fly>("fly");
}
