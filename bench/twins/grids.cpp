// Twins of the models on a grid. Each prints the means, over the ticks, of what its model measures.
#include <array>

#include "twin.hpp"

namespace twin {
namespace {

void life(const Job& job) {
  Random random;
  Torus<u8> now(job.size, 1), next = now;
  for (u8& cell : now.cells) cell = random.uniform() < 0.3F ? 1 : 0;
  double alive = 0;
  job.time_ticks([&] {
    now.repeat_edges();
    const std::ptrdiff_t side = now.side, stride = now.stride;
    u32 count = 0;
    for (std::ptrdiff_t y = 0; y < side; ++y) {
      const u8* const at = now.line(y);
      u8* const out = next.line(y);
      for (std::ptrdiff_t x = 0; x < side; ++x) {
        const int crowd = at[x - stride - 1] + at[x - stride] + at[x - stride + 1] + at[x - 1] + at[x + 1] +
                          at[x + stride - 1] + at[x + stride] + at[x + stride + 1];
        out[x] = (crowd | at[x]) == 3 ? 1 : 0;
        count += out[x];
      }
    }
    std::swap(now, next);
    alive += count;
  });
  report("alive", alive / job.ticks);
}

void ising(const Job& job) {
  const auto side = static_cast<int>(job.size);
  std::array<float, 9> chances{};
  for (int k = -4; k <= 4; ++k) chances[k + 4] = std::exp(static_cast<float>(-k));
  std::vector<int> spins(static_cast<std::size_t>(side) * side, 1);
  const auto line = [&](int y) { return &spins[static_cast<std::size_t>(wrap(y, side)) * side]; };
  Random random;
  double magnet = 0, bonds = 0;
  job.time_ticks([&] {
    for (int colour = 0; colour < 2; ++colour) {
      for (int y = 0; y < side; ++y) {
        int *const row = line(y), *const up = line(y - 1), *const down = line(y + 1);
        for (int x = (y + colour) & 1; x < side; x += 2) {
          const int field = up[x] + down[x] + row[x == 0 ? side - 1 : x - 1] + row[x + 1 == side ? 0 : x + 1];
          row[x] = random.uniform() < chances[row[x] * field + 4] ? -row[x] : row[x];
        }
      }
    }
    for (int y = 0; y < side; ++y) {
      const int *const row = line(y), *const down = line(y + 1);
      int sum = row[side - 1], agreeing = row[side - 1] * (row[0] + down[side - 1]);
      for (int x = 0; x + 1 < side; ++x) {
        sum += row[x];
        agreeing += row[x] * (row[x + 1] + down[x]);
      }
      magnet += sum;
      bonds += 2 * agreeing;
    }
  });
  report("magnet", magnet / job.ticks);
  report("bonds", bonds / job.ticks);
  report("magnetisation", magnet / job.ticks / side / side);
  report("energy", -bonds / 2 / job.ticks / side / side);
}

// All judge the town as it stood, and the unhappy then move one at a time.
void schelling(const Job& job) {
  const auto side = static_cast<int>(job.size), stride = side + 4;
  Random random;
  std::vector<int> vacant, homes;
  for (int cell = 0; cell < side * side; ++cell) vacant.push_back((cell / side + 2) * stride + cell % side + 2);
  for (auto left = static_cast<u32>(vacant.size()); left > 1; --left)
    std::swap(vacant[left - 1], vacant[random.below(left)]);
  homes.assign(vacant.end() - side * side * 4 / 5, vacant.end());
  vacant.resize(vacant.size() - homes.size());
  std::ranges::sort(homes);
  std::vector<u8> town(static_cast<std::size_t>(stride) * stride);
  for (const int home : homes) town[home] = static_cast<u8>(1 + random.below(2));
  std::vector<u32> movers(homes.size() + 1);
  double unhappy = 0;
  job.time_ticks([&] {
    u32 count = 0;
    for (u32 agent = 0; agent < homes.size(); ++agent) {
      const u8* const at = &town[homes[agent]];
      int alike = -1;
      for (int dy = -2; dy <= 2; ++dy) {
        for (int dx = -2; dx <= 2; ++dx) alike += at[dy * stride + dx] == *at ? 1 : 0;
      }
      movers[count] = agent;
      count += alike < 8 ? 1 : 0;
    }
    for (u32 mover = 0; mover < count; ++mover) {
      int &home = homes[movers[mover]], &lot = vacant[random.below(static_cast<u32>(vacant.size()))];
      std::swap(town[home], town[lot]);
      std::swap(home, lot);
    }
    unhappy += count;
  });
  report("unhappy", unhappy / job.ticks);
}

// The first comer wins a contest.
class Pasture {
 public:
  explicit Pasture(int side) : side_(side), patches_(static_cast<std::size_t>(side) * side) {
    for (Patch& patch : patches_) patch.grown_from = random_.below(2) == 0 ? 0 : 1 + random_.below(10);
    for (int i = 0; i < side * side / 10; ++i) sheep.push_back(anywhere(10));
    for (int i = 0; i < side * side / 20; ++i) wolves.push_back(anywhere(26));
  }

