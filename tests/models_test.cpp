#include <fmt/format.h>

#include <numeric>
#include <queue>
#include <set>

#include "tests/support/worlds.hpp"

namespace lockstep::test::models_test {
namespace {

struct Bird {
  double x, y, vx, vy;
};

std::vector<Bird> birds_of(const World& world) {
  const std::array columns{world.column("bird", "x"), world.column("bird", "y"), world.column("bird", "vx"),
                           world.column("bird", "vy")};
  std::vector<Bird> birds(columns[0].size());
  for (std::size_t i = 0; i < birds.size(); ++i)
    birds[i] = {columns[0][i], columns[1][i], columns[2][i], columns[3][i]};
  return birds;
}

Bird fly_by_the_book(const Bird& bird, const std::vector<Bird>& birds, double width, double height, double radius) {
  double n = 0;
  Offset<double> pull{};
  for (const Bird& other : birds) {
    const Offset<double> d{std::remainder(other.x - bird.x, width), std::remainder(other.y - bird.y, height)};
    const double distance = std::hypot(d.x, d.y);
    if (&other == &bird || distance > radius) continue;
    ++n;
    const double weight = distance < 1 ? 0.03 - 0.015 : 0.03;
    pull = {pull.x + weight * d.x + 0.05 * other.vx, pull.y + weight * d.y + 0.05 * other.vy};
  }
  const Offset<double> u{(bird.vx + pull.x / std::max(n, 1.0)) / 2, (bird.vy + pull.y / std::max(n, 1.0)) / 2};
  const double length = std::hypot(u.x, u.y);
  return {bird.x + u.x / length, bird.y + u.y / length, u.x / length, u.y / length};
}

TEST_CASE("flocking follows its formula, on any torus and at any radius") {
  const auto shape = GENERATE(std::array{60.0, 45.0, 5.0}, std::array{300.0, 7.0, 5.0}, std::array{12.0, 20.0, 100.0},
                              std::array{0.3, 0.2, 0.05});
  under_each_layout([&](const Layout& layout) {
    const auto [width, height, radius] = shape;
    World world(bundled("flocking"), layout,
                {{{"birds", "150"},
                  {"width", std::to_string(width)},
                  {"height", std::to_string(height)},
                  {"radius", std::to_string(radius)}}});
    for (int tick = 0; tick < 5; ++tick) {
      const std::vector<Bird> before = birds_of(world);
      const std::vector<Bird> after = birds_of(world.step());
      double worst = 0;
      for (std::size_t i = 0; i < before.size(); ++i) {
        const Bird want = fly_by_the_book(before[i], before, width, height, radius);
        worst = std::max({worst, std::abs(want.vx - after[i].vx), std::abs(want.vy - after[i].vy),
                          std::abs(std::remainder(want.x - after[i].x, width)),
                          std::abs(std::remainder(want.y - after[i].y, height))});
      }
      REQUIRE(worst < 1e-12);
    }
  });
}

TEST_CASE("a bird at rest and alone stays at rest") {
  World world(bundled("flocking"), {}, {.tables = {{"bird", "id,x,y,vx,vy\n9,1,2,0,0\n"}}});
  CHECK(world.step(3).column("bird", "x") == Numbers{1});
}

TEST_CASE("the R-pentomino has 116 live cells at tick 1103", "[slow]") {
  World world(bundled("life"), {.slices = 2, .threads = 2, .simd = engine::available_simd().back()},
              {.parameters = {{"width", "1024"}, {"height", "1024"}},
               .tables = {{"cell", "x,y,alive\n512,511,1\n513,511,1\n511,512,1\n512,512,1\n512,513,1\n"}}});
  CHECK(world.series("alive") == 5);
  CHECK(world.step(1103).series("alive") == 116);
}

TEST_CASE("life equals a plain loop on any torus") {
  const auto shape = GENERATE(std::pair(3, 3), std::pair(41, 5), std::pair(19, 70), std::pair(64, 64));
  const int width = shape.first, height = shape.second;
  under_each_layout([&](const Layout& layout) {
    World world(bundled("life"), layout, {{{"width", std::to_string(width)}, {"height", std::to_string(height)}}});
    for (int tick = 0; tick < 4; ++tick) {
      const Numbers before = world.column("cell", "alive");
      Numbers after(before.size());
      for (int cell = 0; cell < width * height; ++cell) {
        double crowd = -before[cell];
        for (int square = 0; square < 9; ++square) {
          crowd += before[(cell / width + square / 3 + height - 1) % height * width +
                          (cell % width + square % 3 + width - 1) % width];
        }
        after[cell] = crowd == 3 || (crowd == 2 && before[cell] == 1) ? 1 : 0;
      }
      REQUIRE(world.step().column("cell", "alive") == after);
    }
  });
}

TEST_CASE("a glider goes round the torus and comes back") {
  under_each_layout([](const Layout& layout) {
    World world(bundled("life"), layout,
                {.parameters = {{"width", "9"}, {"height", "6"}},
                 .tables = {{"cell", "x,y,alive\n1,0,1\n2,1,1\n0,2,1\n1,2,1\n2,2,1\n"}}});
    const Numbers start = world.column("cell", "alive");
    CHECK(world.step(36).column("cell", "alive") != start);
    CHECK(world.step(36).column("cell", "alive") == start);
  });
}

TEST_CASE("with certain transmission, infected_tick is the distance from the first case") {
  Dice dice(4);
  const auto person = [&] { return Id{dice.below(300)} * 1'000'003 + 17; };
  std::map<Id, std::set<Id>> contacts;
  std::string file = "source,target\n";
  for (int edge = 0; edge < 380; ++edge) {
    const std::array ends{person(), person()};
    file += fmt::format("{0},{1}\n{1},{0}\n", ends[0], ends[1]);
    for (const int side : {0, 1}) contacts[ends.at(side)].insert(ends.at(1 - side));
  }
  const Id first = std::ranges::max_element(contacts, {}, [](const auto& entry) { return entry.second.size(); })->first;
  std::map<Id, double> distances{{first, 0}};
  for (std::queue<Id> open({first}); !open.empty(); open.pop()) {
    for (const Id other : contacts[open.front()]) {
      if (distances.try_emplace(other, distances[open.front()] + 1).second) open.push(other);
    }
  }
  Numbers ids;
  Numbers expected;
  for (const auto& entry : contacts) {
    ids.push_back(static_cast<double>(entry.first));
    expected.push_back(distances.contains(entry.first) ? distances[entry.first] : -1);
  }
  REQUIRE(distances.size() > 100);
  under_each_layout([&](const Layout& layout) {
    World world(
        bundled("epidemic"), layout,
        {.parameters = {{"transmission", "1"}, {"first_case", std::to_string(first)}, {"infectious_ticks", "2"}},
         .tables = {{"contact", file}}});
    CHECK(world.step().series("recovered") == 0);
    CHECK(world.step().series("recovered") == 1);
    CHECK(world.step(60).column("person", "infected_tick") == expected);
    CHECK(world.column("person", "id") == ids);
    CHECK(world.series("recovered") == static_cast<double>(distances.size()));
  });
}

TEST_CASE("a generated epidemic reaches the size that percolation theory gives") {
  World world(bundled("epidemic"), {.slices = 2}, {{{"people", "50000"}, {"initial_cases", "50"}}});
  CHECK(world.series("infected") == 50);
  CHECK(std::abs(world.series("contact") / 200'000 - 1) < 0.01);
  const double reproduction = 8 * (1 - std::pow(0.95, 5));
  double size = 1;
  for (int round = 0; round < 200; ++round) size = 1 - std::exp(-reproduction * size);
  CHECK(std::abs(world.step(150).series("recovered") / 50'000 - size) < 0.015);
}

TEST_CASE("wolves and sheep account for every unit of energy") {
  under_each_layout([](const Layout& layout) {
    World world(bundled("wolf-sheep"), layout,
                {{{"width", "12"},
                  {"height", "9"},
                  {"sheep", "300"},
                  {"wolves", "80"},
                  {"sheep_breeding", "0"},
                  {"wolf_breeding", "0"},
                  {"wolf_gain", "1000"}}});
    const auto energies = [&](const char* table) {
      const Numbers ids = world.column(table, "id");
      const Numbers values = world.column(table, "energy");
      std::map<double, double> result;
      for (std::size_t i = 0; i < ids.size(); ++i) result[ids[i]] = values[i];
      return result;
    };
    const auto sheep = energies("sheep");
    const auto wolves = energies("wolf");
    world.step();
    const auto survivors = energies("sheep");
    std::map<double, std::size_t> wolf_gains;
    std::map<double, std::size_t> sheep_gains;
    for (const auto& [id, energy] : energies("wolf")) ++wolf_gains[energy - wolves.at(id)];
    for (const auto& [id, energy] : survivors) ++sheep_gains[energy - sheep.at(id)];
    const auto lost_well_fed =
        std::ranges::count_if(sheep, [&](const auto& one) { return one.second > 1 && !survivors.contains(one.first); });
    const Numbers countdowns = world.column("grass", "countdown");
    CHECK(wolf_gains[-1] + wolf_gains[999] == 80);
    CHECK(sheep_gains[-1] + sheep_gains[4] == survivors.size());
    CHECK(wolf_gains[999] > 30);
    CHECK(wolf_gains[999] >= static_cast<std::size_t>(lost_well_fed));
    CHECK(wolf_gains[999] <= sheep.size() - survivors.size());
    CHECK(sheep_gains[4] > 20);
    CHECK(sheep_gains[4] <= static_cast<std::size_t>(std::ranges::count(countdowns, 10)));
  });
}

TEST_CASE("many wolves on one cell take one sheep once") {
  std::string wolves = "x,y,energy\n";
  for (int wolf = 0; wolf < 20; ++wolf) wolves += "0,0,5\n";
  World world(bundled("wolf-sheep"), {.slices = 2},
              {.parameters = {{"width", "1"}, {"height", "1"}, {"wolf_breeding", "0"}},
               .tables = {{"wolf", wolves}, {"sheep", "x,y,energy\n0,0,9\n"}}});
  const Numbers energies = world.step().column("wolf", "energy");
  CHECK(world.series("sheep") == 0);
  CHECK(std::accumulate(energies.begin(), energies.end(), 0.0) == 20 * 4 + 13);
}

TEST_CASE("in schelling, cells hold one agent, only the unhappy move, and happiness is as defined") {
  under_each_layout([](const Layout& layout) {
    World world(bundled("schelling"), layout, {{{"width", "25"}, {"height", "20"}, {"agents", "400"}}});
    const Numbers groups = world.column("agent", "group");
    CHECK(std::accumulate(groups.begin(), groups.end(), 0.0) == 200);
    const double first_happy = world.series("happy");
    for (int tick = 0; tick < 10; ++tick) {
      const Numbers x = world.column("agent", "x");
      const Numbers y = world.column("agent", "y");
      std::set<std::pair<double, double>> taken;
      Numbers unhappy;
      for (std::size_t i = 0; i < x.size(); ++i) {
        taken.emplace(x[i], y[i]);
        int alike = -1;
        for (std::size_t j = 0; j < x.size(); ++j)
          alike += groups[i] == groups[j] && std::abs(x[i] - x[j]) <= 2 && std::abs(y[i] - y[j]) <= 2 ? 1 : 0;
        unhappy.push_back(alike < 8 ? 1 : 0);
      }
      REQUIRE(taken.size() == 400);
      REQUIRE(world.column("agent", "unhappy") == unhappy);
      const Numbers next_x = world.step().column("agent", "x");
      for (std::size_t i = 0; i < x.size(); ++i) REQUIRE((unhappy[i] == 1 || next_x[i] == x[i]));
    }
    CHECK(world.series("happy") > first_happy + 60);
  });
}

}  // namespace
}  // namespace lockstep::test::models_test
