// Random systems in random schedules, against plain loops that run them one by one.
#include "engine/plan/schedule.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::random_schedule_test {
namespace {

constexpr i32 width = 9, height = 14;

struct Spot {
  i32 x, y;
};
struct A {
  u32 a;
};
struct B {
  u32 b;
};
struct Gift {
  u32 value;
};
struct Pot {
  u32 value;
};
using Chosen = Presence<"chosen">;
using Cat = Table<"cat", Spot, A, B, Chosen>;
using Dog = Table<"dog", Spot, A, B, Chosen>;
using Total = Count<"total">;

struct Entity {
  Id id;
  bool is_cat;
  Spot spot;
  u32 a, b;
  bool chosen = false, next_chosen = false, dying = false;
  u32 gifts = 0;
};

struct Plain {
  std::vector<Entity> entities;
  u32 pot = 0;
  i64 total = 0, open_total = 0;
  bool is_open = false;

  void each(auto change) { std::ranges::for_each(entities, change); }

  void each_pair(bool sees_cats, auto meet) {
    const std::vector<Entity> before = entities;
    const auto near = [](i32 a, i32 b, i32 size) { return std::abs(a - b) <= 1 || std::abs(a - b) == size - 1; };
    for (std::size_t i = 0; i < before.size(); ++i) {
      for (std::size_t j = 0; j < before.size(); ++j) {
        const bool close =
            near(before[i].spot.x, before[j].spot.x, width) && near(before[i].spot.y, before[j].spot.y, height);
        if (i != j && before[j].is_cat == sees_cats && close) meet(entities[i], before[j], entities[j]);
      }
    }
  }

  void close() {
    if (std::exchange(is_open, false)) total = std::exchange(open_total, 0);
  }

