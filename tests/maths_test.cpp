#include <cmath>
#include <numeric>
#include <set>

#include "engine/observe/reduction.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::maths_test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
using Wide = long double;

/// In units of the last place, against the C library at a higher precision.
double error_of(double value, Wide exact) {
  const auto rounded = static_cast<double>(exact);
  if (!std::isfinite(rounded)) return value == rounded ? 0 : infinity;
  return static_cast<double>(std::abs(value - exact) /
                             (std::nextafter(std::abs(rounded), infinity) - std::abs(rounded)));
}

double of_any_size(Dice& dice, int exponents) {
  const double mantissa = dice.uniform(-2, 2);
  return std::ldexp(mantissa, (*dice).between(-exponents, exponents));
}

bool same(double a, double b) {
  return (std::isnan(a) && std::isnan(b)) || std::bit_cast<u64>(a) == std::bit_cast<u64>(b);
}

double exact_sum(std::vector<double> values, engine::Simd simd, std::size_t pieces) {
  const engine::ReductionInfo info{"sum"};
  engine::Accumulator total(info);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const std::size_t first = values.size() * piece / pieces;
    engine::Accumulator part(info);
    std::vector<double> extras(values.size());
    part.add_shares(simd, values.data() + first, extras.data(), values.size() * (piece + 1) / pieces - first);
    total.merge(part);
  }
  return std::bit_cast<double>(total.result().value());
}

TEST_CASE("elementary functions are within one unit in the last place") {
  Dice dice(1);
  std::map<std::string, double> worst;
  const auto note = [&](const char* name, double value, Wide exact) {
    worst[name] = std::max(worst[name], error_of(value, exact));
  };
  for (int trial = 0; trial < 60'000; ++trial) {
    const int exponents = dice.one_of({2, 22, 1020});
    const double x = trial % 7 == 0 ? trial * (math::pi / 2) : of_any_size(dice, exponents);
    const double y = of_any_size(dice, exponents);
    const double power = dice.uniform(-700, 700) / std::abs(std::log(std::abs(x)));
    const double exponent = dice.uniform(-745, 710) / dice.one_of({1.0, 1000.0});
    note("sin", math::sin(x), std::sin(Wide{x}));
    note("cos", math::cos(x), std::cos(Wide{x}));
    note("exp", math::exp(exponent), std::exp(Wide{exponent}));
    note("log", math::log(std::abs(x)), std::log(Wide{std::abs(x)}));
    note("pow", math::pow(std::abs(x), power), std::pow(Wide{std::abs(x)}, Wide{power}));
    note("atan2", math::atan2(y, x), std::atan2(Wide{y}, Wide{x}));
    note("hypot", math::hypot(x, y), std::hypot(Wide{x}, Wide{y}));
  }
  for (const auto& [name, error] : worst) {
    INFO(name);
    CHECK(error < (name == "hypot" ? 2 : 1));
  }
}

TEST_CASE("elementary functions treat zeros, infinities and NaN as C does") {
  for (const double x : {0.0, -0.0, 1.0, -1.0, 4.0, -4.0, 0.25, infinity, -infinity, not_a_number}) {
    for (const double y : {0.0, -0.0, 1.0, -1.0, 2.0, 3.0, -3.0, 0.5, 1e300, infinity, -infinity, not_a_number}) {
      CAPTURE(x, y);
      CHECK(same(math::pow(x, y), std::pow(x, y)));
      if (x == 0 || !std::isfinite(x)) CHECK(same(math::atan2(y, x), std::atan2(y, x)));
    }
    if (x != 0 && std::isfinite(x)) continue;
    CHECK(same(math::sin(x), std::sin(x)));
    CHECK(same(math::cos(x), std::cos(x)));
    CHECK(same(math::exp(x), std::exp(x)));
    CHECK(same(math::log(x), std::log(x)));
  }
}

