// No result shows that a loop has become scalar, so these ask the reports that the compiler plugin builds in.
#include "engine/call/vector_report.hpp"

#include "tests/support/worlds.hpp"

namespace lockstep::test::vector_report_test {
namespace {

#if defined(LOCKSTEP_TESTS_VECTORISED) && !defined(LOCKSTEP_TESTS_SANITIZED)
constexpr bool is_vectorised = true;
#else
constexpr bool is_vectorised = false;
#endif

struct Position {
  float x, y;
};
struct Push {
  float u, v;
};
template <class T>
struct Level {
  T level;
};
struct Drop {
  float amount;
};
struct Splash {
  float amount;
};
using Particle = Table<"particle", Position, Push, Level<float>>;
using Tank = Table<"tank", Level<double>, Presence<"shut">>;

template <class T>
void stir(Level<T>& state, Random random) {
  const T x = state.level;
  if (x > 0) state.level = math::sin(x) + math::exp(x) + math::log(x) + math::pow(x, x) + math::atan2(x, T{2});
  if (random.chance(0.1)) state.level = static_cast<T>(random.normal());
}

// Helpers as people write them: they take and return pairs of floats, and branch.
Push limited(Push push, float most) {
  const float length = math::hypot(push.u, push.v);
  if (length <= most) return push;
  return {push.u * most / length, push.v * most / length};
}
Push towards(float angle) { return {math::cos(angle), math::sin(angle)}; }

void repel(Push& push, Offset<float> offset) {
  if (offset.x > 0) push = limited({push.u - math::exp(-offset.distance_squared()) * offset.x, push.v}, 3);
}

void steer(Push& own, Fold<Particle, repel> pushed, Random random) {
  own = limited({own.u + pushed.u, own.v + pushed.v}, 2);
  if (own.u > 1) own = towards(random.uniform<float>());
}

void spill(const Level<double>& tank, Post<Drop> drop, Random random, Into<Count<"drops">> drops) {
  if (tank.level > 0) drop.to(random.below(u64{1}), {1});
  drops.add(1);
}
void fill(Level<double>& tank, Inbox<Drop> drops) { tank.level += static_cast<double>(drops.size()); }

void pour(Level<double>& tank, Inbox<Splash> splashes, Without<Presence<"shut">>, Random random) {
  tank.level += random.normal();
  for (const auto splash : splashes) tank.level += splash.amount;
}

void cycle(Level<float>& state, Random random) {
  switch (random.below(4)) {
    case 0: state.level = 0; break;
    case 1: state.level += random.uniform<float>(); break;
    case 2: state.level = math::exp(state.level); break;
    default: break;
  }
}

[[gnu::noinline]] float afar(float x) { return x * x; }
void call(Level<float>& state) { state.level = afar(state.level); }
constexpr int line_of_call = __LINE__ - 1;

void halve(Level<float>& state) {
  while (state.level > 1) state.level /= 2;
}
void insist(const Level<float>& state) {
  if (state.level < 0) throw UsageError("below zero");
}
void look(Level<float>& state, Near<Particle> others) { state.level = static_cast<float>(others.size()); }

void define_loops(Model& model) {
  model.space<Position>({.width = 10, .height = 10});
  model.table<Particle>(1);
  model.table<Tank>(1);
  model.systems<stir<float>, stir<double>, spill, fill>({"floats", "doubles", "spill", "fill"});
  model.systems<cycle, pour>({"cycle", "pour"});
  model.system<steer>("steer").within(1);
  model.systems<call, halve, insist>({"call", "halve", "insist"});
  model.system<look>("look").within(1);
}

/// For each system: "" if all its loops are vector code, and otherwise why one is not.
Values obstacles_of(const Definition& definition, engine::Simd simd) {
  const engine::Schema schema(definition, {});
  Values obstacles;
  for (const engine::SystemInfo& system : schema.systems) {
    std::string& obstacle = obstacles[system.name];
    for (const auto& report : report_vector_code(schema, schema.functions[system.functions.front()], simd))
      obstacle += report.is_vector ? "" : report.remark;
  }
  return obstacles;
}

TEST_CASE("maths, helpers, folds and posts are vector code, and a loop that is not says why") {
  Values obstacles = obstacles_of({"test", "", define_loops}, engine::Simd::none);
  CHECK_THAT(obstacles["floats"], says("no vector instructions"));
  for (const engine::Simd simd : engine::available_simd()) {
    if (simd == engine::Simd::none || !is_vectorised) continue;
    INFO(engine::name_of(simd));
    obstacles = obstacles_of({"test", "", define_loops}, simd);
    for (const std::string name : {"floats", "doubles", "spill", "fill", "cycle", "pour", "steer"}) {
      INFO(name);
      CHECK(obstacles.at(name).empty());
    }
    CHECK_THAT(obstacles["call"],
               says("it calls") && says("afar at vector_report_test.cpp:" + std::to_string(line_of_call)));
    CHECK_THAT(obstacles["halve"], says("a loop of unknown length at vector_report_test.cpp:"));
    CHECK_THAT(obstacles["insist"], says("it may throw at vector_report_test.cpp:"));
    CHECK_THAT(obstacles["look"], says("it takes Near"));
    for (const auto& [model, system] :
         Values{{"life", "evolve"}, {"flocking", "steer"}, {"schelling", "judge"}, {"ecosystem", "motion"}}) {
      INFO(model);
      CHECK(obstacles_of(bundled(model), simd).at(system).empty());
    }
  }
}

}  // namespace
}  // namespace lockstep::test::vector_report_test
