#include <set>

#include "engine/tick/simulation.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::determinism_test {
namespace {

/// All that a tick tells the outside.
std::string story_of(const engine::TickRecord& record) {
  std::string story = record.hash.value().hex();
  const auto add = [&](const auto& values) { story += engine::hash_bytes(std::as_bytes(std::span(values)), 0).hex(); };
  add(record.series);
  for (const engine::EventBatch& batch : record.events) {
    add(std::array{batch.kind});
    add(batch.ids);
    add(batch.payloads);
  }
  return story;
}

std::vector<std::string> stories(const std::string& model, const Layout& layout,
                                 const std::function<void(World&, u64)>& between = {}) {
  World world(bundled(model), layout, {small(model)});
  std::vector<std::string> result{story_of(world.record())};
  for (u64 tick = 1; tick <= 40; ++tick) {
    result.push_back(story_of(world.step().record()));
    if (between) between(world, tick);
  }
  return result;
}

TEST_CASE("every layout gives the same hash, series and events at every tick") {
  const std::string model = GENERATE(from_range(bundled_names));
  const engine::Simd best = engine::available_simd().back();
  std::vector<Layout> layouts;
  for (const engine::Simd simd : engine::available_simd()) layouts.push_back({.simd = simd});
  for (const u32 threads : {2, 5}) layouts.push_back({.threads = threads, .simd = best, .chunk_rows = 50});
  for (const u32 slices : {2, 3, 7, 64}) layouts.push_back({.slices = slices, .simd = best, .strict = slices == 3});
  for (u64 cuts = 1; cuts <= 6; ++cuts)
    layouts.push_back({.slices = 6, .threads = 2, .simd = best, .chunk_rows = 20, .cuts = cuts});
  const auto expected = stories(model, {.strict = true});
  CHECK(std::set(expected.begin(), expected.end()).size() > 20);
  for (const Layout& layout : layouts) {
    INFO(model << " with " << layout.name());
    REQUIRE(stories(model, layout) == expected);
  }
}

TEST_CASE("moving the boundaries, or saving and loading onto others, changes nothing") {
  const std::string model = GENERATE(from_range(bundled_names));
  INFO(model);
  const auto expected = stories(model, {});
  CHECK(stories(model, {.slices = 4, .chunk_rows = 30},
                [](World& world, u64 tick) { world.move_boundaries(tick / 2); }) == expected);
  const auto reload = [](World& world, u64 tick) {
    world.reload({.slices = 1 + static_cast<u32>(tick % 5), .cuts = tick % 3});
  };
  CHECK(stories(model, {}, reload) == expected);
}

TEST_CASE("random boundaries include empty slices") {
  const World world(bundled("ecosystem"), {.slices = 6, .cuts = 2}, {small("ecosystem")});
  const auto is_empty = [](const engine::Slice& slice) { return slice.state().stores[0].row_count() == 0; };
  CHECK(std::ranges::any_of(world.simulation().slices(), is_empty));
  CHECK(std::ranges::count_if(world.simulation().slices(), is_empty) < 5);
}

TEST_CASE("another seed gives another world") {
  for (const std::string& model : bundled_names) {
    CHECK(World(bundled(model), {}, {small(model), 1}).step(3).hash() !=
          World(bundled(model), {}, {small(model), 2}).step(3).hash());
  }
}

struct Padded {
  u8 small;
  double large;
};
struct Position {
  float x, y;
};
struct Tally {
  u16 count;
};
struct Memo {
  i32 value;
};
using Marked = Presence<"marked">;
using Thing = Table<"thing", Position, Padded, Marked>;
using Total = Sum<"total">;

template <int Dirt>
void fill(Padded& padded, Position& position, Random random) {
  std::memset(&padded, Dirt, sizeof padded);
  padded.small = 1;
  padded.large = random.uniform(1.0, 1.5);
  position = {random.uniform(1.F, 2.F), random.uniform(1.F, 2.F)};
}

void recall(Padded& padded, Inbox<Memo> memos, Result<Total> total) {
  padded.large += static_cast<double>(memos.size()) / (*total + 1);
}
void note(const Padded& padded, Remind<Memo> remind, Into<Total> total) {
  remind({padded.small});
  total.add(padded.large);
}
void count(Global<Tally> tally) { ++tally->count; }

template <int Dirt>
void everything(Model& model) {
  model.space<Position>({.width = 10, .height = 10});
  model.table<Thing, fill<Dirt>>(2);
  model.system<recall>("recall");
  model.system<note>("note");
  model.system<count>("count");
}

class Replayed : public engine::ParcelSource {
 public:
  explicit Replayed(std::vector<engine::Parcel> parcels) : parcels_(std::move(parcels)) {}
  std::optional<engine::Parcel> next() override {
    return done_ < parcels_.size() ? std::optional(parcels_[done_++]) : std::nullopt;
  }

