// The models with fields, networks and groups, against answers that the engine did not make.
#include <fmt/format.h>

#include <queue>

#include "tests/support/worlds.hpp"

namespace lockstep::test::answers_test {
namespace {

constexpr double unreached = std::numeric_limits<double>::infinity();

Layout quickest() { return {.simd = engine::available_simd().back()}; }

bool is_near(double value, double expected, double share) { return std::abs(value / expected - 1) <= share; }

Numbers means_of(World& world, const std::vector<std::string>& names, int ticks) {
  Numbers means(names.size());
  for (int tick = 0; tick < ticks; ++tick) {
    world.step();
    for (std::size_t index = 0; index < names.size(); ++index) means[index] += world.series(names[index]) / ticks;
  }
  return means;
}

TEST_CASE("the magnet has Onsager's magnetisation and energy") {
  World world(bundled("ising"), quickest());
  const Numbers means = means_of(world.step(200), {"magnetisation", "energy"}, 2000);
  CHECK(is_near(means[0], 0.9113, 0.001));
  CHECK(is_near(means[1], -1.7456, 0.001));
}

TEST_CASE("scent settles at deposit over decay, and ants clump only above the threshold") {
  const auto [attraction, clumps] = GENERATE(std::pair("0.01", false), std::pair("0.04", true));  // It is about 0.02.
  World world(bundled("chemotaxis"), quickest(),
              {{{"ants", "4096"}, {"deposit", "2"}, {"density", "0.5"}, {"attraction", attraction}}});
  CHECK(is_near(world.step(600).series("scent"), 20, 1e-5));
  CHECK((clumps ? world.series("crowding") > 4 : world.series("crowding") < 1.5));
}

TEST_CASE("the crystal has the energies of LAMMPS's benchmark, and keeps their sum") {
  World world(bundled("lennard-jones"), quickest(), {{{"cells", "10"}}});
  CHECK(is_near(world.series("potential"), -6.7733681, 1e-8));
  const double total = world.series("potential") + world.series("kinetic");
  CHECK(is_near(world.step(100).series("potential"), -5.76, 0.005));
  CHECK(is_near(world.series("potential") + world.series("kinetic"), total, 0.003));
}

struct Arc {
  std::size_t to;
  double length;
};

Numbers dijkstra(const std::vector<std::vector<Arc>>& arcs, const std::vector<std::size_t>& starts) {
  Numbers distances(arcs.size(), unreached);
  std::priority_queue<std::pair<double, std::size_t>> front;
  for (const std::size_t start : starts) front.emplace(0, start);
  while (!front.empty()) {
    const auto [nearness, node] = front.top();
    front.pop();
    if (distances[node] != unreached) continue;
    distances[node] = -nearness;
    for (const Arc& arc : arcs[node]) front.emplace(nearness - arc.length, arc.to);
  }
  return distances;
}

TEST_CASE("the distances of a floor plan are Dijkstra's, and nobody enters a wall") {
  constexpr std::size_t width = 40, height = 30;
  Dice dice(GENERATE(1, 2));
  Numbers shades;
  std::string plan;
  std::vector<std::size_t> exits;
  for (std::size_t cell = 0; cell < width * height; ++cell) {
    shades.push_back(cell % 500 == 77 ? 128 : dice.below(4) == 0 ? 0 : 255);
    plan += fmt::format("{}{}", shades.back(), cell % width == width - 1 ? '\n' : ' ');
    if (shades.back() == 128) exits.push_back(cell);
  }
  std::vector<std::vector<Arc>> arcs(shades.size());
  for (std::size_t from = 0; from < shades.size(); ++from) {
    for (std::size_t to = 0; to < shades.size(); ++to) {
      const double length =
          std::hypot(static_cast<double>(from % width) - static_cast<double>(to % width),
                     std::floor(static_cast<double>(from) / width) - std::floor(static_cast<double>(to) / width));
      if (length < 1.5 && shades[to] != 0) arcs[from].push_back({to, length});
    }
  }
  const Numbers expected = dijkstra(arcs, exits);
  under_each_layout([&](const Layout& layout) {
    World world(bundled("evacuation"), layout,
                {{{"width", "40"}, {"height", "30"}, {"people", "100"}}, 1, {{"plan.shade", plan}}});
    const Numbers found = world.column("plan", "distance");
    for (std::size_t cell = 0; cell < found.size(); ++cell)
      REQUIRE((found[cell] == expected[cell] || is_near(found[cell], expected[cell], 1e-5)));
    for (int tick = 0; tick < 40; ++tick) {
      const Numbers x = world.step().column("person", "x"), y = world.column("person", "y");
      for (std::size_t row = 0; row < x.size(); ++row) {
        const auto cell = [](double at, std::size_t size) {
          return std::min(static_cast<std::size_t>(at * 4), size - 1);
        };
        REQUIRE(shades[cell(y[row], height) * width + cell(x[row], width)] == 255);
      }
    }
  });
}

TEST_CASE("a wider door empties the room sooner") {
  u64 before = 10'000;
  for (const char* const door : {"1", "2", "4"}) {
    World world(bundled("evacuation"), quickest(), {{{"door", door}, {"people", "500"}}});
    while (world.series("person") > 100 && world.tick() < before) world.step();
    CHECK(world.tick() < before);
    before = world.tick();
  }
}

TEST_CASE("routes are Dijkstra's, before and after roads close") {
  under_each_layout([](const Layout& layout) {
    World world(bundled("roads"), layout,
                {{{"side", "15"}, {"closing", "0.4"}, {"destination", "100"}, {"cars", "50"}}});
    const double roads = world.series("road");
    for (int stage = 0; stage < 4; ++stage, world.step(30)) {
      const Numbers from = world.column("road", "source"), to = world.column("road", "target");
      const Numbers length = world.column("road", "length");
      std::vector<std::vector<Arc>> arcs(225);
      for (std::size_t road = 0; road < from.size(); ++road)
        arcs[static_cast<std::size_t>(to[road])].push_back({static_cast<std::size_t>(from[road]), length[road]});
      Numbers expected = dijkstra(arcs, {100});
      std::ranges::replace(expected, unreached, -1);
      CHECK(world.column("junction", "distance") == expected);
    }
    CHECK(world.series("road") < 0.7 * roads);
    CHECK(world.series("car") < 25);
  });
}

// The figures are those of bench/twins/fields.cpp, which moves one agent at a time.
TEST_CASE("sugar is shared out as when agents move in turn, and no two share a cell") {
  World world(bundled("sugarscape"), quickest(), {{{"side", "200"}, {"agents", "4000"}}});
  const Numbers means = means_of(world, {"mean_wealth", "gini"}, 600);
  CHECK(is_near(means[0], 49.19, 0.03));
  CHECK(is_near(means[1], 0.4671, 0.03));
  const Numbers x = world.column("agent", "x"), y = world.column("agent", "y");
  Numbers taken(std::size_t{200} * 200);
  for (std::size_t row = 0; row < x.size(); ++row) ++taken[static_cast<std::size_t>(y[row] * 200 + x[row])];
  CHECK(world.column("cell", "taken") == taken);
  CHECK(std::ranges::max(taken) == 1);
}

TEST_CASE("in the community alone, each age group has the attack rate of the final-size equation") {
  constexpr int each = 30'000;
  std::string people = "age\n";
  for (int row = 0; row < 2 * each; ++row) people += row < each ? "5\n" : "35\n";
  // Nobody has symptoms, so all are infectious for 8 days on average.
  const std::string risks = "decade,susceptibility,symptoms,severe,death\n0,0.4,0,0,0\n3,1.2,0,0,0\n";
  World world(bundled("layers"), quickest(),
              {{{"regions", "1"}, {"beta", "0.05"}, {"cases", "100"}}, 1, {{"person", people}, {"severity", risks}}});
  std::array<double, 2> infected{}, expected{1, 1};
  while (world.series("exposed") + world.series("infectious") > 0) {
    infected[0] += world.step().series("infections:decade=0:region=0") / each;
    infected[1] += world.series("infections:decade=3:region=0") / each;
  }
  for (int round = 0; round < 100; ++round) {
    const double pressure = 20 * 0.3 * 0.05 * 8 * (expected[0] + expected[1]) / 2;
    expected = {1 - std::exp(-0.4 * pressure), 1 - std::exp(-1.2 * pressure)};
  }
  CHECK(is_near(infected[0], expected[0], 0.04));
  CHECK(is_near(infected[1], expected[1], 0.02));
}

TEST_CASE("doses go to the oldest on the schedule's dates, and beds never overflow") {
  const std::string schedule = "date,doses\n2020-03-01,0\n2020-03-04,100\n2020-03-06,0\n";
  under_each_layout([&](const Layout& layout) {
    World world(bundled("layers"), layout,
                {{{"people", "3000"}, {"beds", "2"}, {"beta", "0.05"}}, 1, {{"schedule", schedule}}});
    CHECK(world.step(2).series("vaccinated") == 0);
    CHECK(world.step(6).series("vaccinated") == 200);
    const Numbers ages = world.column("person", "age"), dosed = world.column("person", "vaccinated");
    std::array<Numbers, 2> by_dose;
    for (std::size_t row = 0; row < ages.size(); ++row) by_dose.at(dosed[row] != 0 ? 1 : 0).push_back(ages[row]);
    CHECK(std::ranges::min(by_dose[1]) >= std::ranges::max(by_dose[0]));
    double fullest = 0;
    while (world.tick() < 45) fullest = std::max(fullest, world.step().series("in_bed"));
    CHECK(fullest == 8);
  });
}

}  // namespace
}  // namespace lockstep::test::answers_test
