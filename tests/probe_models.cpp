// Models with planted faults and odd habits, for tests of the real executable.
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <lockstep/lockstep.hpp>
#include <thread>

namespace {
using namespace lockstep;

struct Rules {
  u64 tick;
  Id entity;
  bool flips, is_slow;
  int milliseconds;
};
struct Position {
  float x, y;
};
struct Age {
  u32 ticks;
};
struct Score {
  double score;
};
using Thing = Table<"thing", Position, Age, Score>;

/// Set in the environment of just one process.
bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }  // NOLINT(concurrency-mt-unsafe)

void place(Position& position, Score& thing, Random random) {
  position = {random.uniform(0.F, 100.F), random.uniform(0.F, 100.F)};
  thing.score = 1;
}

void age(Age& thing, Position& position) {
  ++thing.ticks;
  position.y += 1;
}

void look(Near<Thing> /*others*/) {}

bool is_chosen(const Self& self, Clock clock, const Rules& rules) {
  return clock.tick >= rules.tick && self.id() >= rules.entity;
}

void count_statically(Score& thing, const Self& self, Clock clock, Param<Rules> rules) {
  static u64 calls = 0;
  if (is_chosen(self, clock, *rules)) thing.score = static_cast<double>(++calls);
}

void read_clock(Score& thing, const Self& self, Clock clock, Param<Rules> rules) {
  if (is_chosen(self, clock, *rules))
    thing.score = static_cast<double>(std::chrono::steady_clock::now().time_since_epoch().count());
}

void flip_bit(Score& thing, const Self& self, Clock clock, Param<Rules> rules) {
  if (rules->flips && clock.tick == rules->tick && self.id() == rules->entity)
    thing.score = std::bit_cast<double>(std::bit_cast<u64>(thing.score) ^ u64{1} << 51);
}

void lose_position(Position& position, const Self& self, Clock clock, Param<Rules> rules) {
  if (clock.tick == rules->tick && self.id() == rules->entity) position.x = std::numeric_limits<float>::infinity();
}

void crash(With<Thing>, const Self& self, Clock clock, Param<Rules> rules) {
  if (clock.tick == rules->tick && self.id() == rules->entity) static_cast<void>(std::raise(SIGSEGV));
}

/// Takes the same time for each entity, and twice that in a process that has PROBE_SLOW set.
void toil(Score& thing, Param<Rules> rules) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(rules->is_slow ? 4 : 2);
  while (std::chrono::steady_clock::now() < until) continue;
  thing.score += 1;
}

/// Most things gather in a fifth of the space.
void huddle(Position& position, const Self& self, Random random, Clock clock) {
  if (clock.tick == 1) position.y = self.id() % 5 == 0 ? random.uniform(20.F, 100.F) : random.uniform(0.F, 20.F);
}

void announce(Output output, Clock clock, Param<Rules> rules) {
  output.line("tick " + std::to_string(clock.tick));
  std::this_thread::sleep_for(std::chrono::milliseconds(rules->milliseconds));
}

void common(Model& model) {
  model.rules(Rules{model.parameter<u64>("tick", 7, "when it goes wrong"),
                    model.parameter<u64>("entity", 123, "for whom"), is_set("PROBE_FLIPS"), is_set("PROBE_SLOW"),
                    model.parameter("milliseconds", 0, "how long a tick takes")});
  model.version(is_set("PROBE_NEWER") ? 2 : 1);
  model.rate(model.parameter("rate", 100.0, "ticks a second"));
  model.default_ticks(12);
  model.space<Position>({.width = 100, .height = 100, .cell = is_set("PROBE_COARSE") ? 20.0 : 5.0});
  model.table<Thing, place>(model.parameter<u64>("things", 500, "how many"));
  model.system<age>("age");
  model.system<look>("look").within(1);
}

}  // namespace

LOCKSTEP_MODEL("static-counter", "Keeps a count outside the world") {
  common(model);
  model.system<count_statically>("count_statically");
}

LOCKSTEP_MODEL("clock-read", "Reads the wall clock") {
  common(model);
  model.system<read_clock>("read_clock");
}

LOCKSTEP_MODEL("bit-flip", "Flips one bit in a process that has PROBE_FLIPS set") {
  common(model);
  model.system<flip_bit>("flip_bit");
}

LOCKSTEP_MODEL("lost", "Moves an entity to infinity") {
  common(model);
  model.system<lose_position>("lose_position");
}

LOCKSTEP_MODEL("crashing", "Crashes in the same tick every time") {
  common(model);
  model.system<crash>("crash");
}

LOCKSTEP_MODEL("toil", "Has work to balance") {
  model.rules(Rules{0, 0, false, is_set("PROBE_SLOW"), 0});
  model.space<Position>({.width = 100, .height = 100, .cell = 0.25});
  model.table<Thing, place>(10'000);
  if (model.parameter("huddles", false, "most things gather in a fifth of the space")) model.system<huddle>("huddle");
  model.system<look>("look").within(0.01);
  model.system<toil>("toil");
}

LOCKSTEP_MODEL("hostile", "<img src=x onerror=\"document.title='hacked'\"></script>") {
  common(model);
  const int a = model.parameter("a", 0, "<b>help</b>");
  const int b = model.parameter("b", 0, "is refused if it and a are both 1");
  if (a == 1 && b == 1) throw UsageError("=1+1, <i>\"so\"</i>");
  if (model.parameter("more", false, "adds a table")) model.table<Table<"other", Score>>(3);
}

LOCKSTEP_MODEL("herald", "Prints each tick, slowly if asked") {
  common(model);
  model.system<announce>("announce");
}
