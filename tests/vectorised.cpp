// Three systems and a step that must all become vector code. vectorised.sh asks the compiler.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Position {
  float x, y;
};
struct Push {
  Offset<float> force;
};
template <class T>
struct Level {
  T level;
};
using Particle = Table<"particle", Position, Push, Level<float>>;
using Tank = Table<"tank", Level<double>>;

template <class T>
void stir(Level<T>& state, Random random) {
  const T x = state.level;
  if (x > 0) state.level = math::sin(x) + math::exp(x) + math::log(x) + math::pow(x, x) + math::atan2(x, T{2});
  if (random.chance(0.1)) state.level = static_cast<T>(random.normal());
}

void repel(Push& push, Offset<float> offset) {
  if (offset.x > 0) push.force = push.force - math::exp(-offset.distance_squared()) * offset;
}

void push(Push& own, Fold<Particle, repel> pushed, Random random) {
  own.force += pushed.force;
  if (own.force.x > 1) own.force = random.direction<float>();
}

}  // namespace

LOCKSTEP_MODEL("vectorised", "") {
  model.space<Position>({.width = 10, .height = 10});
  model.table<Particle>(1);
  model.table<Tank>(1);
  model.systems<stir<float>, stir<double>>({"floats", "doubles"});
  model.system<push>("push").within(1);
}
