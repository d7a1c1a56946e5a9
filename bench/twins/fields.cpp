// Twins of the models whose entities live on a field. Each prints the means, over the ticks, of what its model
// measures.
#include <array>
#include <queue>

#include "twin.hpp"

namespace twin {
namespace {

void chemotaxis(const Job& job) {
  const auto side = static_cast<int>(std::round(std::sqrt(job.size)));
  const auto extent = static_cast<float>(side), jitter = std::sqrt(6 * 0.2F);
  Random random;
  std::vector<std::array<float, 2>> ants(job.size);
  for (auto& ant : ants) ant = {random.uniform(0, extent), random.uniform(0, extent)};
  Torus<float> scent(side, 2), next = scent;
  const std::ptrdiff_t stride = scent.stride;
  const auto cell = [&](const auto& ant) {
    return scent.line(std::min(static_cast<int>(ant[1]), side - 1)) + std::min(static_cast<int>(ant[0]), side - 1);
  };
  double total = 0, crowding = 0;
  job.time_ticks([&] {
    scent.repeat_edges();
    for (int y = 0; y < side; ++y) {
      const float* const at = scent.line(y);
      float* const out = next.line(y);
      for (int x = 0; x < side; ++x)
        out[x] = (at[x] + 0.2F * (at[x - 1] + at[x + 1] + at[x - stride] + at[x + stride] - 4 * at[x])) * 0.9F;
    }
    std::swap(scent, next);
    scent.repeat_edges();
    for (auto& ant : ants) {
      const float* const at = cell(ant);
      crowding += *at;
      ant = {wrap(ant[0] + 0.02F * (at[1] - at[-1]) + random.uniform(-jitter, jitter), extent),
             wrap(ant[1] + 0.02F * (at[stride] - at[-stride]) + random.uniform(-jitter, jitter), extent)};
    }
    for (const auto& ant : ants) *cell(ant) += 1;
    for (int y = 0; y < side; ++y) total += std::reduce(scent.line(y), scent.line(y) + side, 0.0);
  });
  report("scent", total / job.size / job.ticks);
  report("crowding", crowding / job.size / job.ticks / (9.0 * job.size / side / side));
}

// One agent at a time, in an order that is shuffled in every tick.
class Sugarscape {
 public:
  explicit Sugarscape(u32 count)
      : side_(50 * static_cast<int>(std::round(std::sqrt(count / 250.0)))), cells_(std::size_t{1} * side_ * side_) {
    for (int cell = 0; cell < side_ * side_; ++cell) {
      const auto height = [&](int top) {
        return 4 - static_cast<int>(std::hypot(cell % side_ % 50 - top, cell / side_ % 50 - top) / 5.5);
      };
      capacity_.push_back(static_cast<u8>(std::max({height(14), height(35), 0})));
    }
    cells_ = capacity_;
    for (; count > 0; --count) agents_.push_back(heir());
  }

  void tick() {
    for (std::size_t cell = 0; cell < cells_.size(); ++cell)
      cells_[cell] += (cells_[cell] & ~taken) < capacity_[cell] ? 1 : 0;
    for (auto left = static_cast<u32>(agents_.size()); left > 1; --left)
      std::swap(agents_[left - 1], agents_[random_.below(left)]);
    std::array<double, 512> counts{};
    for (Agent& agent : agents_) {
      forage(agent);
      ++counts[std::min(agent.wealth, 511)];
    }
    double poorer = 0, total = 0, gaps = 0;
    for (int level = 0; level < 512; ++level) {
      gaps += counts[level] * (level * poorer - total);
      poorer += counts[level];
      total += counts[level] * level;
    }
    wealth += total / poorer;
    gini += gaps / (poorer * total);
  }

  double wealth = 0, gini = 0;

 private:
  struct Agent {
    int x, y, vision, metabolism, life, wealth;
  };
  static constexpr u8 taken = 128;

  int between(int low, int high) { return low + static_cast<int>(random_.below(high - low + 1)); }

