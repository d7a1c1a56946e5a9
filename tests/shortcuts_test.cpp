// The engine's faster ways of doing things, each against the plain way.
#include <fmt/format.h>

#include <numeric>

#include "engine/probe_choice.hpp"
#include "engine/shuffle.hpp"
#include "engine/simulation.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::shortcuts_test {
namespace {

template <class T>
std::vector<T> random_column(Dice& dice, u32 size) {
  std::vector<T> values(size + 64);
  for (T& value : values) value = static_cast<T>((*dice).bits());
  return values;
}

TEMPLATE_TEST_CASE("columns are permuted and compacted as by plain loops", "", u8, u32, u64) {
  for (u64 seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const u32 size = 1 + dice.below(dice.one_of({20, 700}));
    const std::vector<TestType> column = random_column<TestType>(dice, size);
    std::vector<u32> order(size + 64);
    std::iota(order.begin(), order.end(), 0);
    for (u32 moves = dice.below(size / dice.one_of({1, 8}) + 1), reach = dice.one_of({4U, size}); moves > 0; --moves) {
      const u32 from = dice.below(size);
      std::rotate(&order[from], &order[from + 1], &order[std::min(from + 1 + dice.below(reach), size)]);
    }
    std::vector<u32> gaps;
    std::vector<TestType> permuted;
    std::vector<TestType> compacted;
    const double share = dice.one_of({0.0, 0.01, 0.5, 1.0});
    for (u32 row = 0; row < size; ++row) {
      permuted.push_back(column[order[row]]);
      (*dice).chance(share) ? gaps.push_back(row) : compacted.push_back(column[row]);
    }
    for (const engine::Simd simd : engine::available_simd()) {
      INFO("seed " << seed << ", " << engine::name_of(simd));
      std::vector<TestType> result(column.size());
      engine::Permutation permutation;
      permutation.prepare(simd, std::span(order).first(size));
      permutation.apply(sizeof(TestType), column.data(), result.data());
      REQUIRE(std::ranges::equal(permuted, std::span(result).first(size)));
      result = column;
      engine::Compaction(simd, gaps, size).apply(sizeof(TestType), result.data());
      REQUIRE(std::ranges::equal(compacted, std::span(result).first(compacted.size())));
    }
  }
}

struct Life {
  u32 seed, age;
};
struct Rarity {
  u32 mask;
};
struct Note {
  u32 value;
};
using Mortal = Table<"mortal", Life>;

u32 advance(Life& life) {
  ++life.age;
  return (life.seed = life.seed * 1664525 + 1013904223) >> 20;
}

void seed_life(Life& life, const Self& self) { life.seed = static_cast<u32>(detail::mix(self.id())); }

void turn_over(Life& life, Self self, Spawn<Mortal> spawn, Param<Rarity> rarity) {
  if ((advance(life) & rarity->mask) != 0) return;
  spawn(Life{life.seed ^ 1, 0});
  if (life.age % 2 == 0) spawn(Life{life.seed ^ 2, 0});
  if (life.age % 3 != 0) self.die();
}

TEST_CASE("births are numbered by their parents' ids, whether few or many act and however deaths were removed") {
  const u32 mask = GENERATE(63U, 3U);
  std::map<Id, Life> expected;
  for (Id id = 0; id < 3000; ++id) expected[id] = {static_cast<u32>(detail::mix(id)), 0};
  for (Id next_id = 3000, tick = 0; tick < 8; ++tick) {
    for (auto [id, life] : std::map(expected)) {
      const bool acts = (advance(life) & mask) == 0;
      expected[id] = life;
      if (acts) expected[next_id++] = {life.seed ^ 1, 0};
      if (acts && life.age % 2 == 0) expected[next_id++] = {life.seed ^ 2, 0};
      if (acts && life.age % 3 != 0) expected.erase(id);
    }
  }
  std::array<Numbers, 3> columns;
  for (const auto& [id, life] : expected) {
    for (std::size_t column = 0; const Id value : {id, Id{life.seed}, Id{life.age}})
      columns[column++].push_back(static_cast<double>(value));
  }
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          model.rules(Rarity{mask});
          model.table<Mortal, seed_life>(3000);
          model.system<turn_over>("turn_over");
        },
        layout);
    world.step(8);
    CHECK(std::array{world.column("mortal", "id"), world.column("mortal", "seed"), world.column("mortal", "age")} ==
          columns);
  });
}