TEST_CASE("sums are exact in any order and grouping") {
  Dice dice(2);
  for (const engine::Simd simd : engine::available_simd()) {
    CHECK(exact_sum({1e308, 1, 1e308, -1e308, -1e308}, simd, 2) == 1);
    CHECK(exact_sum({1, 0x1p-53, 0x1p-1074}, simd, 1) == 1 + 0x1p-52);
    CHECK(exact_sum({-1, -0x1p-53}, simd, 1) == -1);
    CHECK(exact_sum({0x1p-1074, 0x1p-1073}, simd, 2) == 0x3p-1074);
    CHECK(exact_sum({1e308, 1e308}, simd, 1) == infinity);
    CHECK(std::isnan(exact_sum({infinity, -infinity}, simd, 2)));
    for (int trial = 0; trial < 30; ++trial) {
      // Multiples of 2^-40 have a sum that 128-bit integers know, and huge values that cancel must not disturb it.
      std::vector<double> values;
      __int128_t units = 0;
      for (u32 count = dice.below(5000); count > 0; --count) {
        const double value = std::round(of_any_size(dice, 30) * 0x1p40);
        units += static_cast<__int128_t>(value);
        values.push_back(value * 0x1p-40);
      }
      for (int pair = 0; pair < trial % 3; ++pair) {
        values.push_back(of_any_size(dice, 1000));
        values.insert(values.begin(), -values.back());
      }
      REQUIRE(exact_sum(values, simd, 1 + dice.below(9)) == static_cast<double>(units) * 0x1p-40);
    }
  }
}

TEST_CASE("distributions have the right ranges and moments") {
  Dice dice(3);
  constexpr int draws = 200'000;
  std::array<double, 6> faces{};
  std::array<double, 5> sums{};
  for (int draw = 0; draw < draws; ++draw) {
    faces.at((*dice).between(-2, 3) + 2) += 1.0 / draws;
    const double normal = (*dice).normal(3, 2);
    sums[0] += normal / draws;
    sums[1] += (normal - 3) * (normal - 3) / draws;
    sums[2] += (*dice).exponential(5) / draws;
    sums[3] += double{(*dice).uniform<float>()} / draws;
    sums[4] += (*dice).direction().x / draws;
  }
  for (const double share : faces) CHECK(std::abs(share - 1.0 / 6) < 0.004);
  CHECK(std::abs(sums[0] - 3) < 0.02);
  CHECK(std::abs(sums[1] - 4) < 0.06);
  CHECK(std::abs(sums[2] - 5) < 0.05);
  CHECK(std::abs(sums[3] - 0.5) < 0.003);
  CHECK(std::abs(sums[4]) < 0.007);
  for (const u64 count : {1, 2, 3, 64, 65, 1000}) {
    std::set<u64> seen;
    for (u64 index = 0; index < count; ++index) seen.insert((*dice).shuffled(index, count));
    CHECK(seen.size() == count);
    CHECK(*seen.rbegin() == count - 1);
  }
}

struct Draw {
  double value;
};
struct Note {
  double note;
};
using Thing = Table<"thing", Draw, Note>;

void draw(Draw& thing, Random random) { thing.value = random.uniform(); }
void take_notes(Note& thing, Random random) { thing.note = random.uniform(); }

void drawing(Model& model) {
  model.table<Thing>(3);
  if (model.parameter("logging", false, "")) model.system<take_notes>("take_notes");
  model.system<draw>("draw");
}

TEST_CASE("seed 1 with entity 2, seed 2 with entity 1, and seed 0 are unrelated streams") {
  constexpr int ticks = 4000;
  std::array<Numbers, 3> streams;
  for (const auto& [seed, entity] : {std::pair<u64, Id>(0, 0), {1, 2}, {2, 1}}) {
    World world(drawing, {}, {.seed = seed});
    for (int tick = 0; tick < ticks; ++tick)
      streams.at(seed).push_back(world.step().column("thing", "value")[entity] - 0.5);
  }
  const auto correlation = [&](std::size_t a, std::size_t b) {
    return 12 * std::inner_product(streams[a].begin(), streams[a].end(), streams[b].begin(), 0.0) / ticks;
  };
  for (std::size_t stream = 0; stream < 3; ++stream) {
    CHECK(std::abs(correlation(stream, stream) - 1) < 0.06);
    CHECK(std::abs(correlation(stream, (stream + 1) % 3)) < 0.06);
  }
}

TEST_CASE("adding a system that draws numbers changes no other column") {
  World plain(drawing);
  World logged(drawing, {}, {{{"logging", "true"}}});
  CHECK(plain.step(5).column("thing", "value") == logged.step(5).column("thing", "value"));
  CHECK(logged.column("thing", "note") != logged.column("thing", "value"));
}

}  // namespace
}  // namespace lockstep::test::maths_test
