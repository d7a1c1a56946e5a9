// Twins of the models in continuous space. Each prints the means, over the ticks, of what its model measures.
#include <fstream>

#include "twin.hpp"

namespace twin {
namespace {

void vicsek(const Job& job) {
  struct Particle {
    float x, y, ux, uy;
  };
  Random random;
  const float side = std::sqrt(static_cast<float>(job.size) / 4);
  std::vector<Particle> now(job.size), next(job.size);
  for (Particle& particle : now) {
    const float angle = random.uniform(0, 2 * std::numbers::pi_v<float>);
    particle = {random.uniform(0, side), random.uniform(0, side), std::cos(angle), std::sin(angle)};
  }
  CellList<Particle, float> cells(side, 1);
  double agreement = 0, heading = 0;
  job.time_ticks([&] {
    cells.sort(now);
    for (std::size_t i = 0; i < now.size(); ++i) {
      float ux = 0, uy = 0;
      cells.around(now[i].x, now[i].y, 1, [&](int begin, int end, float x, float y) {
        for (int j = begin; j < end; ++j) {
          const float dx = now[j].x - x, dy = now[j].y - y, weight = dx * dx + dy * dy <= 1 ? 1 : 0;
          ux += weight * now[j].ux;
          uy += weight * now[j].uy;
        }
      });
      agreement += ux * now[i].ux + uy * now[i].uy - 1;
      const float angle = std::atan2(uy, ux) + random.uniform(-1, 1);
      ux = std::cos(angle);
      uy = std::sin(angle);
      next[i] = {wrap(now[i].x + 0.03F * ux, side), wrap(now[i].y + 0.03F * uy, side), ux, uy};
      heading += ux;
    }
    now.swap(next);
  });
  report("agreement", agreement / job.ticks);
  report("heading", heading / job.ticks);
}

void lennard_jones(const Job& job) {
  struct Atom {
    double x, y, vx, vy;
  };
  constexpr double dt = 0.005, cutoff = 2.5;
  const double spacing = 1 / std::sqrt(0.7), side = spacing * job.size, speed = std::numbers::sqrt3;
  Random random;
  std::vector<Atom> atoms;
  for (u32 row = 0; row < job.size; ++row) {
    for (u32 column = 0; column < job.size; ++column) {
      atoms.push_back({(column + 0.5) * spacing, (row + 0.5) * spacing, speed * (2 * random.fine() - 1),
                       speed * (2 * random.fine() - 1)});
    }
  }
  CellList<Atom, double> cells(side, cutoff);
  double kinetic = 0;
  job.time_ticks([&] {
    cells.sort(atoms);
    for (int i = 0, count = static_cast<int>(atoms.size()); i < count; ++i) {
      double fx = 0, fy = 0;
      cells.around(atoms[i].x, atoms[i].y, cutoff, [&](int begin, int end, double x, double y) {
        for (int j = std::max(begin, i + 1); j < end; ++j) {  // Each pair once.
          const double dx = atoms[j].x - x, dy = atoms[j].y - y, squared = dx * dx + dy * dy;
          const double r2 = (squared <= cutoff * cutoff ? 1 : 0) / squared, r6 = r2 * r2 * r2;
          const double pull = dt * r6 * (24 - 48 * r6) * r2;
          fx += pull * dx;
          fy += pull * dy;
          atoms[j].vx -= pull * dx;
          atoms[j].vy -= pull * dy;
        }
      });
      atoms[i].vx += fx;
      atoms[i].vy += fy;
    }
    for (Atom& atom : atoms) {
      atom.x = wrap(atom.x + dt * atom.vx, side);
      atom.y = wrap(atom.y + dt * atom.vy, side);
      kinetic += 0.5 * (atom.vx * atom.vx + atom.vy * atom.vy);
    }
  });
  report("kinetic", kinetic / job.ticks);
}

struct Bird {
  double x, y, vx, vy;
};

std::vector<Bird> read_birds() {
  std::ifstream file("start.csv");
  std::string header;
  std::getline(file, header);
  std::vector<Bird> birds;
  Bird bird{};
  char comma = 0;
  for (u64 id = 0; file >> id >> comma >> bird.x >> comma >> bird.y >> comma >> bird.vx >> comma >> bird.vy;)
    birds.push_back(bird);
  return birds;
}

void flocking(const Job& job) {
  constexpr double radius = 15;
  const double side = std::sqrt(job.size / 0.017778);
  std::vector<Bird> now = read_birds(), next(now.size());
  CellList<Bird, double> cells(side, radius);
  job.time_ticks([&] {
    cells.sort(now);
    for (std::size_t i = 0; i < now.size(); ++i) {
      const Bird bird = now[i];
      double count = -1, px = -0.05 * bird.vx, py = -0.05 * bird.vy;  // It will meet itself.
      cells.around(bird.x, bird.y, radius, [&](int begin, int end, double x, double y) {
        for (int j = begin; j < end; ++j) {
          const double dx = now[j].x - x, dy = now[j].y - y, squared = dx * dx + dy * dy;
          const double seen = squared <= radius * radius ? 1 : 0, pull = squared < 1 ? 0.015 : 0.03;
          count += seen;
          px += seen * (pull * dx + 0.05 * now[j].vx);
          py += seen * (pull * dy + 0.05 * now[j].vy);
        }
      });
      const double ux = bird.vx + px / std::max(count, 1.0), uy = bird.vy + py / std::max(count, 1.0);
      const double length = std::sqrt(ux * ux + uy * uy);
      next[i] = {wrap(bird.x + ux / length, side), wrap(bird.y + uy / length, side), ux / length, uy / length};
    }
    now.swap(next);
  });
  std::ofstream file("end-0.csv");
  file << "x,y,vx,vy\n" << std::setprecision(17);
  for (const Bird& bird : now) file << bird.x << ',' << bird.y << ',' << bird.vx << ',' << bird.vy << '\n';
}

class Ecosystem {
 public:
  explicit Ecosystem(u32 founders) : founders_(founders), side_(std::sqrt(static_cast<float>(founders) * 4)) {
    for (u32 i = 0; i < founders; ++i)
      add(random_.uniform(0, side_), random_.uniform(0, side_), random_.uniform(5, 95));
    add_food(founders / 4);
  }

