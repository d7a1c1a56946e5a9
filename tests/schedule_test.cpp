#include <latch>
#include <numeric>
#include <thread>

#include "engine/tick/simulation.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::schedule_test {
namespace {

using Names = std::vector<std::string>;

struct A {
  u32 a;
};
struct B {
  u32 b;
};
struct Spot {
  i32 x, y;
};
using Thing = Table<"thing", A, B>;

void nothing() {}

Names order_of(const std::function<void(Model&)>& define, u64 tick = 1) {
  const engine::Schema schema({"test", "", define}, {});
  engine::Agenda agenda;
  engine::Schedule(schema).fill_agenda(tick, agenda);
  Names names;
  for (const engine::Turn& turn : agenda) names.push_back(schema.systems[turn.system].name);
  return names;
}

std::vector<u32> phases_of(const World& world) {
  std::vector<u32> phases;
  for (const engine::Step& step : world.simulation().slices().front().program().plan.steps) {
    if (step.kind == engine::Step::Kind::run) phases.push_back(step.phase);
  }
  return phases;
}

TEST_CASE("order comes from keys, declaration and constraints, and a newcomer moves only itself") {
  const auto library = [](Model& model) {
    for (const char* name : {"x", "y", "z"}) model.system<nothing>(name);
  };
  CHECK(order_of([&](Model& model) {
          model.system<nothing>("late").after("y");
          model.system<nothing>("last").key(5);
          library(model);
          model.system<nothing>("early").before("y");
          model.system<nothing>("first").key(-1);
        }) == Names{"first", "x", "early", "y", "late", "z", "last"});
  CHECK(order_of([&](Model& model) {
          model.repeat(2, [&] { library(model); });
          model.system<nothing>("prepare").before("z");
          model.system<nothing>("rare").every(2);
        }) == Names{"prepare", "x", "y", "z", "x", "y", "z"});
}

TEST_CASE("mistakes in a model are refused by name") {
  CHECK_THROWS_WITH(order_of([](Model& model) {
                      model.system<nothing>("bystander").after("c");
                      model.system<nothing>("a").before("b");
                      model.system<nothing>("b").before("c");
                      model.system<nothing>("c").before("a");
                    }),
                    says("cycle: c -> a -> b -> c"));
  CHECK_THROWS_WITH(order_of([](Model& model) { model.system<nothing>("motion").after("motoin"); }),
                    says("did you mean 'motion'?"));
  CHECK_THROWS_WITH(order_of([](Model& model) { model.system<nothing>("s").in("physics"); }),
                    says("no pipeline 'physics'"));
  CHECK_THROWS_WITH(order_of([](Model& model) { model.system<[](A&) {}>("s"); }),
                    says("system 's' has nothing to run on"));
  CHECK_THROWS_WITH(order_of([](Model& model) { model.system<[](Param<A>) {}>("s"); }), says("model.rules"));
  CHECK_THROWS_WITH(order_of([](Model& model) { model.system<[](Post<A>) {}>("s"); }),
                    says("nothing reads the mail A"));
  CHECK_THROWS_WITH(order_of([](Model& model) { model.system<nothing>("a b"); }), says("cannot name a system"));
  CHECK_THROWS_WITH(order_of([](Model& model) {
                      model.table<Thing>();
                      model.system<[](A&, Global<B>) {}>("s");
                    }),
                    says(".sequential()"));
}

TEST_CASE("conflicting systems run in declared order, each in its own phase, and readers share one") {
  World world([](Model& model) {
    model.table<Thing>(10);
    model.system<[](A& thing) { thing.a += 1; }>("add");
    model.system<[](A& thing) { thing.a *= 10; }>("scale");
    model.system<[](const A& from, B& to) { to.b = from.a + 2; }>("steer");
    model.system<[](const A&) {}>("watch");
    model.system<[](A& to, const B& from) { to.a += from.b; }>("move");
  });
  CHECK(world.step().column("thing", "a") == Numbers(10, 22));
  CHECK(phases_of(world) == std::vector<u32>{0, 1, 2, 2, 3});
}

TEST_CASE("C still waits for A on the ticks that skip B") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Thing>(60);
          model.system<[](A& thing, Clock clock) { thing.a = static_cast<u32>(clock.tick); }>("a");
          model.system<[](A& thing) { thing.a += 100; }>("b").every(3);
          model.system<[](A& from, B& to) { to.b = std::exchange(from.a, 0); }>("c");
        },
        layout);
    for (u32 tick = 1; tick <= 7; ++tick) {
      REQUIRE(world.step().column("thing", "b") == Numbers(60, tick % 3 == 0 ? tick + 100 : tick));
      REQUIRE(phases_of(world).back() == (tick % 3 == 0 ? 2 : 1));
    }
  });
}

