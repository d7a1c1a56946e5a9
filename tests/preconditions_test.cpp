// A broken precondition is an error that names the tick, system and entity, and the same one under every layout.
#include <fmt/format.h>

#include <set>

#include "tests/support/worlds.hpp"

namespace lockstep::test::preconditions_test {
namespace {

struct Position {
  float x, y;
};
struct Value {
  double value;
};
struct Extra {
  double extra;
};
struct Note {};
using Chosen = Presence<"chosen">;
using Item = Table<"item", Position, Value, Optional<Extra>, Chosen>;
using Node = Table<"node", Value>;
using Edge = Network<"edge", Node>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr Id items = 300, culprit = 211;

/// In a line, ten apart, so that canonical order is that of ids. All but the culprit have an Extra.
void line_up(Position& position, Optional<Extra>& extra, Chosen& chosen, const Self& self) {
  position = {5, 10 * static_cast<float>(self.id()) + 1};
  if (self.id() != culprit) extra.add({1});
  chosen.set(self.id() % 3 != 0);
}

std::string error_under(const Layout& layout, const std::function<void(Model&)>& define, u64 ticks = 3) {
  try {
    World(define, layout).step(ticks);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "no error";
}

template <auto Function>
void expect_error(const std::string& message, double radius = 1, void (*more)(Model&) = nullptr) {
  under_each_layout([&](const Layout& layout) {
    const auto define = [&](Model& model) {
      model.space<Position>({.width = 10, .height = 10 * items, .wraps = false});
      model.table<Item, line_up>(items);
      model.table<Node>(20);
      model.table<Edge>();
      model.system<Function>("act").within(radius).every(2);
      if (more != nullptr) more(model);
    };
    CHECK_THAT(error_under(layout, define), says("tick 2, system act: " + message));
  });
}

/// 1 for the culprit and those after it, and otherwise 0.
i32 late(const Self& self) { return self.id() >= culprit && self.id() < items ? 1 : 0; }

TEST_CASE("a draw from an empty or reversed range is an error") {
  expect_error<[](Value& v, const Self& self, Random random) { v.value = random.below(1 - late(self)); }>(
      "item 211: below(count) needs a count of at least 1");
  expect_error<[](Value& v, With<Chosen>, const Self& self, Random random) {
    v.value = random.between(5, 6 - 3 * late(self));
  }>("item 211: between(low, high) needs low <= high");
  expect_error<[](Value& v, const Self& self, Random random) { v.value = random.uniform(5.0, 5.0 - late(self)); }>(
      "item 211: uniform(low, high) needs");
  expect_error<[](Value& v, Random random) { v.value = random.uniform(0.0, infinity); }>("item 0: uniform(low, high)");
  expect_error<[](Value& v, const Self& self, Random random) { v.value = random.chance(0.0 / (1 - late(self))); }>(
      "item 211: chance() was given a NaN");
  expect_error<[](Value& v, const Self& self, Random random) { v.value = random.normal(0, -late(self)); }>(
      "item 211: the mean of exponential(), and the deviation of normal(), must be 0 or more");
  expect_error<[](Value& v, const Self& self, Random random) { v.value = random.exponential(-late(self)); }>(
      "item 211: the mean of exponential()");
  expect_error<[](Value& v, const Self& self, Random random) {
    v.value = static_cast<double>(random.shuffled(self.id(), culprit));
  }>("item 211: shuffled() needs an index below the count");
  expect_error<[](Random random) { random.below(0); }>("below(count)");
}

void read_notes(With<Item>, Inbox<Note> /*notes*/) {}
void add_reader(Model& model) { model.system<read_notes>("read"); }

TEST_CASE("picking from nothing, or an index past the end, is an error") {
  expect_error<[](Value& v, Near<Item> others, Random random) { v.value = random.pick(others).offset().x; }>(
      "item 0: pick() was given nothing to pick from");
  expect_error<[](Value& v, Contacts<Edge> others, Random random) { v.value = random.pick(others).id() % 9; }>(
      "node 300: pick() was given nothing");
  expect_error<[](Value& v, Near<Item> others) { v.value = others[1].offset().x; }>(
      "item 0: it asked for item 1 of a list of 1", 10);
  expect_error<[](Value& v, Near<Item> others) { v.value = others.nearest()->offset().x; }>(
      "item 0: nearest() found nobody");
  expect_error<[](Value& v, Contacts<Edge> others) { v.value = (*others.begin()).id() % 9; }>(
      "node 300: it asked for item 0 of a list of 0");
  expect_error<[](Value& v, With<Item>, const Self& self, Inbox<Note> notes) {
    if (late(self) != 0) v.value = notes[0].sender.id() % 9;
  }>("item 211: it asked for item 0 of a list of 0");
}

TEST_CASE("mail or a link to an id that has not been given out is an error, and mail to the dead is dropped") {
  expect_error<[](With<Item>, const Self& self, Post<Note> post) { post.to(self.id() + 109); }>(
      "item 211: it addressed the id 320, which has not been given out", 1, add_reader);
  expect_error<[](With<Node>, Send<Note> send) { send.to(Ref()); }>("node 300: it addressed nobody", 1, add_reader);
  expect_error<[](With<Node>, const Self& self, Link<Edge> link) { link(self.id(), self.id() + 1); }>(
      "node 319: it addressed the id 320");
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.table<Node>(10);
          model
              .system<[](With<Node>, Self self, Spawn<Node> spawn, Clock clock) {
                if (self.id() + 1 != clock.tick) return;
                self.die();
                spawn();
              }>("replace")
              .then_commit();
          model.system<[](With<Node>, Post<Note> post, Clock clock) {
            post.to(clock.tick - 1);
            post.to(clock.tick + 9);
          }>("post");
          model.system<[](Value& v, Inbox<Note> notes) { v.value += static_cast<double>(notes.size()); }>("read");
        },
        layout);
    CHECK(world.step(2).column("node", "value") == Numbers{0, 0, 0, 0, 0, 0, 0, 0, 10, 10});
  });
}