  Agent heir() {
    u32 cell = 0;
    do {
      cell = random_.below(side_ * side_);
    } while (cells_[cell] >= taken);
    cells_[cell] |= taken;
    const auto home = static_cast<int>(cell);
    return {home % side_, home / side_, between(1, 6), between(1, 4), between(60, 100), between(5, 25)};
  }

  void forage(Agent& agent) {
    constexpr std::array<int, 5> ways{1, 0, -1, 0, 1};
    int best_x = agent.x, best_y = agent.y, best = cells_[agent.y * side_ + agent.x] &= ~taken;
    const u32 turn = random_.below(4);
    for (int steps = 1; steps <= agent.vision; ++steps) {
      for (u32 way = turn; way < turn + 4; ++way) {
        const int x = wrap(agent.x + steps * ways[way % 4], side_),
                  y = wrap(agent.y + steps * ways[way % 4 + 1], side_);
        const int level = cells_[y * side_ + x];
        if (level <= best || level >= taken) continue;
        best = level;
        best_x = x;
        best_y = y;
      }
    }
    agent = {best_x, best_y, agent.vision, agent.metabolism, agent.life - 1, agent.wealth + best - agent.metabolism};
    const bool lives = agent.wealth > 0 && agent.life > 0;
    cells_[best_y * side_ + best_x] = lives ? taken : 0;
    if (!lives) agent = heir();
  }

  int side_;
  Random random_;
  std::vector<u8> cells_, capacity_;
  std::vector<Agent> agents_;
};

void sugarscape(const Job& job) {
  Sugarscape world(job.size);
  job.time_ticks([&] { world.tick(); });
  report("mean_wealth", world.wealth / job.ticks);
  report("gini", world.gini / job.ticks);
}

/// A square of rooms, which are all alike.
class Building {
 public:
  Building(int width, u32 count) : width_(width), shades_(std::size_t{1} * width * width), urges_(shades_.size()) {
    for (int cell = 0; cell < width * width; ++cell) {
      const int x = cell % width % 80, y = cell / width % 64;
      const bool is_wall = x == 0 || y == 0 || (x / 2 == 30 && (y < 28 || y > 35));
      shades_[cell] = x == 78 && y / 16 == 3 ? way_out : is_wall ? wall : clear;
    }
    const std::vector<float> distances = find_distances();
    for (int cell = 0; cell < width * width; ++cell) point(cell, distances);
    while (people.size() < count) {
      const auto cell = static_cast<int>(random_.below(width * width));
      if (shades_[cell] != clear || std::isinf(distances[cell])) continue;
      const int x = cell % width, y = cell / width;
      people.push_back({(static_cast<float>(x) + random_.uniform(0.1F, 0.9F)) * tile,
                        (static_cast<float>(y) + random_.uniform(0.1F, 0.9F)) * tile, 0, 0});
    }
  }

  void tick() {
    cells_.sort(people);
    pushes_.assign(people.size(), {});
    for (int i = 0, count = static_cast<int>(people.size()); i < count; ++i) {
      cells_.around(people[i].x, people[i].y, 1.2F, [&](int begin, int end, float x, float y) {
        for (int j = std::max(begin, i + 1); j < end; ++j) {  // Each pair once.
          const Pair to{people[j].x - x, people[j].y - y};
          if (to.x * to.x + to.y * to.y > 1.44F) continue;
          const Pair push = repulsion(to, 0.5F);
          pushes_[i] = {pushes_[i].x - push.x, pushes_[i].y - push.y};
          pushes_[j] = {pushes_[j].x + push.x, pushes_[j].y + push.y};
        }
      });
      walk(people[i], pushes_[i]);
    }
    std::erase_if(people, [&](const Person& person) { return shade(person.x, person.y) == way_out; });
  }

  struct Person {
    float x, y, vx, vy;
  };
  std::vector<Person> people;

 private:
  struct Pair {
    float x, y;
  };
  static constexpr u8 wall = 0, way_out = 128, clear = 255;
  static constexpr float tile = 0.25F, dt = 0.05F;

  static Pair repulsion(Pair to, float touching) {
    const float apart = std::sqrt(to.x * to.x + to.y * to.y) + 1e-6F;
    const float push = 4 * std::exp((touching - apart) * 5) / apart;
    return {push * to.x, push * to.y};
  }

