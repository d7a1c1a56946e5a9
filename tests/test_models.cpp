// Models with planted faults and odd habits, for tests of the real executable.
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <lockstep/data.hpp>
#include <lockstep/groups.hpp>
#include <random>
#include <thread>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace {
using namespace lockstep;

struct Rules {
  u64 tick;
  Id entity;
  bool unused;
  int milliseconds;
};
// Outside the rules, so that processes that differ in them still work together.
bool flips = false, is_slow = false;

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

void draw_statically(Score& thing) {
  static std::minstd_rand generator(std::random_device{}());
  thing.score = static_cast<double>(generator());
}

void look_up_statically(Score& thing, const Self& self, Clock clock, Param<Rules> rules) {
  if (!is_chosen(self, clock, *rules)) return;
  static const std::vector<double> squares{0, 1, 4};
  thing.score += squares[self.id() % squares.size()];
}

[[gnu::noinline]] u64 recurse(u64 depth) {
  volatile u64 frame[64]{depth};  // NOLINT(modernize-avoid-c-arrays)
  return depth == 0 ? 0 : recurse(depth - 1) + frame[depth % 64];
}

void overflow_stack(Score& thing, const Self& self, Clock clock, Param<Rules> rules) {
  if (clock.tick == rules->tick && self.id() == rules->entity) thing.score = static_cast<double>(recurse(u64{1} << 40));
}

/// On x86, in the vector unit alone.
void round_upwards(Clock clock, Param<Rules> rules) {
  if (clock.tick != rules->tick) return;
#if defined(__x86_64__)
  _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
#else
  std::fesetround(FE_UPWARD);
#endif
}

void draw_from_nothing(Score& thing, const Self& self, Random random, Clock clock, Param<Rules> rules) {
  thing.score = random.between(5, is_chosen(self, clock, *rules) ? 3 : 7);
}

void read_clock(Score& thing, const Self& self, Clock clock, Param<Rules> rules) {
  if (is_chosen(self, clock, *rules))
    thing.score = static_cast<double>(std::chrono::steady_clock::now().time_since_epoch().count());
}

void flip_bit(Score& thing, const Self& self, Clock clock, Param<Rules> rules) {
  if (flips && clock.tick == rules->tick && self.id() == rules->entity)
    thing.score = std::bit_cast<double>(std::bit_cast<u64>(thing.score) ^ u64{1} << 51);
}

void lose_position(Position& position, const Self& self, Clock clock, Param<Rules> rules) {
  if (clock.tick == rules->tick && self.id() == rules->entity) position.x = std::numeric_limits<float>::infinity();
}

void crash(With<Thing>, const Self& self, Clock clock, Param<Rules> rules) {
  if (clock.tick == rules->tick && self.id() == rules->entity) static_cast<void>(std::raise(SIGSEGV));
}

/// Takes the same time for each entity, and twice that in a process that has MODELS_SLOW set.
void toil(Score& thing) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(is_slow ? 4 : 2);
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
                    model.parameter<u64>("entity", 123, "for whom"), is_set("MODELS_RULE"),
                    model.parameter("milliseconds", 0, "how long a tick takes")});
  flips = is_set("MODELS_FLIPS");
  model.version(is_set("MODELS_NEWER") ? 2 : 1);
  model.rate(model.parameter("rate", 100.0, "ticks a second"));
  model.default_ticks(12);
  model.space<Position>({.width = 100, .height = 100, .cell = is_set("MODELS_COARSE") ? 20.0 : 5.0});
  model.table<Thing, place>(model.parameter<u64>("things", 500, "how many"));
  model.system<age>("age");
  model.system<look>("look").within(1);
}

}  // namespace

LOCKSTEP_MODEL("static-counter", "Keeps a count outside the world") {
  common(model);
  model.system<count_statically>("count_statically");
}

LOCKSTEP_MODEL("static-generator", "Fills a table from a generator outside the world") {
  model.table<Table<"other", Score>, draw_statically>(3);
}

LOCKSTEP_MODEL("static-constant", "Reads a constant that gets its value late") {
  common(model);
  model.system<look_up_statically>("look_up");
}

LOCKSTEP_MODEL("recursing", "Overflows its stack") {
  common(model);
  model.system<overflow_stack>("overflow");
}

