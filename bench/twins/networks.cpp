// Twins of the models on networks with data. Each prints the means, over the ticks, of what its model measures.
#include <array>
#include <queue>
#include <random>

#include "twin.hpp"

namespace twin {
namespace {

/// For the distributions of the standard library.
struct Generator : Random {
  using result_type = u64;
  static constexpr u64 min() { return 0; }
  static constexpr u64 max() { return ~u64{0}; }
  u64 operator()() { return bits(); }
};

// Only those who are ill are visited.
class Layers {
 public:
  explicit Layers(u32 count) : people_(count), is_susceptible_(count, 1) {
    std::array<std::vector<std::pair<u32, u32>>, 3> pairs;
    std::array<std::vector<u32>, 2 * regions> peers;
    for (u32 id = 0; id < count; ++id) {
      const auto age = static_cast<u32>(100 * (1 - std::pow(random_.fine(), 1 / 1.6)));
      people_[id].decade = age / 10;
      if (age >= 6 && age < 65) peers[2 * region_of(id) + (age < 22 ? 0 : 1)].push_back(id);
      for (u32 other = id / 3 * 3; other < id; ++other) pairs[0].emplace_back(other, id);
    }
    for (u32 group = 0; group < peers.size(); ++group) {
      for (const u32 id : peers[group]) {
        for (u32 link = 0; link < (group % 2 == 0 ? 10 : 8); ++link)
          pairs[1 + group % 2].emplace_back(id, peers[group][random_.below(static_cast<u32>(peers[group].size()))]);
      }
    }
    for (const auto& layer : pairs) layers_.push_back({{count, layer}, std::vector<float>(2 * layer.size(), 1)});
    while (ill_.size() < count / 1000) infect(random_.below(count), 0, 2);
  }

  void tick() {
    ++today_;
    std::erase_if(ill_, [&](u32 id) {
      const Person& person = people_[id];
      if (today_ < person.ends_on) return false;
      const Risks& risks = severity[person.decade];
      deaths_[10 * region_of(id) + person.decade] +=
          person.is_severe && random_.fine() < risks.death / risks.severe ? 1 : 0;
      return true;
    });
    for (std::size_t index = 0, count = ill_.size(); index < count; ++index) {
      if (today_ >= people_[ill_[index]].infectious_on) expose(ill_[index]);
    }
  }

  [[nodiscard]] std::size_t susceptible() const { return people_.size() - log_.size(); }

 private:
  static constexpr std::size_t regions = 4;
  struct Person {
    u32 decade;
    int infectious_on, ends_on;
    float infectivity;
    bool is_severe;
  };
  struct Risks {
    float susceptibility, symptoms, severe, death;
  };
  struct Layer {
    Graph graph;
    std::vector<float> weights;
  };
  static constexpr std::array<Risks, 10> severity{{{0.34F, 0.5F, 0.0005F, 0.00002F},
                                                   {0.67F, 0.55F, 0.00165F, 0.00002F},
                                                   {1, 0.6F, 0.0072F, 0.0001F},
                                                   {1, 0.65F, 0.0208F, 0.00032F},
                                                   {1, 0.7F, 0.0343F, 0.00098F},
                                                   {1, 0.75F, 0.0765F, 0.00265F},
                                                   {1.24F, 0.8F, 0.1328F, 0.00766F},
                                                   {1.47F, 0.85F, 0.20655F, 0.02439F},
                                                   {1.47F, 0.9F, 0.2457F, 0.08292F},
                                                   {1.47F, 0.9F, 0.2457F, 0.1619F}}};

  [[nodiscard]] u64 region_of(u32 id) const { return id * regions / people_.size(); }

  int days(double mean, double deviation) {
    const double variance = std::log(1 + deviation * deviation / (mean * mean));
    return static_cast<int>(std::round(mean * std::exp(std::sqrt(variance) * random_.rough_normal() - variance / 2)));
  }

  /// Someone with a susceptibility above `draw` falls ill.
  void infect(u32 id, u32 source, double draw) {
    if (is_susceptible_[id] == 0) return;
    Person& person = people_[id];
    const Risks& risks = severity[person.decade];
    if (today_ > 0 && draw >= risks.susceptibility) return;
    const double fate = random_.fine();
    person.infectious_on = today_ + days(4.5, 1.5);
    person.infectivity = infectivity_(random_);
    person.is_severe = fate < risks.severe;
    person.ends_on = person.infectious_on + (fate < risks.symptoms ? days(1.1, 0.9) : 0);
    person.ends_on += person.is_severe ? days(6.6, 4.9) + days(18.1, 6.3) : days(8, 2);
    is_susceptible_[id] = 0;
    ill_.push_back(id);
    log_.emplace_back(id, source);
    ++infections_[10 * region_of(id) + person.decade];
  }