struct Watch {
  u32 runs;
  double time, dt;
};

template <class Table>
void keep_time(Watch& watch, With<Table>, Clock clock) {
  watch = {watch.runs + 1, clock.time, clock.dt};
}

/// The ticks from `first` to `last` in which a pipeline runs, once for each run, each checked against its clock.
std::vector<u64> runs_of(double ticks_a_second, double rate, u64 first, u64 last) {
  const auto define = [&](Model& model) {
    model.rate(ticks_a_second);
    model.pipeline("other", rate);
    model.system<nothing>("s").in("other");
  };
  const engine::Schema schema({"test", "", define}, {});
  const engine::Schedule schedule(schema);
  std::vector<u64> ticks;
  engine::Agenda agenda;
  for (u64 tick = first; tick <= last; ++tick) {
    schedule.fill_agenda(tick, agenda);
    for (const engine::Turn& turn : agenda) {
      const Clock clock = schedule.clock(tick, turn);
      const double end = (clock.time + clock.dt) * ticks_a_second;
      REQUIRE(std::abs(end - (static_cast<double>(tick) - 0.5)) <= 0.5 + end * 1e-15);
      ticks.push_back(tick);
    }
  }
  return ticks;
}

TEST_CASE("a daily, weekly or yearly pipeline is exact for ever") {
  CHECK(runs_of(1 / 3600.0, 1 / 86400.0, 1, 8760).size() == 365);
  CHECK(runs_of(1, 1 / 7.0, 1, 28) == std::vector<u64>{7, 14, 21, 28});
  constexpr u64 millennia = u64{1000} * 31'557'600 * 1000;
  CHECK(runs_of(1000, 1 / 31'557'600.0, millennia - 9, millennia + 9) == std::vector{millennia});
  CHECK(runs_of(1 / 31'557'600.0, 1 / (100 * 31'557'600.0), 1, 250) == std::vector<u64>{100, 200});
}

