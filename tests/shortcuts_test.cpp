// The engine's faster ways of doing things, each against the plain way.
#include <fmt/format.h>

#include <numeric>

#include "engine/base/counting_sort.hpp"
#include "engine/call/prescan_choice.hpp"
#include "engine/tick/simulation.hpp"
#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::shortcuts_test {
namespace {

TEST_CASE("a counting sort agrees with the standard one, and keeps the order within a bucket") {
  engine::CountingSort counting_sort;
  for (u64 seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const u32 limit = dice.one_of({1U, 9U, 1000U, 1U << 30});
    std::vector<std::pair<u32, u32>> items(dice.below(dice.one_of({6, 700})));
    for (u32 serial = 0; auto& item : items) item = {dice.below(limit), serial++};
    auto expected = items;
    std::ranges::sort(expected);
    auto sorted = items;
    if (limit <= 1000) {
      std::vector<u32> starts;
      counting_sort(
          items.size(), limit, starts, [&](std::size_t item) { return items[item].first; },
          [&](std::size_t item, u32 place) { sorted[place] = items[item]; });
      REQUIRE(sorted == expected);
      REQUIRE(starts.back() == items.size());
    }
    counting_sort.sort(items, sorted, limit, [](auto item) { return item.first; }, std::less());
    REQUIRE(items == expected);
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

TEST_CASE("the faster of a prescan and none is chosen, and a change of that is noticed") {
  engine::PrescanChoice choice;
  const auto prescans_in_200_calls = [&](double with, double without) {
    int prescanned = 0;
    for (int call = 0; call < 200; ++call) {
      const bool prescans = choice.prescans();
      choice.note_time(prescans, (prescans ? with : without) * (call == 50 ? 1000 : 1));
      prescanned += prescans ? 1 : 0;
    }
    return prescanned;
  };
  CHECK(prescans_in_200_calls(1e-9, 3e-9) > 190);
  CHECK(prescans_in_200_calls(5e-9, 3e-9) < 20);
  choice.note_acting(3, 1000);
  CHECK(prescans_in_200_calls(5e-9, 3e-9) == 200);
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

TEST_CASE("reminders come in order, whether they are read at once, cross a commit or wait a tick") {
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

using Even = Presence<"even">;

/// Takes the shortcuts that no bundled model needs: deaths outside space, a crowded selection, and a slow small table.
void define_village(Model& model) {
  model.rules(Rarity{63});
  model.table<Mortal, seed_life>(3000);
  model.table<Table<"house", Note, Even>, [](Even& even, const Self& self) { even.set(self.id() % 2 == 0); }>(500);
  model.system<turn_over>("turn_over");
  model.system<[](Note& note, With<Even>) { ++note.value; }>("age");
  model.system<jot<1, 2>>("jot");
  model.system<read_notes>("read");
}

TEST_CASE("each shortcut is taken, and changes no bit") {
  const auto run_all = [](u32 off, std::vector<engine::Hash>& hashes) {
    const engine::Simd simd = engine::available_simd().back();
    engine::tuning.shortcuts_off = off;
    engine::shortcuts_taken = 0;
    for (const std::string& name : bundled_names) {
      for (const Layout& layout :
           {Layout{.threads = 2, .simd = simd}, Layout{.slices = 2, .simd = simd, .chunk_rows = 200}})
        hashes.push_back(World(bundled(name), layout, {.parameters = small(name)}).step(12).hash());
    }
    hashes.push_back(
        World(bundled("life"), {.simd = simd}, {.parameters = {{"width", "70"}, {"height", "80"}}}).step(3).hash());
    // A clock that races makes every tick look long.
    engine::tuning.now = [] {
      static const engine::Time start = std::chrono::steady_clock::now();
      return start + 1000 * (std::chrono::steady_clock::now() - start);
    };
    hashes.push_back(World(define_village, {.threads = 2, .simd = simd}).step(12).hash());
    engine::tuning = {};
    return engine::shortcuts_taken.load();
  };
  std::vector<engine::Hash> expected;
  const u32 taken = run_all(0, expected);
  for (u32 shortcut = 0; shortcut < engine::shortcut_names.size(); ++shortcut) {
    const std::string name = engine::shortcut_names.at(shortcut);
    CAPTURE(name);
    if (name == "wide_listing" && engine::available_simd().back() < engine::Simd::avx2) continue;
    CHECK((taken >> shortcut & 1) == 1);
    std::vector<engine::Hash> hashes;
    CHECK((run_all(1U << shortcut, hashes) >> shortcut & 1) == 0);
    CHECK(hashes == expected);
  }
}

TEST_CASE("the tests run AVX-512 code, or say that they cannot") {
#if defined(__x86_64__)
  const bool is_listed = read_file("/proc/cpuinfo").find("avx512bw") != std::string::npos;
  CHECK((engine::available_simd().back() == engine::Simd::avx512) == is_listed);
  if (!is_listed) WARN("this CPU lacks AVX-512, so that code was compiled but not run");
#endif
}

}  // namespace
}  // namespace lockstep::test::shortcuts_test