  void expose(u32 id) {
    const double beta = 0.016 * people_[id].infectivity + 1e-30;
    for (double chance = 3 * beta; const auto& [graph, weights] : layers_) {
      for (u32 edge = graph.starts[id]; edge < graph.starts[id + 1]; ++edge) {
        const double draw = random_.fine(), weight = chance * weights[edge];
        if (draw < 1.47 * weight) infect(graph.contacts[edge], id, draw / weight);
      }
      chance = 0.6 * beta;
    }
    const auto size = static_cast<u32>(people_.size() / regions);
    for (int left = std::poisson_distribution(20 * 0.3 * 1.47 * beta)(random_); left > 0; --left) {
      const u32 other = id / size * size + random_.below(size);
      infect(other, id, 1.47 * random_.fine());
    }
  }

  int today_ = 0;
  Generator random_;
  std::gamma_distribution<float> infectivity_{0.45F, 1 / 0.45F};
  std::vector<Person> people_;
  std::vector<u8> is_susceptible_;
  std::vector<Layer> layers_;
  std::vector<u32> ill_;
  std::vector<std::pair<u32, u32>> log_;
  std::array<u32, 10 * regions> infections_{}, deaths_{};
};

void layers(const Job& job) {
  Layers world(job.size);
  double susceptible = 0;
  job.time_ticks([&] {
    world.tick();
    susceptible += static_cast<double>(world.susceptible());
  });
  report("susceptible", susceptible / job.ticks);
}

// Routes come from Dijkstra's algorithm, with a binary heap.
class Roads {
 public:
  explicit Roads(int side) : junctions_(std::size_t{1} * side * side), incoming_(junctions_.size()) {
    std::vector<std::array<double, 2>> places;
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) places.push_back({x + 0.2 + 0.6 * random_.fine(), y + 0.2 + 0.6 * random_.fine()});
    }
    for (int from = 0; from < side * side; ++from) {
      std::vector<std::pair<double, int>> near;
      for (int y = std::max(from / side - 2, 0); y < std::min(from / side + 3, side); ++y) {
        for (int to = y * side + std::max(from % side - 2, 0); to < y * side + std::min(from % side + 3, side); ++to)
          near.emplace_back(std::hypot(places[to][0] - places[from][0], places[to][1] - places[from][1]), to);
      }
      std::ranges::sort(near);
      for (std::size_t rank = 1; rank <= 4; ++rank) {
        incoming_[near[rank].second].push_back({from, near[rank].first});
        if (random_.fine() < 0.05) closures_.insert({10 + 10 * random_.below(10), {from, near[rank].second}});
      }
      const auto start = static_cast<int>(random_.below(side * side));
      cars.push_back({start, start, 0, 0});
    }
    roads = 4 * junctions_.size();
    route();
  }

  void tick() {
    const auto [first, last] = closures_.equal_range(++tick_);
    for (auto closure = first; closure != last; ++closure) {
      const auto [from, to] = closure->second;
      roads -= std::erase_if(incoming_[to], [from](const Road& road) { return road.from == from; });
    }
    if (first != last) route();
    std::erase_if(cars, [&](Car& car) {
      Junction& from = junctions_[car.from];
      if (car.from != car.to) {
        car.left -= 0.5 / (1 + (from.cars - 1) / (20 * car.road));
        if (car.left > 0) return false;
        --from.cars;
        car.from = car.to;
        return false;
      }
      if (car.from == 0 || from.length < 0) return car.from == 0;
      ++from.cars;
      car = {car.from, from.next, from.length, from.length};
      return false;
    });
  }

  struct Car {
    int from, to;
    double road, left;
  };
  std::vector<Car> cars;
  std::size_t roads;

 private:
  struct Junction {
    double distance, length;
    int next, cars;
  };
  struct Road {
    int from;
    double length;
  };

  void route() {
    for (Junction& junction : junctions_) junction = {INFINITY, -1, 0, junction.cars};
    std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> front;
    junctions_[0].distance = 0;
    front.emplace(0, 0);
    while (!front.empty()) {
      const auto [distance, to] = front.top();
      front.pop();
      if (distance > junctions_[to].distance) continue;
      for (const auto [from, length] : incoming_[to]) {
        if (distance + length >= junctions_[from].distance) continue;
        junctions_[from] = {distance + length, length, to, junctions_[from].cars};
        front.emplace(distance + length, from);
      }
    }
  }

  u32 tick_ = 0;
  Random random_;
  std::vector<Junction> junctions_;
  std::vector<std::vector<Road>> incoming_;
  std::multimap<u32, std::pair<int, int>> closures_;
};

void roads(const Job& job) {
  Roads world(static_cast<int>(job.size));
  double cars = 0, open = 0;
  job.time_ticks([&] {
    world.tick();
    cars += static_cast<double>(world.cars.size());
    open += static_cast<double>(world.roads);
  });
  report("car", cars / job.ticks);
  report("road", open / job.ticks);
}

const Twin all[] = {{"layers", layers}, {"roads", roads}};

}  // namespace
}  // namespace twin
