// People wander about a square, and those who know a rumour pass it on.
#include <lockstep/lockstep.hpp>

using namespace lockstep;

struct Rules {
  float side, pace;
  double chattiness;
};
struct Position {
  float x, y;
};
struct Source {
  i32 hops = -1;  // How many tellings from the first; -1 before hearing it.
};
using Knows = Presence<"knows">;
using Person = Table<"person", Position, Source, Knows>;

void arrive(Position& position, Source& source, Knows& knows, const Self& self, Random random, Param<Rules> rules) {
  position = {random.uniform(0.F, rules->side), random.uniform(0.F, rules->side)};
  if (self.id() != 0) return;
  source.hops = 0;
  knows.join();
}

void wander(Position& position, Random random, Param<Rules> rules) {
  position.x += random.uniform(-rules->pace, rules->pace);
  position.y += random.uniform(-rules->pace, rules->pace);
}

struct Whisper {
  i32 hops;
};

void tell(const Source& source, With<Knows>, Near<Person> others, Send<Whisper> whisper, Random random,
          Param<Rules> rules) {
  if (!others.empty() && random.chance(rules->chattiness)) whisper.to(random.pick(others), {source.hops + 1});
}

void hear(Source& source, Knows& knows, Claims<Whisper> whispers) {
  if (knows) return;
  source.hops = whispers.winner().hops;
  knows.join();
}

using MostHops = Max<"most_hops", i64>;

void survey(const Source& source, Into<MostHops> most) { most.add(source.hops); }

LOCKSTEP_MODEL("rumour", "A rumour spreads through a crowd") {
  const Rules rules = model.rules(Rules{
      .side = model.parameter("side", 100.F, "width of the square", positive),
      .pace = model.parameter("pace", 1.F, "longest step along each axis", non_negative),
      .chattiness = model.parameter("chattiness", 0.3, "chance to tell someone in a tick", probability),
  });
  model.space<Position>({.width = rules.side, .height = rules.side, .wraps = false});
  model.table<Person, arrive>(model.parameter<u64>("people", 10'000, "size of the crowd"));
  model.system<wander>("wander");
  model.system<tell>("tell").within(1.5);
  model.system<hear>("hear");
  model.system<survey>("survey");
  model.measure<MostHops>();
}