  void commit() {
    std::erase_if(entities, [](const Entity& entity) { return entity.dying; });
    each([](Entity& entity) { entity.chosen = entity.next_chosen; });
  }
};

void add_a(B& sum, Offset<i32> /*offset*/, const A& other) { sum.b += other.a; }

struct Kind {
  System (*declare)(Model&, std::string);
  void (*run)(Plain&);
};

template <auto Function>
constexpr Kind kind(void (*run)(Plain&)) {
  return {[](Model& model, std::string name) { return model.system<Function>(std::move(name)).within(1); }, run};
}

const std::array kinds{
    // The first reads the mail, which only one system may.
    kind<[](B& own, Inbox<Gift> gifts) {
      for (const auto gift : gifts) own.b += gift.value;
    }>([](Plain& world) { world.each([](Entity& e) { e.b += std::exchange(e.gifts, 0); }); }),
    kind<[](A& own, const B& other) { own.a = own.a * 3 + other.b; }>(
        [](Plain& world) { world.each([](Entity& e) { e.a = e.a * 3 + e.b; }); }),
    kind<[](B& own, const A& other, With<Dog>) { own.b ^= other.a >> 3; }>(
        [](Plain& world) { world.each([](Entity& e) { e.b ^= e.is_cat ? 0 : e.a >> 3; }); }),
    kind<[](A& own, With<Chosen>) { own.a += 7; }>(
        [](Plain& world) { world.each([](Entity& e) { e.a += e.chosen ? 7 : 0; }); }),
    kind<[](const B& own, Chosen& chosen) { chosen.set(own.b % 3 == 0); }>(
        [](Plain& world) { world.each([](Entity& e) { e.next_chosen = e.b % 3 == 0; }); }),
    kind<[](const A& own, Self self) {
      if (own.a % 97 == 0) self.die();
    }>([](Plain& world) { world.each([](Entity& e) { e.dying |= e.a % 97 == 0; }); }),
    kind<[](Spot& spot, const A& own) { spot.y += static_cast<i32>(own.a % 5); }>([](Plain& world) {
      world.each([](Entity& e) { e.spot.y = (e.spot.y + static_cast<i32>(e.a % 5)) % height; });
    }),
    kind<[](A& own, Fold<Cat, add_a> sum) { own.a += sum.b; }>([](Plain& world) {
      world.each_pair(true, [](Entity& own, const Entity& other, Entity&) { own.a += other.a; });
    }),
    kind<[](A& own, With<Cat>, Near<Dog, B> dogs) {
      for (const auto dog : dogs) own.a += dog.get<B>().b;
    }>([](Plain& world) {
      world.each_pair(false, [](Entity& own, const Entity& other, Entity&) { own.a += own.is_cat ? other.b : 0; });
    }),
    kind<[](const A& own, Near<Dog> dogs, Send<Gift> send) {
      for (const Ref dog : dogs) send.to(dog, {own.a});
    }>([](Plain& world) {
      world.each_pair(false, [](Entity& own, const Entity&, Entity& other) { other.gifts += own.a; });
    }),
    kind<[](const B& own, Remind<Gift> remind) { remind({own.b / 2}); }>(
        [](Plain& world) { world.each([](Entity& e) { e.gifts += e.b / 2; }); }),
    kind<[](const A& own, Into<Total> total, Remind<Gift>) { total.add(own.a); }>([](Plain& world) {
      world.is_open = true;
      world.each([&](Entity& e) { world.open_total += e.a; });
    }),
    kind<[](Global<Pot> pot, Result<Total> total) { pot->value = pot->value * 5 + static_cast<u32>(*total); }>(
        [](Plain& world) {
          world.close();
          world.pot = world.pot * 5 + static_cast<u32>(world.total);
        }),
    kind<[](B& own, Global<const Pot> pot) { own.b += pot->value; }>(
        [](Plain& world) { world.each([&](Entity& e) { e.b += world.pot; }); }),
};

void start(Spot& spot, A& a, B& b, const Self& self) {
  const u64 bits = detail::mix(self.id() + 1);
  spot = {static_cast<i32>(bits % width), static_cast<i32>((bits >> 8) % height)};
  a.a = static_cast<u32>(bits >> 16);
  b.b = static_cast<u32>(bits >> 32);
}

void define(Model& model, u64 seed, const std::vector<u32>& chosen) {
  Dice dice(seed);
  model.rate(3);
  model.pipeline("other", dice.one_of({2, 3, 7}));
  model.space<Spot>({.width = width, .height = height});
  model.table<Cat, start>(40);
  model.table<Dog, start>(50);
  const auto add = [&](std::size_t index) {
    System system = kinds.at(chosen[index])
                        .declare(model, "s" + std::to_string(index))
                        .key(dice.one_of({0, 0, 0, -1, 1}))
                        .every(dice.one_of({1, 1, 1, 2, 3}));
    if (dice.below(6) == 0) system.then_commit();
    if (dice.below(12) == 0) system.sequential();
    return system;
  };
  model.repeat(1 + dice.below(3), [&] {
    for (std::size_t index = 0; index < 3; ++index) add(index);
  });
  for (std::size_t index = 3; index < chosen.size(); ++index) {
    System system = add(index);
    if (dice.below(4) == 0) {
      system.in("other");
    } else if (dice.below(4) == 0) {
      dice.below(2) == 0 ? system.before("s1") : system.after("s2");
    }
  }
}

Plain starting_world() {
  Plain plain;
  for (Id id = 0; id < 90; ++id) {
    Spot spot{};
    A a{};
    B b{};
    start(spot, a, b, detail::Access::make<Self>(id, static_cast<u32*>(nullptr)));
    plain.entities.push_back({id, id < 40, spot, a.a, b.b});
  }
  return plain;
}

void check_schedule(u64 seed, const Layout& layout) {
  Dice dice(seed + 7777);
  std::vector<u32> chosen(4 + dice.below(14));
  for (u32& index : chosen) index = 1 + dice.below(kinds.size() - 1);
  chosen[dice.below(chosen.size())] = 0;
  World world([&](Model& model) { define(model, seed, chosen); }, layout);
  Plain plain = starting_world();
  const engine::Schedule schedule(world.schema());
  engine::Agenda agenda;
  for (u64 tick = 1; tick <= 8; ++tick) {
    schedule.fill_agenda(tick, agenda);
    for (const engine::Turn& turn : agenda) {
      kinds.at(chosen[turn.system]).run(plain);
      if (world.schema().systems[turn.system].spec->commits) plain.commit();
    }
    plain.close();
    plain.commit();
    world.step();
    if (tick == 3) world.move_boundaries(seed);
    if (tick == 5 && seed % 2 == 0) world.reload(layout);
    for (const bool cats : {true, false}) {
      std::map<std::string, Numbers> expected{{"a", {}}, {"b", {}}, {"y", {}}};
      for (const Entity& entity : plain.entities) {
        if (entity.is_cat != cats) continue;
        expected["a"].push_back(entity.a);
        expected["b"].push_back(entity.b);
        expected["y"].push_back(entity.spot.y);
      }
      CAPTURE(seed, tick, chosen);
      for (const auto& [column, values] : expected) REQUIRE(world.column(cats ? "cat" : "dog", column) == values);
    }
  }
}

TEST_CASE("a random schedule gives what running its systems one by one gives") {
  for (u64 seed = 0; seed < 300; ++seed) under_each_layout([&](const Layout& layout) { check_schedule(seed, layout); });
}

}  // namespace
}  // namespace lockstep::test::random_schedule_test