TEST_CASE("pipelines run when exact rational arithmetic says") {
  for (u64 seed = 0; seed < 3000; ++seed) {
    Dice dice(seed);
    // The ticks come `a` times in `b` seconds, and the pipeline `c` times in `d`.
    const auto whole = [&] { return u64{1} + dice.below(dice.one_of({1, 12, 1000})); };
    const u64 unit = dice.one_of({1, 60, 86'400, 31'557'600});
    const u64 a = whole(), b = whole() * unit, c = whole(), d = whole() * unit * dice.one_of({1, 1, 365});
    if (c * b > 50 * d * a) continue;
    const auto runs_by = [&](u64 tick) { return static_cast<u64>(__uint128_t{tick} * c * b / (__uint128_t{d} * a)); };
    const u64 period = d * a / std::gcd(c * b, d * a);
    const u64 first = std::max<u64>(period * dice.below(dice.one_of({3, 30'000})), 21) - 20;
    std::vector<u64> expected;
    for (u64 tick = first; tick <= first + 40; ++tick)
      expected.insert(expected.end(), runs_by(tick) - runs_by(tick - 1), tick);
    const auto rate = [&](u64 times, u64 seconds) {
      const auto [top, bottom] = std::pair(static_cast<double>(times), static_cast<double>(seconds));
      return seed % 2 == 0 ? top / bottom : 1 / (bottom / top);
    };
    CAPTURE(seed, a, b, c, d);
    REQUIRE(runs_of(rate(a, b), rate(c, d), first, first + 40) == expected);
  }
}

TEST_CASE("systems that are added together run in order, and take options one by one") {
  World world([](Model& model) {
    model.table<Thing>(3);
    model.systems<[](A& thing) { thing.a += 1; }, [](A& thing) { thing.a *= 10; }>({"add", "scale"})[1].every(2);
  });
  CHECK(world.step(3).column("thing", "a") == Numbers(3, 21));
}

TEST_CASE("pipelines keep their own rates without drift") {
  using Fast = Table<"fast", Watch>;
  using Half = Table<"half", Watch>;
  using Odd = Table<"odd", Watch>;
  const double base = GENERATE(60, 30, 7);
  World world([&](Model& model) {
    model.rate(base);
    model.pipeline("input", 60);
    model.pipeline("physics", 30);
    model.pipeline("render", 7);
    model.table<Fast>(1);
    model.table<Half>(1);
    model.table<Odd>(1);
    model.system<keep_time<Odd>>("draw").in("render");
    model.system<keep_time<Half>>("push").in("physics");
    model.system<keep_time<Fast>>("poll").in("input");
  });
  world.step(static_cast<u64>(base) * 300);
  for (const auto& [table, rate] : {std::pair("fast", 60.0), {"half", 30}, {"odd", 7}}) {
    CHECK(world.column(table, "runs")[0] == rate * 300);
    CHECK(world.column(table, "dt")[0] == 1 / rate);
    CHECK(world.column(table, "time")[0] == (rate * 300 - 1) / rate);
  }
}

TEST_CASE("a sequential system sees rows in canonical order across all slices") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.space<Spot>({.width = 10, .height = 30});
          model.table<Table<"thing", Spot, A>, [](Spot& spot, const Self& self) {
            const auto place = static_cast<i32>(299 - self.id());
            spot = {place % 10, place / 10};
          }>(300);
          model.system<[](A& thing, Global<B> next) { thing.a = next->b++; }>("number").sequential();
        },
        layout);
    Numbers expected(300);
    std::iota(expected.rbegin(), expected.rend(), 300);
    CHECK(world.step(2).column("thing", "a") == expected);
  });
}

TEST_CASE("a job starts when its own dependencies end, and an only successor stays on its thread") {
  // Node 0 cannot end until node 3 has begun, which waiting for whole levels would never allow.
  const engine::JobGraph graph({{}, {}, {1}, {2}, {0, 3}});
  const std::vector<u32> widths{1, 1, 1, 1, 50};
  engine::Executor executor(2, true);
  engine::GraphTiming timing;
  for (int round = 0; round < 50; ++round) {
    std::latch third_began(1);
    std::array<u32, 4> threads{};
    std::atomic<int> last_jobs = 0;
    executor.run(graph, widths, timing, [&](u32 node, u32, u32 thread) {
      if (node == 4) return static_cast<void>(++last_jobs);
      threads.at(node) = thread;
      if (node == 0) third_began.wait();
      if (node == 3) third_began.count_down();
    });
    REQUIRE(last_jobs == 50);
    REQUIRE((threads[1] == threads[2] && threads[2] == threads[3] && threads[0] != threads[1]));
  }
}

TEST_CASE("work that is known to be small stays on the calling thread") {
  engine::Executor executor(2);
  engine::GraphTiming timing{.busy_seconds = 1e-6};
  u32 others = 0;
  executor.run(engine::JobGraph({{}, {}}), std::array{100U, 100U}, timing,
               [&](u32, u32, u32 thread) { others += thread; });
  CHECK(others == 0);
}

TEST_CASE("implied edges are pruned") {
  std::vector<std::vector<u32>> earlier{{}, {0}, {0, 1}, {0}, {0, 1, 2, 3}};
  engine::prune_implied(earlier);
  CHECK(earlier == std::vector<std::vector<u32>>{{}, {0}, {1}, {0}, {2, 3}});
}

}  // namespace
}  // namespace lockstep::test::schedule_test
