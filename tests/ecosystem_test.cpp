#include <numeric>
#include <set>

#include "engine/call/run_function.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test::ecosystem_test {
namespace {

/// The ecosystem in the plainest code: one list of each kind, and all pairs compared.
class Reference {
 public:
  struct Creature {
    Id id;
    float x, y, vx, vy, energy;
    double birth_time;
  };
  struct Food {
    Id id;
    float x, y;
  };

  Reference(u64 seed, u64 count)
      : seed_(seed),
        count_(static_cast<double>(count)),
        side_(static_cast<float>(std::max(std::sqrt(count_ / 0.25), 4.0))) {
    for (; next_id_ < count; ++next_id_) {
      Random random = stream("/generate", "creature", next_id_);
      const Food at = somewhere(random);
      const Offset<float> heading = random.direction<float>();
      creatures.push_back({next_id_, at.x, at.y, heading.x * 6, heading.y * 6, random.uniform(5.F, 95.F), 0});
    }
    for (; next_id_ < count + count / 4; ++next_id_) foods.push_back(somewhere(stream("/generate", "food", next_id_)));
  }

  void step() {
    ++tick_;
    const auto spawned_by = [&](u64 tick) { return static_cast<u64>(0.5 * count_ / 30 * static_cast<double>(tick)); };
    const Random random = stream("food_spawn/0", "", engine::nobody);
    for (u64 due = spawned_by(tick_) - spawned_by(tick_ - 1); due > 0; --due, ++next_id_)
      foods.push_back(somewhere(random));
    for (Creature& creature : creatures) move(creature);
    std::map<Id, int> meals;
    std::erase_if(foods, [&](const Food& food) {
      const Creature* eater = nearest_eater(food);
      if (eater != nullptr) ++meals[eater->id];
      return eater != nullptr;
    });
    const std::vector<Creature> children = split();
    std::erase_if(creatures, [](const Creature& creature) { return !carries_on(creature); });
    for (Creature& creature : creatures) {
      for (int meal = 0; meal < meals[creature.id]; ++meal) creature.energy += 24;
    }
    creatures.insert(creatures.end(), children.begin(), children.end());
  }

  std::vector<Creature> creatures;
  std::vector<Food> foods;

 private:
  static constexpr auto dt = static_cast<float>(1.0 / 30);
  static bool carries_on(const Creature& creature) { return creature.energy > 0 && creature.energy < 100; }

  Random stream(const char* function, std::string_view table, Id id) {
    const std::array<u64, 6> parts{seed_, tick_, engine::hash_text(function),
                                   0,     0,     table.empty() ? 0 : engine::hash_text(table)};
    const engine::Hash hash = engine::hash_bytes(std::as_bytes(std::span(parts)), 0);
    const detail::RandomKey key{hash.low, hash.high};
    row_.draws = detail::stream_of(key, id);
    return detail::Access::make<Random>(&row_, key.outer);
  }

  [[nodiscard]] Food somewhere(Random random) const {
    return {next_id_, random.uniform(0.F, side_), random.uniform(0.F, side_)};
  }

  void move(Creature& creature) const {
    const float step = dt * (creature.energy < 10 ? 1.5F : creature.energy >= 80 ? 0.5F : 1);
    const auto wrap = [&](float position) {
      if (position < 0) position += side_;
      return position >= side_ ? position - side_ : position;
    };
    creature.x = wrap(creature.x + creature.vx * step);
    creature.y = wrap(creature.y + creature.vy * step);
    creature.energy -= 12 * dt;
  }

  [[nodiscard]] const Creature* nearest_eater(const Food& food) const {
    const auto shortest = [&](float d) { return d > side_ / 2 ? d - side_ : d < -side_ / 2 ? d + side_ : d; };
    const Creature* best = nullptr;
    double least = 1;
    for (const Creature& creature : creatures) {
      const float dx = shortest(creature.x - food.x);
      const float dy = shortest(creature.y - food.y);
      const double distance = double{dx} * dx + double{dy} * dy;
      if (dx * dx + dy * dy > 0.25F || !carries_on(creature) || distance >= least) continue;
      best = &creature;
      least = distance;
    }
    return best;
  }

