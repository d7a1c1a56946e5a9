// lockstep's side of the ECS workloads. They measure nothing, since run.py takes its checksums from an export.
#include <lockstep/lockstep.hpp>

#include "ecs_rules.hpp"

namespace {
using namespace lockstep;
using namespace rules;

using Tagged = Presence<"tagged">;
using Actor = Table<"entity", Position, Velocity, Data, Player, Health, Damage, Sprite, Pixel>;
using Colour = Table<"entity", Red, Green, Blue, Alpha>;
using Blinker = Table<"entity", Timer, Tally, Tagged>;
using Mortal = Table<"entity", Fate, Tally>;
using Mover = Table<"entity", Position, Velocity, Tagged>;

struct Occupancy {
  u32 percent;
};

u64 entities(Model& model) { return model.parameter<u64>("entities", 1000, "entities at the start", {0, 1e9}); }

u32 index_of(const Self& self) { return static_cast<u32>(self.id()); }

template <auto Make, class... Components>
void generate(Components&... components, const Self& self) {
  std::tie(components...) = Make(index_of(self));
}

template <u32... Systems>
void add_tiny_systems(Model& model, std::integer_sequence<u32, Systems...> /*systems*/) {
  model.systems<stir<Systems>...>({"stir_" + std::to_string(Systems)...});
}

void generate_blinker(Timer& timer, Tagged& tagged, const Self& self) {
  timer = new_timer(index_of(self));
  tagged.set(is_on(timer));
}

void accrue_tagged(Tally& tally, With<Tagged>) { accrue(tally); }

void blink(Timer& timer, Tagged& tagged) {
  advance(timer);
  tagged.set(is_on(timer));
}

void generate_mortal(Fate& fate, const Self& self) { fate = new_fate(index_of(self)); }

void turn_over(Fate& fate, Self self, Spawn<Mortal> spawn) {
  if (!dies(fate)) return;
  spawn(new_fate(fate.stream));
  self.die();
}

void generate_mover(Velocity& velocity, Tagged& tagged, const Self& self, Param<Occupancy> occupancy) {
  velocity = new_velocity(index_of(self));
  tagged.set(occupies(index_of(self), occupancy->percent));
}

void move_tagged(Position& position, const Velocity& velocity, With<Tagged>) { movement(position, velocity); }

}  // namespace

LOCKSTEP_MODEL("seven", "Seven plain systems") {
  model.table<Actor, generate<new_actor, Position, Velocity, Data, Player, Health, Damage, Sprite, Pixel>>(
      entities(model));
  model.systems<movement, data, more_complex, health, damage, sprite, render>(
      {"movement", "data", "more_complex", "health", "damage", "sprite", "render"});
}

LOCKSTEP_MODEL("tiny", "A hundred tiny systems") {
  model.table<Colour, generate<new_colour, Red, Green, Blue, Alpha>>(entities(model));
  add_tiny_systems(model, std::make_integer_sequence<u32, tiny_systems>{});
}

LOCKSTEP_MODEL("presence", "One entity in a hundred gains or loses a tag in each tick") {
  model.table<Blinker, generate_blinker>(entities(model));
  model.system<accrue_tagged>("accrue");
  model.system<blink>("blink");
}

LOCKSTEP_MODEL("churn", "One entity in a hundred dies and is replaced in each tick") {
  model.table<Mortal, generate_mortal>(entities(model));
  model.system<accrue>("accrue");
  model.system<turn_over>("turn_over");
}

LOCKSTEP_MODEL("occupancy", "A system over a presence table") {
  model.rules(Occupancy{model.parameter<u32>("percent", 50, "share of the entities that move", {0, 100})});
  model.table<Mover, generate_mover>(entities(model));
  model.system<move_tagged>("move");
}