  void tick() {
    ++tick_;
    const u32 base = numbered_;  // A patch's `last` that is no higher is from an earlier tick.
    earlier_.resize(sheep.size());
    for (u32 i = 0; i < sheep.size(); ++i) {
      Patch& patch = step(sheep[i]);
      const bool eats = patch.grown_from <= tick_;
      earlier_[i] = patch.last;
      patch = {eats ? tick_ + 10 : patch.grown_from, ++numbered_};
      sheep[i].energy += eats ? 5 : 0;
    }
    for (Animal& wolf : wolves) {
      u32 prey = 0, met = 0;
      for (u32 next = step(wolf).last; next > base; next = earlier_[next - base - 1]) {
        ++met;
        if (met == 1 || random_.below(met) == 0) prey = next - base - 1;
      }
      if (met == 0 || sheep[prey].energy == eaten) continue;
      sheep[prey].energy = eaten;
      wolf.energy += 13;
    }
    live(sheep, 1, 0.4F);
    live(wolves, 0, 0.2F);
  }

  struct Animal {
    int x, y;
    float energy;
  };
  std::vector<Animal> sheep, wolves;

 private:
  struct Patch {
    u32 grown_from = 0, last = 0;
  };
  static constexpr float eaten = -100;

  Animal anywhere(u32 most_energy) {
    return {static_cast<int>(random_.below(side_)), static_cast<int>(random_.below(side_)),
            static_cast<float>(1 + random_.below(most_energy))};
  }

  Patch& step(Animal& animal) {
    const auto draw = static_cast<int>(random_.below(8)), square = draw < 4 ? draw : draw + 1;
    animal = {wrap(animal.x + square % 3 - 1, side_), wrap(animal.y + square / 3 - 1, side_), animal.energy - 1};
    return patches_[animal.y * side_ + animal.x];
  }

  void live(std::vector<Animal>& animals, float least_energy, float breeding) {
    next_.resize(2 * animals.size());
    std::size_t count = 0;
    for (Animal animal : animals) {
      const bool breeds = random_.uniform() < breeding, survives = animal.energy >= least_energy;
      animal.energy *= breeds ? 0.5F : 1;
      next_[count] = next_[count + 1] = animal;
      count += survives ? 1 + (breeds ? 1 : 0) : 0;
    }
    next_.resize(count);
    animals.swap(next_);
  }

  int side_;
  u32 tick_ = 0, numbered_ = 0;
  Random random_;
  std::vector<Patch> patches_;
  std::vector<u32> earlier_;  // For each sheep, the one that came to its patch before it.
  std::vector<Animal> next_;
};

void wolf_sheep(const Job& job) {
  Pasture pasture(static_cast<int>(job.size));
  double sheep = 0, wolves = 0;
  job.time_ticks([&] {
    pasture.tick();
    sheep += static_cast<double>(pasture.sheep.size());
    wolves += static_cast<double>(pasture.wolves.size());
  });
  report("sheep", sheep / job.ticks);
  report("wolf", wolves / job.ticks);
}

const Twin all[] = {{"life", life}, {"ising", ising}, {"schelling", schelling}, {"wolf-sheep", wolf_sheep}};

}  // namespace
}  // namespace twin