  void around(int cell, int reach, auto visit) const {
    const int x = cell % width_, y = cell / width_;
    for (int dy = std::max(-reach, -y); dy <= std::min(reach, width_ - 1 - y); ++dy) {
      for (int dx = std::max(-reach, -x); dx <= std::min(reach, width_ - 1 - x); ++dx) {
        if (dx != 0 || dy != 0) visit(cell + dy * width_ + dx, Pair{static_cast<float>(dx), static_cast<float>(dy)});
      }
    }
  }

  [[nodiscard]] std::vector<float> find_distances() const {
    std::vector<float> distances(shades_.size(), INFINITY);
    std::queue<int> changed;
    for (int cell = 0; cell < width_ * width_; ++cell) {
      if (shades_[cell] != way_out) continue;
      distances[cell] = 0;
      changed.push(cell);
    }
    for (; !changed.empty(); changed.pop()) {
      around(changed.front(), 1, [&](int other, Pair to) {
        const float distance = distances[changed.front()] + std::sqrt(to.x * to.x + to.y * to.y);
        if (shades_[other] == wall || distance >= distances[other]) return;
        distances[other] = distance;
        changed.push(other);
      });
    }
    return distances;
  }

  void point(int cell, const std::vector<float>& distances) {
    float best = INFINITY;
    Pair& urge = urges_[cell];
    around(cell, 1, [&](int other, Pair to) {
      const float length = std::sqrt(to.x * to.x + to.y * to.y);
      if (distances[other] + length >= best) return;
      best = distances[other] + length;
      urge = {2.6F * to.x / length, 2.6F * to.y / length};
    });
    around(cell, 3, [&](int other, Pair to) {
      if (shades_[other] != wall) return;
      const Pair push = repulsion({to.x * tile, to.y * tile}, 0);
      urge = {urge.x - push.x, urge.y - push.y};
    });
  }

  [[nodiscard]] int inside(float at) const { return std::clamp(static_cast<int>(at), 0, width_ - 1); }
  [[nodiscard]] u8 shade(float x, float y) const { return shades_[inside(y / tile) * width_ + inside(x / tile)]; }

  void walk(Person& person, Pair push) {
    const float x = person.x / tile - 0.5F, y = person.y / tile - 0.5F, left = std::floor(x), low = std::floor(y);
    for (const float line : {low, low + 1}) {
      for (const float column : {left, left + 1}) {
        const Pair urge = urges_[inside(line) * width_ + inside(column)];
        const float weight = (1 - std::abs(x - column)) * (1 - std::abs(y - line));
        push = {push.x + weight * urge.x, push.y + weight * urge.y};
      }
    }
    const float vx = person.vx + dt * (push.x - 2 * person.vx + random_.uniform(-1, 1));
    const float vy = person.vy + dt * (push.y - 2 * person.vy + random_.uniform(-1, 1));
    const float brake = 1.69F / std::max(std::sqrt(vx * vx + vy * vy), 1.69F), edge = static_cast<float>(width_) * tile;
    person = {person.x, person.y, brake * vx, brake * vy};
    if (shade(person.x + dt * person.vx, person.y) != wall) person.x = std::min(person.x + dt * person.vx, edge);
    if (shade(person.x, person.y + dt * person.vy) != wall) person.y = std::min(person.y + dt * person.vy, edge);
  }

  int width_;
  Random random_;
  std::vector<u8> shades_;
  std::vector<Pair> urges_, pushes_;
  CellList<Person, float> cells_{static_cast<float>(width_) * tile + 4, 1.2F};  // With room, so that nothing wraps.
};

void evacuation(const Job& job) {
  Building building(320 * static_cast<int>(std::round(std::sqrt(job.size / 1e4))), job.size);
  double people = 0;
  job.time_ticks([&] {
    building.tick();
    people += static_cast<double>(building.people.size());
  });
  report("person", people / job.ticks);
}

const Twin all[] = {{"chemotaxis", chemotaxis}, {"sugarscape", sugarscape}, {"evacuation", evacuation}};

}  // namespace
}  // namespace twin
