// Schelling's segregation: an agent with too few of its own group nearby moves to an empty cell.
#include <lockstep/lockstep.hpp>

namespace {
using namespace lockstep;

struct Rules {
  i32 width, height, wanted;
};
struct Position {
  i32 x, y;
};
struct Group {
  i32 group;
};
struct Lot {
  i32 x, y;
};
struct Crowd {
  i32 alike;
};

using Unhappy = Presence<"unhappy">;
using Agent = Table<"agent", Position, Group, Unhappy>;
// Empty cells have consecutive ids and no place in space, so that an agent can bid for any of them by number.
using Vacancy = Table<"vacancy", Lot>;
// These only find the empty cells of the starting world, and are gone before the first tick.
using Survey = Table<"survey", Position>;

using Happy = Count<"happy">;
using FirstVacancy = Min<"first_vacancy", i64>;
using Vacancies = Count<"vacancies">;

struct Bid {
  Lot from;
};
struct Won {
  Lot to;
};
struct Move {
  Lot to;
};

void place(Position& position, Group& agent, const Self& self, Random random, Param<Rules> rules) {
  const auto width = static_cast<u64>(rules->width);
  const u64 cells = width * static_cast<u64>(rules->height);
  const u64 cell = random.shuffled(self.id() % cells, cells);
  position = {static_cast<i32>(cell % width), static_cast<i32>(cell / width)};
  agent.group = static_cast<i32>(self.id() % 2);
}

void survey(const Position& cell, With<Survey>, Near<Agent> here, Spawn<Vacancy> spawn, Self self) {
  if (here.size() > 1)
    throw UsageError("two agents share the cell " + std::to_string(cell.x) + ", " + std::to_string(cell.y));
  if (here.empty()) spawn(Lot{cell.x, cell.y});
  self.die();
}

void number(With<Vacancy>, const Self& self, Into<FirstVacancy> first, Into<Vacancies> vacancies) {
  first.add(static_cast<i64>(self.id()));
  vacancies.add(1);
}

void compare(Crowd& crowd, Offset<i32> /*offset*/, const Group& theirs, Own<Group> own) {
  crowd.alike += theirs.group == own.group ? 1 : 0;
}

void judge(Fold<Agent, compare> crowd, Unhappy& unhappy, Into<Happy> happy, Param<Rules> rules) {
  unhappy.set(crowd.alike < rules->wanted);
  happy.add(crowd.alike < rules->wanted ? 0 : 1);
}

void bid(const Position& home, With<Unhappy>, Post<Bid> bid, Result<FirstVacancy> first, Result<Vacancies> vacancies,
         Random random) {
  if (*vacancies > 0) bid.to(static_cast<Id>(*first + random.below(*vacancies)), {{home.x, home.y}});
}

// The vacancy and the winner trade places.
void award(Lot& lot, Claims<Bid> bids, Send<Won> won) {
  won.to(bids.winner().sender, {lot});
  lot = bids.winner().from;
}

void accept(With<Won>, Inbox<Won> won, Unhappy& unhappy, Remind<Move> move) {
  unhappy.leave();
  move({won[0].to});
}

// Moving once, after all the rounds, means sorting once.
void move(Position& home, With<Move>, Inbox<Move> moves) { home = {moves[0].to.x, moves[0].to.y}; }

}  // namespace

LOCKSTEP_MODEL("schelling", "Two groups that move until their neighbours are alike") {
  const auto agents = model.parameter<u64>("agents", 8000, "agents, in two equal groups", {0, 1e11});
  const Rules rules = model.rules(Rules{
      .width = model.parameter("width", 100, "cells across", {1, 1 << 24}),
      .height = model.parameter("height", 100, "cells down", {1, 1 << 24}),
      .wanted = model.parameter("wanted", 8, "neighbours of its own group that make an agent happy", non_negative),
  });
  const double width = rules.width, height = rules.height;
  if (!model.loads<Agent>() && static_cast<double>(agents) > width * height) {
    throw UsageError("there are more agents than cells; lower agents, or raise width and height");
  }
  if (model.loads<Vacancy>() || model.loads<Survey>())
    throw UsageError("only agent can be loaded; the rest follows from it");
  model.space<Position>({.width = width, .height = height, .wraps = false});
  model.table<Agent, place>(agents);
  model.table<Vacancy>();
  model.lattice<Survey>();
  const int radius = model.parameter("radius", 2, "how many cells an agent looks in each direction", non_negative);
  model.setup<survey>("survey").within(0);
  model.setup<number>("number");
  model.setup<judge>("first_look").within(radius);

  model.repeat(model.parameter<u32>("rounds", 3, "rounds of bidding in a tick", {1, 1000}), [&] {
    model.system<bid>("bid");
    model.system<award>("award");
    model.system<accept>("accept").then_commit();
  });
  model.system<move>("move");
  model.system<judge>("judge").within(radius);
  model.measure<Happy>();
}