void end_it(Self self) { self.die(); }
void choose(Chosen chosen) { chosen.join(); }

TEST_CASE("an absent component, or a change through a const handle, is an error") {
  expect_error<[](Value& v, const Optional<Extra>& extra) { v.value = extra->extra; }>(
      "item 211: it read an optional component that it lacks");
  expect_error<[](Value& v, Near<Item, Extra> others) {
    for (const auto other : others) v.value += other.get<Extra>().extra;
  }>("item 210: get() was called for a neighbour that lacks the component", 10);
  expect_error<[](With<Item>, const Self& self) { end_it(self); }>("item 0: it called die() on a copy of a const Self");
  expect_error<[](const Chosen& chosen) { choose(chosen); }>("item 0: it changed presence through a copy");
}

struct Count2 {
  float count;
};
void count_extras(Count2& seen, Offset<float> /*offset*/, const Extra& /*extra*/) { seen.count += 1; }
void count_for_owner(Count2& seen, Offset<float> /*offset*/, Own<Extra> own) {
  seen.count += static_cast<float>(own.extra);
}

TEST_CASE("a fold meets only those that have its optional component, and has() and value_or() tell who does") {
  Numbers expected(items, 2);
  expected.front() = expected.back() = expected[culprit - 1] = expected[culprit + 1] = 1;
  Numbers for_owners(items, 2);
  for_owners.front() = for_owners.back() = 1;
  for_owners[culprit] = 0;
  Numbers defaults(items, 1);
  defaults[culprit] = 7;
  under_each_layout([&](const Layout& layout) {
    const auto values = [&]<auto Function>() {
      const auto define = [](Model& model) {
        model.space<Position>({.width = 10, .height = 10 * items, .wraps = false});
        model.table<Item, line_up>(items);
        model.system<Function>("act").within(10);
      };
      return World(define, layout).step().column("item", "value");
    };
    CHECK(values.operator()<[](Value& v, Fold<Item, count_extras> seen) { v.value = seen.count; }>() == expected);
    CHECK(values.operator()<[](Value& v, Fold<Item, count_for_owner> seen) { v.value = seen.count + 0.0; }>() ==
          for_owners);
    CHECK(values.operator()<[](Value& v, Near<Item, Value, Extra> others) {
      for (const auto other : others) v.value += other.has<Extra>() && other.has<Value>() ? 1 : 0;
    }>() == expected);
    CHECK(values.operator()<[](Value& v, const Optional<Extra>& extra) { v.value = extra.value_or({7}).extra; }>() ==
          defaults);
  });
}

