// Wolves eat sheep, sheep eat grass, and grass grows back.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  i32 width, height, regrowth;
  float sheep_gain, wolf_gain;
  double grown, sheep_breeding, wolf_breeding;
};
struct Position {
  i32 x, y;
};
struct Energy {
  float energy;
};
struct Growth {
  i32 countdown;  // 0 when grown.
};
using Sheep = Table<"sheep", Position, Energy>;
using Wolf = Table<"wolf", Position, Energy>;
using Grass = Table<"grass", Position, Growth>;
using Grown = Count<"grown">;

struct Nibble {};
struct Bite {};
struct Mouthful {};
struct Kill {};

template <float Rules::* Gain>
void place(Position& position, Energy& animal, Random random, Param<Rules> rules) {
  position = {random.below(rules->width), random.below(rules->height)};
  animal.energy = static_cast<float>(random.between(1, std::max(static_cast<i32>(2 * (*rules).*Gain), 1)));
}

void sow(Growth& grass, Random random, Param<Rules> rules) {
  grass.countdown = random.chance(rules->grown) ? 0 : random.between(1, rules->regrowth);
}

void step(Position& position, Energy& animal, Random random) {
  const i32 draw = random.below(8);
  const i32 square = draw < 4 ? draw : draw + 1;  // Of three by three, without the middle.
  position = {position.x + square % 3 - 1, position.y + square / 3 - 1};
  animal.energy -= 1;
}

void graze(With<Sheep>, Near<Grass, Growth> here, Send<Nibble> nibble) {
  for (const auto grass : here) {
    if (grass.get<Growth>().countdown == 0) nibble.to(grass);
  }
}

void hunt(With<Wolf>, Near<Sheep> here, Send<Bite> bite, Random random) {
  if (!here.empty()) bite.to(random.pick(here));
}

void regrow(Growth& grass) { grass.countdown = std::max(grass.countdown - 1, 0); }

void be_grazed(Growth& grass, Claims<Nibble> nibbles, Send<Mouthful> mouthful, Param<Rules> rules) {
  mouthful.to(nibbles.winner().sender);
  grass.countdown = rules->regrowth;
}

template <class Animal>
void breed(const Position& position, Energy& parent, Spawn<Animal> spawn) {
  parent.energy /= 2;
  spawn(position, parent);
}

void live_as_sheep(const Position& position, Energy& sheep, With<Sheep>, Inbox<Mouthful> grass, Inbox<Bite> bites,
                   Send<Kill> kill, Spawn<Sheep> spawn, Self self, Random random, Param<Rules> rules) {
  sheep.energy += grass.empty() ? 0 : rules->sheep_gain;
  if (!bites.empty()) kill.to(random.pick(bites).sender);  // The prey settles the contest, so it is eaten once.
  if (!bites.empty() || sheep.energy < 1) return self.die();
  if (random.chance(rules->sheep_breeding)) breed(position, sheep, spawn);
}

void live_as_wolf(const Position& position, Energy& wolf, With<Wolf>, Inbox<Kill> kills, Spawn<Wolf> spawn, Self self,
                  Random random, Param<Rules> rules) {
  wolf.energy += kills.empty() ? 0 : rules->wolf_gain;
  if (wolf.energy < 0) return self.die();
  if (random.chance(rules->wolf_breeding)) breed(position, wolf, spawn);
}

void census(const Growth& grass, Into<Grown> grown) { grown.add(grass.countdown == 0 ? 1 : 0); }

}  // namespace

LOCKSTEP_MODEL("wolf-sheep", "Predators, prey and grass on a grid") {
  const Rules rules = model.rules(Rules{
      .width = model.parameter("width", 100, "cells across", {1, 1 << 24}),
      .height = model.parameter("height", 100, "cells down", {1, 1 << 24}),
      .regrowth = model.parameter("regrowth", 10, "ticks until eaten grass is grown again", {.low = 1}),
      .sheep_gain = model.parameter("sheep_gain", 5.F, "energy from grass", {0, 1e6}),
      .wolf_gain = model.parameter("wolf_gain", 13.F, "energy from a sheep", {0, 1e6}),
      .grown = model.parameter("grown", 0.5, "share of the grass that starts grown", probability),
      .sheep_breeding = model.parameter("sheep_breeding", 0.4, "a sheep's chance to breed in a tick", probability),
      .wolf_breeding = model.parameter("wolf_breeding", 0.2, "a wolf's chance to breed in a tick", probability),
  });
  model.space<Position>({.width = static_cast<double>(rules.width), .height = static_cast<double>(rules.height)});
  model.table<Sheep, place<&Rules::sheep_gain>>(model.parameter<u64>("sheep", 1000, "sheep at the start", {0, 1e11}));
  model.table<Wolf, place<&Rules::wolf_gain>>(model.parameter<u64>("wolves", 500, "wolves at the start", {0, 1e11}));
  model.lattice<Grass, sow>();

  model.system<step>("step");
  model.system<regrow>("regrow");
  model.system<graze>("graze").within(0);
  model.system<hunt>("hunt").within(0);
  model.system<be_grazed>("be_grazed");
  model.system<live_as_sheep>("live_as_sheep");
  model.system<live_as_wolf>("live_as_wolf");
  model.system<census>("census");
  model.measure<Grown>();
}