LOCKSTEP_MODEL("rounding", "Changes the rounding mode") {
  common(model);
  model.system<round_upwards>("round_upwards");
}

LOCKSTEP_MODEL("reversed", "Draws from a reversed range") {
  common(model);
  model.system<draw_from_nothing>("draw");
}

LOCKSTEP_MODEL("undecided", "Joins two presence tables that exclude each other, and has a measure of nobody") {
  using Dead = Presence<"dead">;
  using Well = Presence<"well">;
  using Youngest = Min<"youngest_dead", i64>;
  using Patients = Count<"patients">;
  model.default_ticks(3);
  model.table<Table<"patient", Age, OneOf<Dead, Well>>>(10);
  model.system<[](Dead& dead) { dead.join(); }>("die");
  model.system<[](Well& well) { well.join(); }>("heal");
  model.system<[](const Age& age, With<Dead>, Into<Youngest> youngest) { youngest.add(age.ticks); }>("mourn");
  model.system<[](With<Age>, Into<Patients> patients) { patients.add(1); }>("count").every(2);
  model.measure<Youngest, Patients>();
}

LOCKSTEP_MODEL("clock-read", "Reads the wall clock") {
  common(model);
  model.system<read_clock>("read_clock");
}

LOCKSTEP_MODEL("bit-flip", "Flips one bit in a process that has MODELS_FLIPS set") {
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
  is_slow = is_set("MODELS_SLOW");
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

namespace {

struct Speck {
  float x, y;
};
struct Pull {
  float pull;
};
using Dust = Table<"dust", Speck, Pull>;

void add_pull(Pull& total, Offset<float> offset) { total.pull += offset.x; }
void weigh(Pull& own, Fold<Dust, add_pull> total) { own.pull += total.pull; }

}  // namespace

LOCKSTEP_MODEL("two-radii", "Its sums depend on the size of cells") {
  model.space<Speck>({.width = 30, .height = 30, .cell = model.parameter("cell", 0.0, "the size of cells")});
  model
      .table<Dust, [](Speck& speck, Random random) { speck = {random.uniform(0.F, 30.F), random.uniform(0.F, 30.F)}; }>(
          900);
  model.system<weigh>("near").within(1);
  model.system<weigh>("far").within(10);
}

namespace {

struct Shape {
  double a, b;
  i64 trials;
};
struct Draws {
  double log_normal, weibull, gamma, beta;
  i64 poisson, binomial;
  u64 weighted;
};

void draw_each(Draws& draws, Random random, Param<Shape> shape) {
  const auto [a, b, trials] = *shape;
  draws = {random.log_normal(1, b),
           random.weibull(a, b),
           random.gamma(a, b),
           random.beta(a, b),
           random.poisson(a),
           random.binomial(trials, b / (1 + b)),
           random.weighted(std::array{a, 0.0, b, 1.0})};
}

}  // namespace

LOCKSTEP_MODEL("draws", "A sample of each distribution") {
  model.rules(Shape{model.parameter("a", 1.0, "a shape or mean"), model.parameter("b", 1.0, "a scale, or odds"),
                    model.parameter<i64>("trials", 1, "of the binomial")});
  model.table<Table<"sample", Draws>, draw_each>(100'000);
}

namespace {

using Port = Label<"port">;
struct Voyage {
  Port from, to;
};
struct Harbour {
  Port harbour;
};
struct Dues {
  i64 dues;
};
struct Arrival {
  Port port;
  Day day;
};
using Tariff = Lookup<"tariff", Harbour, Dues>;
using Takings = By<Sum<"takings", i64>, Harbour>;

void dock(const Voyage& voyage, Read<Tariff> tariff, Into<Takings> takings, Emit<Arrival> log, Clock clock) {
  takings.add({voyage.to}, tariff[{voyage.to}].dues);
  log({voyage.to, date(2024, 2, 28) + clock.tick});
}

}  // namespace

LOCKSTEP_MODEL("ports", "Has labels of one kind under four names") {
  model.groups<Harbour>({4});
  model.table<Table<"ship", Voyage>>();
  model.lookup<Tariff>();
  model.system<dock>("dock");
  model.measure<Takings>();
}
