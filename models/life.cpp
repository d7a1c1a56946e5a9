// Conway's Game of Life on a torus.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  double density;
};
struct Position {
  i32 x, y;
};
struct State {
  bool alive;
};
struct Crowd {
  i32 alive;
};
using Cell = Table<"cell", Position, State>;
using Alive = Count<"alive">;

void sow(State& cell, Random random, Param<Rules> rules) { cell.alive = random.chance(rules->density); }

void count(Crowd& crowd, Offset<i32> /*offset*/, const State& other) { crowd.alive += other.alive ? 1 : 0; }

// Three live neighbours, or two and itself.
void evolve(State& cell, Fold<Cell, count> crowd) { cell.alive = (crowd.alive | (cell.alive ? 1 : 0)) == 3; }

void census(const State& cell, Into<Alive> alive) { alive.add(cell.alive ? 1 : 0); }

}  // namespace

LOCKSTEP_MODEL("life", "Conway's Game of Life") {
  const double width = model.parameter("width", 256, "cells across", {1, 1 << 24});
  const double height = model.parameter("height", 256, "cells down", {1, 1 << 24});
  model.rules(Rules{model.parameter("density", 0.3, "share of cells that start alive", probability)});
  model.space<Position>({.width = width, .height = height});
  model.lattice<Cell, sow>();
  model.system<evolve>("evolve").within(1);
  model.system<census>("census");
  model.measure<Alive>();
}
