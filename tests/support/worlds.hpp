// Runs models in this process, under any layout, and reads their values.
#pragma once

#include <functional>
#include <lockstep/lockstep.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/storage/row_hash.hpp"
#include "tests/support/catch.hpp"

namespace lockstep::engine {
class Simulation;
struct Inputs;
struct TickRecord;
}  // namespace lockstep::engine

namespace lockstep::test {

using Values = std::map<std::string, std::string>;
using Numbers = std::vector<double>;

/// A way to run that must not change the result.
struct Layout {
  u32 slices = 1;
  u32 threads = 1;
  engine::Simd simd = engine::Simd::none;
  bool strict = false;
  u32 chunk_rows = 0;
  u64 cuts = 0;  ///< Seeds random boundaries; 0 for even ones.

  [[nodiscard]] std::string name() const;
};

/// The plainest layout, and several that stress slices, threads and each vector width.
std::vector<Layout> some_layouts();

const Definition& bundled(const std::string& name);
/// Parameters that make a bundled model small and lively.
Values small(const std::string& name);
inline const std::vector<std::string> bundled_names{
    "ecosystem",  "flocking",      "life",       "epidemic",   "wolf-sheep", "schelling", "ising",
    "chemotaxis", "lennard-jones", "evacuation", "sugarscape", "layers",     "roads"};

struct Start {
  Values parameters{};
  u64 seed = 1;
  Values tables{};  ///< CSV text for each loaded table.
};

/// A world that has run tick 0.
class World {
 public:
  World(const Definition& definition, const Layout& layout = {}, const Start& start = {});
  World(const std::function<void(Model&)>& define, const Layout& layout = {}, const Start& start = {})
      : World(Definition{"test", "", define}, layout, start) {}
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  World& step(u64 ticks = 1);
  /// Saves the world, and goes on from that under another layout.
  void reload(const Layout& layout);
  void move_boundaries(u64 seed);

  [[nodiscard]] u64 tick() const;
  [[nodiscard]] engine::Hash hash() const;
  /// NaN if it is missing.
  [[nodiscard]] double series(const std::string& name) const;
  /// A column or presence table, in order of id.
  [[nodiscard]] Numbers column(const std::string& table, const std::string& name) const;
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }
  /// The ids of the latest tick's events of one kind.
  [[nodiscard]] std::vector<Id> events(const std::string& kind) const;
  /// One field of those events.
  [[nodiscard]] Numbers payloads(const std::string& kind, const std::string& field) const;

  [[nodiscard]] const engine::Schema& schema() const { return *schema_; }
  [[nodiscard]] const engine::Simulation& simulation() const { return *simulation_; }
  [[nodiscard]] const engine::TickRecord& record() const { return *record_; }

 private:
  [[nodiscard]] std::unique_ptr<engine::Simulation> arrange(const Layout& layout) const;

  u64 seed_;
  std::unique_ptr<engine::Schema> schema_;
  std::unique_ptr<engine::Inputs> inputs_;
  std::unique_ptr<engine::Simulation> simulation_;
  std::unique_ptr<engine::TickRecord> record_;
  std::vector<std::string> lines_;
};

/// Runs a check under each of `some_layouts`.
void under_each_layout(const std::function<void(const Layout&)>& check);

/// Checks a model after each of its first ticks, in the plainest layout. Under each of the others, which it changes
/// midway as the seed dictates, it must have the same hashes.
void check_everywhere(const std::function<void(Model&)>& define, u64 ticks,
                      const std::function<void(const World&)>& check, u64 seed = 1);

double sum_of(const Numbers& numbers);

/// Seeded draws for property tests, which are the same on every machine.
class Dice {
 public:
  explicit Dice(u64 seed) : state_{.draws = detail::mix(seed + 1)} {}
  Random operator*() { return detail::Access::make<Random>(&state_, u64{0}); }
  u32 below(std::size_t count) { return (**this).below(static_cast<u32>(count)); }
  double uniform(double low, double high) { return (**this).uniform(low, high); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  detail::RowState state_;
};

}  // namespace lockstep::test