  /// Children get their ids in the order of their parents' cells.
  std::vector<Creature> split() {
    std::vector<Creature> parents;
    std::ranges::copy_if(creatures, std::back_inserter(parents),
                         [](const Creature& creature) { return creature.energy >= 100; });
    const auto cell = [&](double position) { return std::floor(position * (std::floor(side_ / 2.0) / side_)); };
    std::ranges::sort(parents, {},
                      [&](const Creature& parent) { return std::tuple(cell(parent.y), cell(parent.x), parent.id); });
    std::vector<Creature> children;
    for (const Creature& parent : parents) {
      Random random = stream("apply_reproduce/0", "creature", parent.id);
      for (int child = 0; child < 2; ++child) {
        const Offset<float> heading = random.direction<float>();
        children.push_back({next_id_++, parent.x, parent.y, heading.x * 6, heading.y * 6, parent.energy / 2,
                            static_cast<double>(tick_ - 1) / 30 + 1.0 / 30});
      }
    }
    return children;
  }

  u64 seed_, tick_ = 0;
  detail::RowState row_;
  double count_;
  float side_;
  Id next_id_ = 0;
};

template <class Row, class T>
Numbers column_of(const std::vector<Row>& rows, T Row::* field) {
  Numbers values;
  for (const Row& row : rows) values.push_back(static_cast<double>(row.*field));
  return values;
}

TEST_CASE("the ecosystem equals a plain all-pairs reference, value for value") {
  const u64 count = GENERATE(0, 1, 3, 40, 400);
  under_each_layout([&](const Layout& layout) {
    using Creature = Reference::Creature;
    Reference reference(count + 5, count);
    World world(bundled("ecosystem"), layout, {{{"creatures", std::to_string(count)}}, count + 5});
    for (int tick = 0; tick <= 150; ++tick, reference.step(), world.step()) {
      CAPTURE(count, tick);
      REQUIRE(world.column("creature", "id") == column_of(reference.creatures, &Creature::id));
      REQUIRE(world.column("creature", "energy") == column_of(reference.creatures, &Creature::energy));
      REQUIRE(world.column("food", "id") == column_of(reference.foods, &Reference::Food::id));
      if (tick % 25 != 0) continue;
      for (const auto& [name, field] :
           {std::pair("x", &Creature::x), {"y", &Creature::y}, {"vx", &Creature::vx}, {"vy", &Creature::vy}}) {
        REQUIRE(world.column("creature", name) == column_of(reference.creatures, field));
      }
      REQUIRE(world.column("creature", "birth_time") == column_of(reference.creatures, &Creature::birth_time));
      REQUIRE(world.column("food", "x") == column_of(reference.foods, &Reference::Food::x));
    }
  });
}

TEST_CASE("the ecosystem settles at inflow over burn, eats no food twice and conserves energy") {
  World world(bundled("ecosystem"), {.slices = 3, .simd = engine::available_simd().back()});
  std::set<double> eaten;
  std::size_t meal_count = 0;
  Numbers creatures;
  Numbers foods;
  for (int tick = 1; tick <= 1500; ++tick) {
    const double burnt = world.series("creature") * 12 / 30;
    const double before = world.series("energy");
    world.step();
    const Numbers meals = world.payloads("ate", "food");
    eaten.insert(meals.begin(), meals.end());
    meal_count += meals.size();
    const double expected =
        sum_of(world.payloads("ate", "value")) - burnt - sum_of(world.payloads("starved", "energy"));
    REQUIRE(std::abs(world.series("energy") - before - expected) < 0.05);  // Each float rounds by up to 4e-6.
    const Numbers times = world.payloads("starved", "time");
    REQUIRE(std::ranges::all_of(times,
                                [&](double time) { return time * 30 >= tick - 1.001 && time * 30 <= tick + 0.001; }));
    if (tick <= 750) continue;
    creatures.push_back(world.series("creature"));
    foods.push_back(world.series("food"));
  }
  CHECK(meal_count > 200'000);
  CHECK(eaten.size() == meal_count);
  CHECK(std::abs(sum_of(creatures) / 750 / 10'000 - 1) < 0.02);
  CHECK(std::abs(sum_of(foods) / 750 / 10'000 - 0.29) < 0.01);
}

}  // namespace
}  // namespace lockstep::test::ecosystem_test
