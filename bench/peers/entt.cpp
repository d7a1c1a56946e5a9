// The ECS workloads on EnTT. An owning group keeps its pools in step, so systems walk their pages side by side, which
// vectorises where `each` does not. EnTT has no scheduler, so a second thread takes half of the pages.
#include <array>
#include <atomic>
#include <entt/entity/registry.hpp>
#include <functional>
#include <map>
#include <string_view>
#include <thread>
#include <vector>

#include "../ecs_rules.hpp"
#include "job.hpp"

namespace {
using namespace rules;

struct Tagged {};

constexpr std::size_t page_size = ENTT_PACKED_PAGE;

/// One or two threads. The second spins, since systems are too short to sleep between.
class Team {
 public:
  explicit Team(u32 threads) {
    if (threads > 2) throw std::invalid_argument("at most two threads");
    if (threads == 2) second_ = std::jthread([this](const std::stop_token& stop) { assist(stop); });
  }

  /// Calls `work(thread, page, rows)` for each page of a pool of that size.
  void share_pages(std::size_t size, const auto& work) {
    const std::size_t pages = (size + page_size - 1) / page_size;
    const auto walk = [&](int thread, std::size_t first, std::size_t end) {
      for (auto page = first; page < end; ++page) work(thread, page, std::min(page_size, size - page * page_size));
    };
    if (!second_.joinable() || pages < 2) return walk(0, 0, pages);
    const auto second_half = [&] { walk(1, pages / 2, pages); };
    task_ = std::cref(second_half);
    busy_.store(true, std::memory_order_release);
    walk(0, 0, pages / 2);
    while (busy_.load(std::memory_order_acquire)) {
    }
  }

 private:
  void assist(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (!busy_.load(std::memory_order_acquire)) continue;
      task_();
      busy_.store(false, std::memory_order_release);
    }
  }

  std::function<void()> task_;
  std::atomic<bool> busy_ = false;
  std::jthread second_;
};

template <auto Rule, class... Components>
void apply_to_page(std::size_t rows, Components* __restrict... pages) {
  for (std::size_t row = 0; row < rows; ++row) Rule(pages[row]...);
}

struct alignas(64) Selection {
  std::vector<entt::entity> entities;
};

struct World {
  std::array<Selection, 2> selections;
  entt::registry registry;
  Team team;

  explicit World(const Job& job) : team(job.threads) {}

  template <class... Components>
  entt::entity create(const std::tuple<Components...>& components) {
    const auto entity = registry.create();
    (registry.emplace<Components>(entity, std::get<Components>(components)), ...);
    return entity;
  }

  /// Reserving one pool after another keeps each pool's pages together.
  void populate(u32 count, const auto& make) {
    [&]<class... Components>(const std::tuple<Components...>&) {
      (registry.storage<Components>().reserve(count), ...);
    }(make(0));
    for (u32 index = 0; index < count; ++index) create(make(index));
  }

  /// Runs a rule over the first entities of pools that one group owns.
  template <auto Rule>
  void run(std::size_t size) {
    [&]<class... Components>(void (*)(Components&...)) {
      [&](auto*... pools) {
        team.share_pages(size,
                         [&](int, std::size_t page, std::size_t rows) { apply_to_page<Rule>(rows, pools[page]...); });
      }(registry.storage<std::remove_const_t<Components>>().raw()...);
    }(Rule);
  }

  /// Runs a rule over a whole pool, and then `act` on one thread for each entity for which it returned true.
  template <class Component, bool Rule(Component&)>
  void select(const auto& act) {
    auto& pool = registry.storage<Component>();
    team.share_pages(pool.size(), [&](int thread, std::size_t page, std::size_t rows) {
      Component* const components = pool.raw()[page];
      std::array<char, page_size> marks;
      for (std::size_t row = 0; row < rows; ++row) marks[row] = Rule(components[row]) ? 1 : 0;
      const std::string_view marked(marks.data(), rows);
      for (auto row = marked.find(1); row < rows; row = marked.find(1, row + 1)) {
        selections[thread].entities.push_back(pool.data()[page * page_size + row]);
      }
    });
    for (auto& [entities] : selections) {
      for (const auto entity : entities) act(entity, pool.get(entity));
      entities.clear();
    }
  }

  template <class Component, class Field>
  void report_sum(const char* name, Field Component::* field) {
    double sum = 0;
    for (const Component& component : registry.storage<Component>()) sum += component.*field;
    report(name, sum);
  }
};

void seven(const Job& job) {
  World world(job);
  const auto actors = world.registry.group<Position, Velocity, Data, Player, Health, Damage, Sprite, Pixel>();
  world.populate(job.size, new_actor);
  job.time_ticks([&] {
    world.run<movement>(actors.size());
    world.run<data>(actors.size());
    world.run<more_complex>(actors.size());
    world.run<health>(actors.size());
    world.run<damage>(actors.size());
    world.run<sprite>(actors.size());
    world.run<render>(actors.size());
  });
  world.report_sum("x", &Position::x);
  world.report_sum("elapsed", &Data::elapsed);
  world.report_sum("drawn", &Data::drawn);
  world.report_sum("health", &Health::health);
  world.report_sum("pixel", &Pixel::pixel);
}

void tiny(const Job& job) {
  World world(job);
  world.populate(job.size, new_colour);
  // Called through pointers, as a schedule would, so that the compiler cannot merge the systems.
  const auto systems = []<u32... Systems>(std::integer_sequence<u32, Systems...>) {
    return std::vector{&World::run<stir<Systems>>...};
  }(std::make_integer_sequence<u32, tiny_systems>{});
  job.time_ticks([&] {
    for (const auto system : systems) (world.*system)(job.size);
  });
  world.report_sum("red", &Red::red);
  world.report_sum("green", &Green::green);
  world.report_sum("blue", &Blue::blue);
  world.report_sum("alpha", &Alpha::alpha);
}

void presence(const Job& job) {
  World world(job);
  const auto tagged = world.registry.group<Tagged, Tally>();
  auto& tags = world.registry.storage<Tagged>();
  world.populate(job.size, [](u32 index) { return std::tuple{new_timer(index), Tally{}}; });
  for (const auto [entity, timer] : world.registry.view<Timer>().each()) {
    if (is_on(timer)) tags.emplace(entity);
  }
  job.time_ticks([&] {
    world.run<accrue>(tagged.size());
    world.select<Timer, advance>(
        [&](entt::entity entity, Timer timer) { is_on(timer) ? tags.emplace(entity) : tags.erase(entity); });
  });
  world.report_sum("phase", &Timer::phase);
  world.report_sum("tally", &Tally::tally);
}

void churn(const Job& job) {
  World world(job);
  world.populate(job.size, [](u32 index) { return std::tuple{new_fate(index), Tally{}}; });
  job.time_ticks([&] {
    world.run<accrue>(job.size);
    world.select<Fate, dies>([&](entt::entity entity, Fate fate) {
      world.registry.destroy(entity);
      world.create(std::tuple{new_fate(fate.stream), Tally{}});
    });
  });
  world.report_sum("stream", &Fate::stream);
  world.report_sum("tally", &Tally::tally);
}

void run(const Job& job) {
  const std::map<std::string, void (*)(const Job&)> workloads{
      {"seven", seven}, {"tiny", tiny}, {"presence", presence}, {"churn", churn}};
  workloads.at(job.workload)(job);
}

}  // namespace

int main(int count, char** arguments) { return serve(count, arguments, run); }