struct Cell {
  i32 x, y;
};
using Patch = Table<"patch", Cell, Value, Optional<Extra>>;
void count_on_grid(Count2& seen, Offset<i32> /*offset*/, const Extra& /*extra*/) { seen.count += 1; }

TEST_CASE("a fold over a lattice skips the cells that lack its optional component") {
  under_each_layout([](const Layout& layout) {
    World world(
        [](Model& model) {
          model.space<Cell>({.width = 40, .height = 30});
          model.lattice<Patch, [](const Cell& cell, Optional<Extra>& extra) {
            if (cell.x % 2 == 0) extra.add({});
          }>();
          model.system<[](Value& v, Fold<Patch, count_on_grid> seen) { v.value = seen.count; }>("count").within(1);
        },
        layout);
    const Numbers counts = world.step().column("patch", "value");
    for (std::size_t cell = 0; cell < counts.size(); ++cell) REQUIRE(counts[cell] == (cell % 2 == 0 ? 2 : 6));
  });
}

void refuse_neighbour(Count2& /*seen*/, Offset<float> offset, const Position& theirs) {
  if (theirs.y > 2100 && offset.y > 0) throw std::runtime_error("too far");
}

TEST_CASE("an error in a fold, in a position or of any type names its entity") {
  // Item 210 would be the first, but it is not chosen.
  expect_error<[](With<Chosen>, Fold<Item, refuse_neighbour>) {}>("item 209: too far", 10);
  expect_error<[](Without<Chosen>, Fold<Item, refuse_neighbour>) {}>("item 210: too far", 10);
  expect_error<[](Position& position, const Self& self) { position.y /= static_cast<float>(1 - late(self)); }>(
      "item 211: its position is not a finite number");
  expect_error<[](With<Item>, const Self& self, Spawn<Item> spawn) {
    spawn(Position{1, 1 / static_cast<float>(1 - late(self))});
  }>("item 211: it spawned a item whose position is not a finite number");
  expect_error<[](With<Item>, const Self& self) {
    if (late(self) != 0) throw 5;  // NOLINT(hicpp-exception-baseclass)
  }>("item 211: it threw something that is not a std::exception");
  expect_error<[](Value& v, const Self& self) { v.value = (Offset<i32>{4, 4} / (1 - late(self))).x; }>(
      "item 211: an Offset of integers was divided by 0");
}

struct Odds {
  u64 salt, one_in;
};

bool is_unlucky(Id id, u64 salt, const Odds& odds) {
  return detail::mix(id + 1000 * salt + odds.salt) % odds.one_in == 0;
}

void scatter(Position& position, Random random) { position = {random.uniform(0.F, 40.F), random.uniform(0.F, 50.F)}; }

template <u64 Salt>
void stumble(Position& position, Value& v, const Self& self, Random random, Clock clock, Param<Odds> odds) {
  const bool is_due = clock.tick == 2;
  position.y += 7;
  v.value = random.below(is_due && is_unlucky(self.id(), Salt, *odds) ? 0 : 5);
  if (is_due && is_unlucky(self.id(), Salt + 1, *odds)) throw std::runtime_error("thrown");
}

