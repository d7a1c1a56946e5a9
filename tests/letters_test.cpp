// Letters are kept in several forms, by who reads them and when. All must give what a plain sort does.
#include <fmt/format.h>

#include "engine/storage/partition.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::letters_test {
namespace {

struct Rules {
  u64 count, gap, most;
};
struct Spot {
  float x, y;
};
struct Tally {
  u32 digest, count;
};
struct Ping {};
template <std::size_t Words>
struct Note {
  std::array<u32, Words> words;
};
using Clerk = Table<"clerk", Tally>;
using Courier = Table<"courier", Tally, Spot>;

u64 letters_of(Id id, u64 tick, const Rules& rules) { return detail::mix(id * 977 + tick) % (rules.most + 1); }
Id recipient_of(Id id, u64 tick, u64 letter, const Rules& rules) {
  return detail::mix(id + (tick << 40) + (letter / 2 << 50)) % rules.count * rules.gap;
}

template <std::size_t Words>
void write(With<Tally>, const Self& self, Post<Note<Words>> note, Post<Ping> ping, Clock clock, Param<Rules> rules) {
  const auto post = [&](u32 letter) {
    if (letter >= letters_of(self.id(), clock.tick, *rules)) return;
    Note<Words> message{};
    message.words.back() = letter + 1;
    note.to(recipient_of(self.id(), clock.tick, letter, *rules), message);
    ping.to(recipient_of(self.id(), clock.tick, letter, *rules));
  };
  post(0);
  post(1);
  post(2);
}

template <std::size_t Words, class Reader>
void read(Tally& tally, With<Reader>, Inbox<Note<Words>> notes, Inbox<Ping> pings) {
  for (const auto note : notes)
    tally.digest = tally.digest * 31 + static_cast<u32>(note.sender.id()) * 4 + note.words.back();
  tally.count += static_cast<u32>(pings.size());
}

template <std::size_t Words, class Reader>
void check(u64 seed) {
  Dice dice(seed);
  const Rules rules{dice.one_of({2U, 40U, 600U}), dice.one_of({u64{1}, u64{3}, u64{1} << 40}), dice.one_of({1U, 3U})};
  const bool waits = dice.below(2) == 0;
  const u64 step = dice.one_of({2, 1'000'000});  // Between couriers.
  const auto is_courier = [&](u64 place) { return place % step == 1; };
  Values tables{{"clerk", "id,digest,count\n"}, {"courier", "id,digest,count,x,y\n"}};
  for (u64 place = 0; place < rules.count; ++place) {
    tables[is_courier(place) ? "courier" : "clerk"] +=
        fmt::format("{},0,0{}\n", place * rules.gap,
                    is_courier(place) ? fmt::format(",{},{}", dice.below(30), dice.below(30)) : "");
  }
  std::vector<Tally> tallies(rules.count);
  for (u64 tick = 1; tick <= (waits ? 2U : 3U); ++tick) {
    for (Id id = 0; id < rules.count * rules.gap; id += rules.gap) {
      for (u32 letter = 0; letter < letters_of(id, tick, rules); ++letter) {
        Tally& tally = tallies[recipient_of(id, tick, letter, rules) / rules.gap];
        tally = {tally.digest * 31 + static_cast<u32>(id) * 4 + letter + 1, tally.count + 1};
      }
    }
  }
  Numbers digests, counts;
  for (u64 place = 0; place < rules.count; ++place) {
    if (is_courier(place) != std::is_same_v<Reader, Courier>) continue;
    digests.push_back(tallies[place].digest);
    counts.push_back(tallies[place].count);
  }
  const auto define = [&](Model& model) {
    model.rules(rules);
    model.space<Spot>({.width = 30, .height = 30, .cell = 2});
    model.table<Clerk>();
    model.table<Courier>();
    model.system<write<Words>>("write").key(waits ? 1 : -1);
    model.system<read<Words, Reader>>("read");
  };
  CAPTURE(seed, rules.count, rules.gap, rules.most, waits, step);
  const engine::Hash hash = World(define, {}, {.tables = tables}).step(3).hash();
  under_each_layout([&](const Layout& layout) {
    World world(define, layout, {.tables = tables});
    world.step().move_boundaries(seed);
    world.step().reload(layout);
    REQUIRE(world.step().column(Reader::lockstep_name, "digest") == digests);
    REQUIRE(world.column(Reader::lockstep_name, "count") == counts);
    REQUIRE(world.hash() == hash);
  });
}

TEST_CASE("posted letters are counted, or read in order, whatever their size, ids, senders and wait") {
  for (u64 seed = 0; seed < 25; ++seed) {
    check<1, Clerk>(seed);
    check<5, Clerk>(seed + 100);
    check<11, Clerk>(seed + 200);
    check<4, Courier>(seed + 300);
  }
}

using Open = Presence<"open">;

void relay(Tally& tally, With<Open>, Inbox<Note<1>> notes, Post<Note<1>> note, const Self& self, Clock clock,
           Param<Rules> rules) {
  tally.count += 1;
  for (const auto each : notes) tally.digest = tally.digest * 31 + each.words[0];
  if (letters_of(self.id(), clock.tick, *rules) == 0)
    note.to(recipient_of(self.id(), clock.tick, 0, *rules), {{static_cast<u32>(self.id())}});
}

TEST_CASE("a system for one presence table reads and posts for just its members, however many have mail") {
  const Rules rules{3000, 1, GENERATE(0U, 3U, 40U)};
  const auto is_open = [](Id id) { return id % 3 != 0; };
  Numbers digests(rules.count), counts(rules.count);
  for (Id id = 0; id < rules.count; ++id) counts[id] = is_open(id) ? 8 : 0;
  for (u64 tick = 1; tick < 8; ++tick) {
    for (Id id = 0; id < rules.count; ++id) {
      const Id to = recipient_of(id, tick, 0, rules);
      if (is_open(id) && is_open(to) && letters_of(id, tick, rules) == 0)
        digests[to] = static_cast<u32>(digests[to]) * 31 + static_cast<u32>(id);
    }
  }
  under_each_layout([&](const Layout& layout) {
    World world(
        [&](Model& model) {
          model.rules(rules);
          model.table<Table<"desk", Tally, Open>, [](Open& open, const Self& self) { open.set(self.id() % 3 != 0); }>(
              rules.count);
          model.system<relay>("relay");
        },
        layout);
    CHECK(world.step(8).column("desk", "digest") == digests);
    CHECK(world.column("desk", "count") == counts);
  });
}

TEST_CASE("a guide finds the interval that a search does") {
  for (u64 seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    const auto key = [&, shift = dice.below(64)] { return (*dice).bits() >> dice.one_of({shift, shift, 61U}); };
    std::vector<u64> bounds(2 + dice.below(40));
    std::ranges::generate(bounds, key);
    std::ranges::sort(bounds);
    engine::IntervalGuide guide;
    guide.follow(bounds);
    for (const u64 bound : bounds) {
      for (const u64 near : {bound - 1, bound, bound + 1, key()})
        REQUIRE(guide.finder(bounds)(near) == engine::Partition::interval_of(bounds, near));
    }
  }
}

}  // namespace
}  // namespace lockstep::test::letters_test