  void tick() {
    add_food(static_cast<u32>((u64{founders_} * (tick_ + 1)) / 60 - (u64{founders_} * tick_) / 60));
    ++tick_;
    for (Creature& creature : creatures) {
      const float step = dt * (creature.energy < 10 ? 1.5F : creature.energy >= 80 ? 0.5F : 1);
      creature.x = wrap(creature.x + creature.vx * step, side_);
      creature.y = wrap(creature.y + creature.vy * step, side_);
      creature.energy -= 12 * dt;
    }
    creature_cells_.sort(creatures);
    food_cells_.sort(foods);  // So that neighbouring searches share the cache.
    meals_.assign(creatures.size(), 0);
    std::erase_if(foods, [&](const Food& food) { return feed(food); });
    settle();
  }

  struct Creature {
    float x, y, vx, vy, energy;
    double birth;
  };
  struct Food {
    float x, y, value;
  };
  std::vector<Creature> creatures;
  std::vector<Food> foods;
  double energy = 0;

 private:
  static constexpr float dt = 1.F / 30, reach = 0.5F;

  static bool carries_on(const Creature& creature) { return creature.energy > 0 && creature.energy < 100; }

  void add(float x, float y, float store) {
    const float angle = random_.uniform(0, 2 * std::numbers::pi_v<float>);
    creatures.push_back({x, y, 6 * std::cos(angle), 6 * std::sin(angle), store, tick_ / 30.0});
  }

  void add_food(u32 count) {
    for (; count > 0; --count) foods.push_back({random_.uniform(0, side_), random_.uniform(0, side_), 24});
  }

  bool feed(const Food& food) {
    float best = reach * reach;
    int eater = -1;
    creature_cells_.around(food.x, food.y, reach, [&](int begin, int end, float x, float y) {
      for (int i = begin; i < end; ++i) {
        const float dx = creatures[i].x - x, dy = creatures[i].y - y, squared = dx * dx + dy * dy;
        if (squared > best || !carries_on(creatures[i])) continue;
        best = squared;
        eater = i;
      }
    });
    if (eater >= 0) meals_[eater] += food.value;
    return eater >= 0;
  }

  void settle() {
    energy = 0;
    for (std::size_t i = meals_.size(); i-- > 0;) {
      if (carries_on(creatures[i])) {
        energy += creatures[i].energy += meals_[i];
        continue;
      }
      const Creature ended = creatures[i];
      creatures[i] = creatures.back();
      creatures.pop_back();
      if (ended.energy <= 0) continue;
      for (int child = 0; child < 2; ++child) add(ended.x, ended.y, ended.energy / 2);
      energy += ended.energy;
    }
  }

  u32 founders_, tick_ = 0;
  float side_;
  Random random_;
  CellList<Creature, float> creature_cells_{side_, 2};
  CellList<Food, float> food_cells_{side_, 2};
  std::vector<float> meals_;
};

void ecosystem(const Job& job) {
  Ecosystem world(job.size);
  double creatures = 0, foods = 0, energy = 0;
  job.time_ticks([&] {
    world.tick();
    creatures += static_cast<double>(world.creatures.size());
    foods += static_cast<double>(world.foods.size());
    energy += world.energy;
  });
  report("creature", creatures / job.ticks);
  report("food", foods / job.ticks);
  report("energy", energy / job.ticks);
}

const Twin all[] = {{"vicsek", vicsek}, {"lj", lennard_jones}, {"flocking", flocking}, {"ecosystem", ecosystem}};

}  // namespace
}  // namespace twin