TEST_CASE("of many failures, every layout names the first system's first entity in canonical order") {
  for (u64 seed = 0; seed < 40; ++seed) {
    const Odds odds{seed << 20, Dice(seed).one_of({3U, 60U, 900U})};
    const auto define = [&](Model& model) {
      model.rules(odds);
      model.space<Position>({.width = 40, .height = 50, .cell = 5});
      model.table<Item, scatter>(400);
      model.system<scatter>("scatter").key(1);
      model.system<stumble<0>>("first");
      model.system<[](Value& /*v*/, Near<Item> /*others*/) {}>("barrier").within(1).every(1 + seed % 3);
      model.system<stumble<2>>("second");
    };
    World before(define);
    const Numbers x = before.step().column("item", "x");
    const Numbers y = before.column("item", "y");
    std::string expected = "no error";
    for (const u64 salt : {2, 0}) {
      std::set<std::tuple<int, int, Id>> failing;
      for (Id id = 0; id < 400; ++id) {
        const float moved = salt == 0 ? static_cast<float>(y[id]) : std::fmod(static_cast<float>(y[id]) + 7, 50.F);
        if (is_unlucky(id, salt, odds) || is_unlucky(id, salt + 1, odds))
          failing.emplace(static_cast<int>(moved / 5), static_cast<int>(x[id] / 5), id);
      }
      if (failing.empty()) continue;
      const Id id = std::get<2>(*failing.begin());
      expected = fmt::format("tick 2, system {}: item {}: {}", salt == 0 ? "first" : "second", id,
                             is_unlucky(id, salt, odds) ? "below(count) needs a count of at least 1" : "thrown");
    }
    under_each_layout([&](const Layout& layout) { REQUIRE(error_under(layout, define) == expected); });
  }
}

TEST_CASE("a generator's error names its lowest id") {
  under_each_layout([](const Layout& layout) {
    const auto define = [](Model& model) {
      model.table<Node, [](Value& v, const Self& self, Random random) {
        v.value = random.below(self.id() % 50 == 49 ? 0 : 1);
      }>(500);
    };
    CHECK_THAT(error_under(layout, define), says("tick 0, the generator of node: node 49: below(count)"));
  });
}

TEST_CASE("a range too wide for its width to be finite is still spread evenly") {
  Dice dice(1);
  std::array<int, 4> quarters{};
  for (int draw = 0; draw < 8000; ++draw) {
    const double wide = dice.uniform(-1e308, 1e308);
    const float narrow = (*dice).uniform(-3e38F, 3e38F);
    ++quarters.at(static_cast<std::size_t>(wide / 5e307 + 2));
    ++quarters.at(static_cast<std::size_t>(narrow / 1.5e38 + 2));
  }
  for (const int count : quarters) CHECK(std::abs(count - 4000) < 250);
}

TEST_CASE("a shuffle of up to 64 items is uniform") {
  const auto shuffle = [](u64 key, u64 count) {
    detail::RowState unused;
    const auto random = detail::Access::make<Random>(&unused, detail::mix(key));
    std::vector<u64> order;
    for (u64 index = 0; index < count; ++index) order.push_back(random.shuffled(index, count));
    return order;
  };
  std::map<std::vector<u64>, double> seen;
  for (u64 key = 0; key < 144'000; ++key) seen[shuffle(key, 6)] += 1;
  double chi_squared = 0;
  for (const auto& [order, count] : seen) chi_squared += (count - 200) * (count - 200) / 200;
  CHECK(seen.size() == 720);
  CHECK(std::abs(chi_squared - 719) < 150);  // Four standard deviations.
  for (const u64 count : {16, 64}) {
    int odd = 0;
    for (u64 key = 0; key < 1000; ++key) {
      const std::vector<u64> order = shuffle(key, count);
      REQUIRE(std::set(order.begin(), order.end()).size() == count);
      std::ptrdiff_t inversions = 0;
      for (auto item = order.begin(); item != order.end(); ++item)
        inversions += std::count_if(item, order.end(), [&](u64 later) { return later < *item; });
      odd += static_cast<int>(inversions % 2);
    }
    CHECK(std::abs(odd - 500) < 65);
  }
}

}  // namespace
}  // namespace lockstep::test::preconditions_test
