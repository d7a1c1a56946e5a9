// In vector loops the elementary functions take other ways, which must lead to the bits that scalar code gives.
#include "engine/base/cpu.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::vector_maths_test {
namespace {

/// Mostly ordinary numbers, but also huge angles, zeros, infinities and any bits at all.
template <class T>
T awkward(Random random) {
  using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;
  constexpr T infinity = std::numeric_limits<T>::infinity();
  constexpr std::array<T, 8> special{0, -T{0}, 1, -1, 2, -3, infinity, -infinity};
  switch (random.below(8)) {
    case 0: return std::bit_cast<T>(static_cast<Bits>(random.bits()));
    case 1: return random.pick(special);
    case 2: return random.uniform<T>(-1e6, 1e6);
    case 3: return random.uniform<T>(-800, 800);
    default: return random.uniform<T>(-4, 4);
  }
}

template <class T>
struct Given {
  T a, b;
};
template <class T>
struct Answers {
  T sin, cos, exp, log, pow, atan2;
};

template <class T>
void give(Given<T>& given, Random random) {
  given = {awkward<T>(random), awkward<T>(random)};
}

// A system for each, since one function's doubt would hide another's mistake in that row.
template <class T, int Which>
void answer(Answers<T>& out, const Given<T>& in) {
  if constexpr (Which == 0) out.sin = math::sin(in.a);
  if constexpr (Which == 1) out.cos = math::cos(in.a);
  if constexpr (Which == 2) out.exp = math::exp(in.a);
  if constexpr (Which == 3) out.log = math::log(in.a);
  if constexpr (Which == 4) out.pow = math::pow(in.a, in.b);
  if constexpr (Which == 5) out.atan2 = math::atan2(in.a, in.b);
}

template <class T>
void answering(Model& model) {
  model.table<Table<"row", Given<T>, Answers<T>>, give<T>>(300'000);
  model.systems<answer<T, 0>, answer<T, 1>, answer<T, 2>, answer<T, 3>, answer<T, 4>, answer<T, 5>>(
      {"sin", "cos", "exp", "log", "pow", "atan2"});
}

void expect_scalar_bits(void (*define)(Model&)) {
  const engine::Hash scalar = World(define).step(2).hash();
  for (const engine::Simd simd : engine::available_simd()) {
    INFO(engine::name_of(simd));
    CHECK(World(define, {.simd = simd}).step(2).hash() == scalar);
  }
}

TEST_CASE("systems get the same elementary functions at every vector width") {
  expect_scalar_bits(answering<float>);
  expect_scalar_bits(answering<double>);
}

template <class T>
struct Place {
  T x, y;
};
struct Phase {
  float phase, pull;
};
template <class T>
using Oscillator = Table<"oscillator", Place<T>, Phase>;
struct Pull {
  float sum;
};

template <class T>
void start(Place<T>& place, Phase& phase, const Self& self, Random random) {
  place = {static_cast<T>(self.id() % 45), static_cast<T>(self.id() / 45 % 45)};
  phase.phase = random.uniform(0.F, random.chance(0.01) ? 1e9F : 7);
}
template <class T>
void meet(Pull& pull, Offset<T> /*offset*/, const Phase& other) {
  pull.sum += math::sin(other.phase);
}
template <class T>
void pull(Phase& phase, Fold<Oscillator<T>, meet<T>> pulled) {
  phase.pull = pulled.sum;
}

template <class T>
void pulling(Model& model) {
  model.space<Place<T>>({.width = 45, .height = 45});
  model.table<Oscillator<T>, start<T>>(45 * 45);
  model.system<pull<T>>("pull").within(1);
}

template <class T>
void expect_defined_bits() {
  namespace defined = detail::elementary;
  Dice dice(sizeof(T));
  const auto same = [](T got, double wanted) {
    return std::bit_cast<u64>(double{detail::canonical(got)}) ==
           std::bit_cast<u64>(double{detail::canonical(static_cast<T>(wanted))});
  };
  int wrong = 0;
  for (int trial = 0; trial < 300'000; ++trial) {
    const T a = awkward<T>(*dice), b = awkward<T>(*dice);
    bool agrees = same(math::exp(a), defined::exp({a})) && same(math::log(a), defined::log(a)) &&
                  same(math::pow(a, b), defined::pow(a, b)) && same(math::atan2(a, b), defined::atan2(a, b));
    if (std::abs(a) <= defined::largest_ordinary_angle) {
      const auto [sin, cos] = defined::sin_cos(defined::reduce_ordinary(std::abs(a)), a);
      agrees = agrees && same(math::sin(a), sin) && same(math::cos(a), cos);
    }
    wrong += agrees ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("scalar code too gets the defined bits, though it may fuse and estimate") {
  expect_defined_bits<float>();
  expect_defined_bits<double>();
}

TEST_CASE("a fold does again the lanes that met a huge angle") {
  expect_scalar_bits(pulling<float>);
  expect_scalar_bits(pulling<i32>);
}

struct Angle {
  double angle, sine;
};
void turn_far(Angle& angle, const Self& self) { angle.angle = 1e15 + static_cast<double>(self.id()); }
void insist(Angle& angle) {
  angle.sine = math::sin(angle.angle);
  if (angle.sine == 0) throw std::runtime_error("it was given the stand-in for a doubtful sine");
}
void remember(Angle& angle) {
  static const double first = math::sin(std::max(1e15, -angle.angle));
  angle.sine = first;
}

void turn_to_peak(Angle& angle) {
  angle.angle = 1e9 + angle.sine;
  while (math::sin(angle.angle) <= 0.9) ++angle.angle;
}

template <auto System>
void turning(Model& model) {
  model.table<Table<"angle", Angle>, turn_far>(100);
  model.system<System>("turn");
}

TEST_CASE("a doubtful result reaches neither an error nor a static constant, and keeps no loop going") {
  const Layout widest{.simd = engine::available_simd().back()};
  CHECK(World(turning<insist>, widest).step().column("angle", "sine")[5] == Approx(std::sin(1e15 + 5)));
  CHECK(World(turning<remember>, widest).step().column("angle", "sine")[5] == Approx(std::sin(1e15)));
  CHECK(std::sin(World(turning<turn_to_peak>, widest).step().column("angle", "angle")[5]) > 0.9);
}

/// Checks every float whose bits are a multiple of `stride`, and returns the share of those below 1000 in doubt.
double check_floats(u64 stride, auto estimate, auto exact) {
  constexpr std::size_t batch = 4096;
  const engine::Simd simd = engine::available_simd().back();
  std::vector<float> rounded(batch), defined(batch);
  std::vector<u8> is_doubted(batch), is_rare(batch);
  u64 wrong = 0;
  u64 ordinary = 0;
  u64 doubted = 0;
  for (u64 first = 0; first >> 32 == 0; first += batch * stride) {
    const auto argument = [=](std::size_t i) { return std::bit_cast<float>(static_cast<u32>(first + i * stride)); };
    // Both sides are vector code, or all floats would take ten minutes.
    const auto fill = [=](auto function, float* values, u8* doubts) {
      const auto body = [=](float* out, u8* flags) {
        detail::begin_vector_loop();
        for (std::size_t i = 0; i < batch; ++i) {
          const detail::DoubtWatch<true> watch;
          LOCKSTEP_INLINE_CALL out[i] = function(argument(i));
          flags[i] = watch.is_raised();
        }
      };
      engine::vectorised(simd, body, values, doubts);
    };
    fill(estimate, rounded.data(), is_doubted.data());
    fill(exact, defined.data(), is_rare.data());
    for (std::size_t i = 0; i < batch; ++i) {
      wrong +=
          is_doubted[i] == 0 && (is_rare[i] != 0 || std::bit_cast<u32>(rounded[i]) != std::bit_cast<u32>(defined[i]))
              ? 1
              : 0;
      if (!(std::abs(argument(i)) < 1000) || std::isnan(defined[i])) continue;
      ++ordinary;
      doubted += is_doubted[i];
    }
  }
  CHECK(wrong == 0);
  return static_cast<double>(doubted) / static_cast<double>(ordinary);
}

void check_estimates(u64 stride) {
  using namespace detail::elementary;
  const auto check = [=](auto estimate, auto exact) {
    const auto rounded = [=](float x) { LOCKSTEP_INLINE_CALL return round_or_doubt(estimate(x)); };
    const auto defined = [=](float x) { LOCKSTEP_INLINE_CALL return static_cast<float>(exact(x)); };
    CHECK(check_floats(stride, rounded, defined) < 1e-5);
  };
  check([](double x) { return estimate_exp(x); }, [](double x) { return math::exp(x); });
  check([](double x) { return estimate_log(x); }, [](double x) { return math::log(x); });
  check([](double x) { return estimate_sin_cos(x).sin; }, [](double x) { return math::sin(x); });
  check([](double x) { return estimate_sin_cos(x).cos; }, [](double x) { return math::cos(x); });
}

TEST_CASE("an estimate that is not doubted is the defined float") { check_estimates(1999); }
TEST_CASE("that holds for every float", "[.exhaustive]") { check_estimates(1); }

TEST_CASE("estimates of two arguments are within their stated errors") {
  using namespace detail::elementary;
  Dice dice(1);
  double worst_angle = 0;
  double worst_power = 0;
  for (int trial = 0; trial < 300'000; ++trial) {
    const auto x = static_cast<float>(std::exp(dice.uniform(-1, 1) * dice.one_of({0.001, 0.4, 3.0, 80.0})));
    const auto y = static_cast<float>(dice.uniform(-2, 2));
    const float run = dice.one_of({x, -x});
    worst_angle = std::max(worst_angle, std::abs(estimate_atan2(y, run) / scalar_atan2(y, run) - 1));
    const auto power = static_cast<float>(dice.uniform(-104, 89) / std::log(double{x}));
    worst_power = std::max(worst_power, std::abs(estimate_pow(x, power) / scalar_pow(x, power) - 1));
  }
  CHECK(worst_angle < estimate_error / 2);
  CHECK(worst_power < power_error / 2);
}

}  // namespace
}  // namespace lockstep::test::vector_maths_test