TEST_CASE("the faster of probing and not probing is chosen, and a change of that is noticed") {
  engine::ProbeChoice choice;
  const auto probes_in_200_calls = [&](double with, double without) {
    int probed = 0;
    for (int call = 0; call < 200; ++call) {
      const bool probes = choice.probes();
      choice.note_time(probes, (probes ? with : without) * (call == 50 ? 1000 : 1));
      probed += probes ? 1 : 0;
    }
    return probed;
  };
  CHECK(probes_in_200_calls(1e-9, 3e-9) > 190);
  CHECK(probes_in_200_calls(5e-9, 3e-9) < 20);
  choice.note_acting(3, 1000);
  CHECK(probes_in_200_calls(5e-9, 3e-9) == 200);
}

template <u32 Value, u64 Every>
void jot(const Self& self, With<Mortal>, Remind<Note> remind) {
  if (self.id() % Every == 0) remind({Value});
}

void read_notes(Life& life, Inbox<Note> notes, const Self& self) {
  for (const auto note : notes) life.seed = life.seed * 10 + (note.sender.id() == self.id() ? note.value : 9);
}

void cull(With<Mortal>, Self self, Clock clock) {
  if (self.id() % 7 == clock.tick) self.die();
}

TEST_CASE("reminders come in order, whether they stay with their chunk, cross a commit or wait a tick") {
  const int arrangement = GENERATE(0, 1, 2);
  const auto define = [&](Model& model) {
    model.table<Mortal>(500);
    model.system<jot<1, 20>>("first");
    System culling = model.system<cull>("cull");
    if (arrangement == 1) culling.then_commit();
    model.system<jot<2, 3>>("second");
    model.system<read_notes>("read");
    if (arrangement == 2) model.system<jot<3, 2>>("late");
  };
  Numbers expected;
  for (Id id = 0; id < 500; ++id) {
    const std::string each_tick = std::string(id % 20 == 0 ? "1" : "") + (id % 3 == 0 ? "2" : "");
    const char* const between = arrangement == 2 && id % 2 == 0 ? "3" : "";
    if (id % 7 != 1 && id % 7 != 2) expected.push_back(std::stod(fmt::format("0{0}{1}{0}", each_tick, between)));
  }
  under_each_layout(
      [&](const Layout& layout) { CHECK(World(define, layout).step(2).column("mortal", "seed") == expected); });
}

TEST_CASE("a slice that sorts while it waits at a barrier ends with the same world") {
  const std::string name = GENERATE("ecosystem", "schelling");
  const engine::Schema schema(bundled(name), {.values = small(name)});
  const engine::Schedule schedule(schema);
  const engine::Origin origin(schema, 0);
  const engine::Partition partition = engine::random_partition(schema, origin, 2, 3);
  std::deque<engine::Slice> slices;
  for (u32 index = 0; index < 2; ++index) {
    slices.emplace_back(schema, schedule, engine::Options{.threads = index + 1, .chunk_rows = 30}, partition, index)
        .populate(origin);
  }
  u32 sorts = 0;
  for (u64 tick = 0; tick <= 10; ++tick) {
    engine::Agenda agenda;
    schedule.fill_agenda(tick, agenda);
    for (engine::Slice& slice : slices) slice.begin(tick, agenda, false);
    for (std::array<engine::Bundle, 2> bundles;;) {
      for (u32 index = 0; index < 2; ++index) bundles[index] = slices[index].advance().value_or(engine::Bundle{});
      if (!slices[0].stage().barrier) break;
      engine::release(bundles);
      for (u32 index = 0; index < 2; ++index) {
        while (slices[index].sort_ahead()) ++sorts;
        slices[index].resume(bundles[index]);
      }
    }
  }
  CHECK(sorts > 50);
  engine::Hash total = slices[0].hash();
  total += slices[1].hash();
  CHECK(total == World(bundled(name), {}, {.parameters = small(name)}).step(10).hash());
}

TEST_CASE("the ecosystem's search pulls its sort, and its reminders of food stay with their chunk") {
  World world(bundled("ecosystem"));
  const engine::Stage& stage = world.step(3).simulation().slices().front().program().stages.at(1);
  const auto search =
      std::ranges::find_if(stage.passes, [](const engine::Pass& pass) { return pass.pulls != engine::none; });
  REQUIRE(search != stage.passes.end());
  CHECK(search->name == "sort food + next_event + apply_eat");
  CHECK(stage.passes[search->pulls].name.starts_with("sort creature"));
}

}  // namespace
}  // namespace lockstep::test::shortcuts_test