 private:
  std::vector<engine::Parcel> parcels_;
  std::size_t done_ = 0;
};

struct Flag {
  u8 before;
  bool is_set;
};
struct FlagNote {
  Flag flag;
};
struct FlagGlobal {
  Flag flag;
};

TEST_CASE("a bool that is neither true nor false is refused, in a row, a letter and a global") {
  World world([](Model& model) {
    model.table<Table<"row", Flag>>(1);
    model.system<[](Flag& flag, Inbox<FlagNote> notes) { flag.is_set = !notes.empty() && notes[0].flag.is_set; }>(
        "read");
    model.system<[](const Flag& flag, Remind<FlagNote> remind) { remind({flag}); }>("write");
    model.system<[](Global<FlagGlobal> global) { global->flag.is_set = !global->flag.is_set; }>("turn");
  });
  std::vector<engine::Parcel> parcels;
  for (const auto state = world.step().simulation().state(); auto parcel = state->next();) parcels.push_back(*parcel);
  using Kind = engine::Parcel::Kind;
  const auto damage = GENERATE(table<Kind, std::size_t>({{Kind::rows, 9}, {Kind::letters, 49}, {Kind::global, 1}}));
  const auto restore = [&](u8 value) {
    std::ranges::find(parcels, std::get<0>(damage), &engine::Parcel::kind)->bytes.at(std::get<1>(damage)) =
        std::byte{value};
    engine::Simulation simulation(world.schema(), {}, even_partition(world.schema(), {}, 1));
    Replayed source(parcels);
    return simulation.restore(source, 1);
  };
  CHECK(restore(0) != restore(1));
  CHECK_THROWS_WITH(restore(10), says("neither true nor false"));
}

TEST_CASE("flipping any one bit of state changes the hash") {
  World world(everything<0>);
  world.step(2);
  std::vector<engine::Parcel> parcels;
  for (const auto state = world.simulation().state(); auto parcel = state->next();) parcels.push_back(*parcel);
  const auto hash_of = [&] {
    engine::Simulation simulation(world.schema(), {}, even_partition(world.schema(), {}, 1));
    Replayed source(parcels);
    return simulation.restore(source, 2);
  };
  const engine::Hash whole = hash_of();
  REQUIRE(whole == world.hash());
  std::set hashes{whole.hex()};
  REQUIRE(parcels.size() == 4);  // Rows, letters in flight, a global, and the next id with a reduction.
  std::size_t flips = 0;
  for (engine::Parcel& parcel : parcels) {
    for (std::size_t bit = 0; bit < 8 * parcel.bytes.size(); ++bit) {
      parcel.bytes[bit / 8] ^= std::byte{1} << (bit % 8);
      // A letter here has a head of 48 bytes, a body of 4, and padding of 4.
      if (parcel.kind == engine::Parcel::Kind::letters && bit / 8 % 56 >= 52) {
        CHECK_THROWS_WITH(hash_of(), says("longer than its type"));
      } else {
        const engine::Hash flipped = hash_of();
        hashes.insert(flipped.hex());
        ++flips;
        // About half of the hash's bits follow.
        CHECK(std::abs(std::popcount(flipped.low ^ whole.low) + std::popcount(flipped.high ^ whole.high) - 64) < 32);
      }
      parcel.bytes[bit / 8] ^= std::byte{1} << (bit % 8);
    }
  }
  CHECK(hashes.size() == flips + 1);
}

/// Restores a world of nine entities, the first of which has this y.
engine::Hash restore_with_y(const std::string& model, const Values& parameters, auto y) {
  const World world(bundled(model), {}, {.parameters = parameters});
  std::vector<engine::Parcel> parcels;
  for (const auto state = world.simulation().state(); auto parcel = state->next();) parcels.push_back(*parcel);
  std::memcpy(&std::ranges::find(parcels, engine::Parcel::Kind::rows, &engine::Parcel::kind)
                   ->bytes[9 * (sizeof(Id) + sizeof y)],
              &y, sizeof y);
  engine::Simulation simulation(world.schema(), {}, even_partition(world.schema(), {}, 1));
  Replayed source(parcels);
  return simulation.restore(source, 0);
}

TEST_CASE("a saved world with a position off its grid is refused") {
  const Values grid{{"width", "3"}, {"height", "3"}};
  CHECK_THROWS_WITH(restore_with_y("life", grid, GENERATE(-1, 3, 1 << 30)), says("a position outside the space"));
}

TEST_CASE("a saved world with a position that is not a number sorts, so that its hash can refuse it") {
  const Values flock{{"birds", "9"}, {"density", "0.001"}};
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK(restore_with_y("flocking", flock, nan) == restore_with_y("flocking", flock, -nan));
  CHECK(restore_with_y("flocking", flock, nan) != World(bundled("flocking"), {}, {.parameters = flock}).hash());
}

TEST_CASE("two entities that trade one bit give another hash") {
  std::set<std::string> hashes;
  for (u64 negative = 0; negative < 300; ++negative) {
    hashes.insert(World([&](Model& model) {
                    model.rules(Memo{static_cast<i32>(negative)});
                    model.table<Table<"plain", Padded>, [](Padded& padded, const Self& self, Param<Memo> which) {
                      padded.large = self.id() == static_cast<Id>(which->value) ? -1 : 1;
                    }>(300);
                  })
                      .hash()
                      .hex());
  }
  CHECK(hashes.size() == 300);
}

TEST_CASE("dirty padding does not change the hash") {
  CHECK(World(everything<0>).step(3).hash() == World(everything<0xAB>).step(3).hash());
}

template <bool Negative>
void spoil(Padded& padded) {
  padded.large = std::bit_cast<double>(Negative ? 0xFFF8000000000001 : u64{0x7FF8000000000000});
}

TEST_CASE("every NaN hashes alike, since CPUs make different ones") {
  using Plain = Table<"plain", Padded>;
  CHECK(World([](Model& model) { model.table<Plain, spoil<true>>(20); }).hash() ==
        World([](Model& model) { model.table<Plain, spoil<false>>(20); }).hash());
}

struct Arrow {
  double x, y;
};

void rotate(Arrow& arrow) { arrow = {arrow.x * 0.8 - arrow.y * 0.6, arrow.x * 0.6 + arrow.y * 0.8}; }

TEST_CASE("a rotation is never fused, at any vector width") {
  volatile double x = 1;
  volatile double y = 0.1;
  for (int tick = 0; tick < 50; ++tick) {
    const std::array<volatile double, 4> products{x * 0.8, y * 0.6, x * 0.6, y * 0.8};
    x = products[0] - products[1];
    y = products[2] + products[3];
  }
  for (const engine::Simd simd : engine::available_simd()) {
    World world(
        [](Model& model) {
          model.table<Table<"arrow", Arrow>, [](Arrow& arrow) { arrow = {1, 0.1}; }>(100);
          model.system<rotate>("rotate");
        },
        {.simd = simd});
    CHECK(world.step(50).column("arrow", "x") == Numbers(100, double{x}));
  }
}

}  // namespace
}  // namespace lockstep::test::determinism_test
