// Where a model says what it is made of.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "lockstep/detail/kernel.hpp"

namespace lockstep {

/// The values that a parameter may take. It is always finite.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
};

inline constexpr Range positive{.low = 0, .excludes_low = true};
inline constexpr Range non_negative{.low = 0};
inline constexpr Range probability{.low = 0, .high = 1};

/// A rectangle from (left, bottom), or a box from (left, bottom, front). With integer positions it is a grid.
struct Space {
  /// For all axes, or for each. Along an axis that does not wrap, positions stop at the edge.
  struct Wraps {
    constexpr Wraps(bool all = true) : axes{all, all, all} {}
    constexpr Wraps(bool x, bool y, bool z = true) : axes{x, y, z} {}
    constexpr operator bool() const { return axes[0] && axes[1] && axes[2]; }
    std::array<bool, 3> axes;
  };

  double width = 0;
  double height = 0;
  double left = 0;
  double bottom = 0;
  Wraps wraps{};
  double cell = 0;  ///< The side of an index cell; by default it follows the radii. It fixes the order of sums.
  double depth = 0;
  double front = 0;
  /// How many cells of a grid lie at distance 1: 4, 6 or 8; or in three dimensions 6 or 26. By default, the most.
  u32 neighbours = 0;
};

/// The options of one system. Each call returns the system, so that they chain.
class System {
 public:
  /// How far Near and Fold look.
  System& within(double radius);
  /// Gives each entity its own radius, of at most `largest`: the one number of its component `Radius`.
  template <detail::Storable Radius>
  System& within(double largest) {
    static_assert(detail::field_count<Radius>() == 1, "lockstep: a radius is a component with one number");
    spec().own_radius = detail::shape_of<Radius>();
    return within(largest);
  }
  /// Near and Fold meet only so many neighbours, the nearest first.
  System& nearest(u32 count);
  /// Lower keys run first, and equal keys in the order of declaration. The default is 0.
  System& key(int key);
  System& before(std::string system);
  System& after(std::string system);
  /// Runs on every n-th tick, or in a pipeline with its own rate on every n-th run.
  System& every(u64 ticks);
  System& in(std::string pipeline);
  /// Visits rows one at a time in canonical order, and may write globals.
  System& sequential();
  /// Commits births, deaths and changes of presence when this system ends, and not only at the end of the tick.
  System& then_commit();

 private:
  friend class Model;
  System(detail::ModelSpec& model, std::size_t index) : model_(&model), index_(index) {}
  detail::SystemSpec& spec();

  detail::ModelSpec* model_;
  std::size_t index_;
};

class Model {
 public:
  explicit Model(detail::Settings settings) : settings_(std::move(settings)) {}

  /// Declares a parameter, and returns what the user set it to or else `fallback`.
  template <class T>
  T parameter(std::string_view name, T fallback, std::string_view help, Range range = {}) {
    constexpr bool is_day = std::is_same_v<T, detail::Day>;
    static_assert(detail::Leaf<T> && (is_day || !std::is_enum_v<T>),
                  "lockstep: a parameter is a number, a bool or a Day");
    using Meaning = detail::Field::Meaning;
    resolve({.name = std::string(name),
             .scalar = detail::scalar_of<T>(),
             .meaning = is_day ? Meaning::day : Meaning::number},
            &fallback, help, range);
    return fallback;
  }

  /// Gives systems a struct of constants, which they take as `Param<Rules>`.
  template <class Rules>
  Rules rules(const Rules& constants) {
    static_assert(std::is_trivially_copyable_v<Rules> && alignof(Rules) <= 16, "lockstep: rules are a plain struct");
    const auto bytes = std::as_bytes(std::span(&constants, 1));
    std::vector<std::byte> packed(sizeof constants);
    packed.resize(static_cast<std::size_t>(detail::pack(constants, packed.data()) - packed.data()));
    add_rules({detail::shape_of<Rules>(), {bytes.begin(), bytes.end()}, std::move(packed)});
    return constants;
  }

  /// Puts every table that has a `Position` in a space. Its two or three fields are all float, double or i32.
  template <detail::Storable Position>
  void space(const Space& space) {
    add_space(detail::shape_of<Position>(), space, nullptr);
  }

  /// Lays a grid over all of the space of `Position`. It wraps where that does.
  template <detail::Storable Cell, detail::Storable Position>
  void space(const Space& grid) {
    add_space(detail::shape_of<Cell>(), grid, detail::type_id<Position>);
  }

  /// Adds a table or network that starts with `count` rows of default values.
  template <class Table>
  void table(u64 count = 0) {
    spec_.tables.push_back(detail::describe_table(Table{}));
    spec_.tables.back().count = count;
  }

  /// Adds a table that starts with `count` rows, each filled in by `Generate`. Their ids are consecutive.
  template <class Table, auto Generate>
  void table(u64 count) {
    table<Table>(count);
    spec_.tables.back().generator = detail::describe_function<Generate>(+Generate);
  }

  /// Adds a table that starts with one row in each cell of the grid, each filled in by `Generate` if it is given.
  template <class Table, auto... Generate>
  void lattice() {
    table<Table, Generate...>(0);
    if (spec_.tables.back().kind != detail::TableKind::field) spec_.tables.back().kind = detail::TableKind::lattice;
  }

  /// Adds a lookup table with these keys and rows, unless a file gives it others.
  template <class Lookup>
  void lookup(const std::vector<std::pair<typename Lookup::Key, typename Lookup::Row>>& rows = {}) {
    table<Lookup>();
    std::vector<std::byte>& bytes = spec_.tables.back().rows;
    bytes.resize(rows.size() *
                 (detail::packed_size<typename Lookup::Key>() + detail::packed_size<typename Lookup::Row>()));
    for (std::byte* end = bytes.data(); const auto& [key, row] : rows) end = detail::pack(row, detail::pack(key, end));
  }

  /// The same, for a key of one number, which counts these rows from 0.
  template <class Lookup>
  void lookup_by_index(const std::vector<typename Lookup::Row>& rows) {
    using Key = typename Lookup::Key;
    static_assert(detail::field_count<Key>() == 1, "lockstep: an index is a key with one field");
    std::vector<std::pair<Key, typename Lookup::Row>> keyed;
    keyed.reserve(rows.size());
    for (const auto& row : rows) keyed.emplace_back(Key{static_cast<detail::Member<Key, 0>>(keyed.size())}, row);
    lookup<Lookup>(keyed);
  }

  /// Says how many values each field of a key takes, from 0. Each combination of them is a group.
  template <detail::Storable Key>
  void groups(std::vector<u64> counts) {
    spec_.groups.push_back({detail::shape_of<Key>(), std::move(counts)});
  }

  /// Gives a histogram `count` equal bins from `low` to `high`.
  template <class Histogram>
  void bins(double low, double high, u64 count) {
    spec_.bins.push_back({detail::type_id<Histogram>, low, high, count});
  }

  /// Says which columns the live page and reports show first.
  template <class Table>
  void draw(detail::Look look) {
    spec_.looks.emplace_back(detail::bare_shape_of<Table>(), std::move(look));
  }

  /// Whether this table's rows come from a file.
  template <class Table>
  [[nodiscard]] bool loads() const {
    return is_loaded(Table::lockstep_name);
  }

  /// Adds a system. Several functions run one after another, under the one name.
  template <auto... Functions>
  System system(std::string name) {
    return add_system({std::move(name), {detail::describe_function<Functions>(+Functions)...}});
  }

  /// Adds a system for each function.
  template <auto... Functions>
  std::array<System, sizeof...(Functions)> systems(const std::string (&names)[sizeof...(Functions)]) {
    const std::string* name = names;
    return {system<Functions>(*name++)...};
  }

  /// Adds a system that runs once, on the starting world, and then commits.
  template <auto... Functions>
  System setup(std::string name) {
    System added = system<Functions...>(std::move(name));
    added.spec().setup = true;
    return added.then_commit();
  }

  /// The systems that `declare` adds run together, `rounds` times a tick.
  void repeat(u32 rounds, const std::function<void()>& declare) { add_repeat({rounds}, declare); }

  /// They run and commit again and again, until a round leaves this reduction at 0. More than `most` is an error.
  template <class Reduction>
  void repeat_until_zero(u32 most, const std::function<void()>& declare) {
    add_repeat({most, detail::type_id<Reduction>}, declare);
  }

  /// The run ends, as a success, after the first tick that leaves this table or presence table empty, or this
  /// reduction at 0.
  template <class Subject>
  void stop_at_zero() {
    if constexpr (requires { Subject::how; }) {
      set_stop(detail::type_id<Subject>);
    } else {
      using Left = Count<"stop.left">;
      system<[](With<Subject>, Into<Left> left) { left.add(1); }>("stop").key(std::numeric_limits<int>::max());
      set_stop(detail::type_id<Left>);
    }
  }

  /// Adds a pipeline that runs `rate` times a simulated second, after those declared before it.
  void pipeline(std::string name, double rate);

  /// Records a reduction in the series.
  template <class... Reductions>
  void measure() {
    (spec_.measures.push_back(detail::type_id<Reductions>), ...);
  }

  /// Ticks in a simulated second. The default is 1.
  void rate(double ticks_per_second) { spec_.rate = ticks_per_second; }
  /// The length of a run that does not give `--ticks`. The default is 100.
  void default_ticks(u64 ticks) { spec_.default_ticks = ticks; }
  /// A label for the rules. Runs and workers with another version, as with other code, are refused.
  void version(u32 version) { spec_.version = version; }

  /// Hands over the definition. Throws if the user set a parameter or loaded a table that it lacks.
  detail::ModelSpec finish() &&;

 private:
  void resolve(const detail::Field& parameter, void* value, std::string_view help, Range range);
  void add_rules(detail::RulesSpec rules);
  void add_space(detail::Shape position, const Space& space, detail::TypeId covered);
  void add_repeat(detail::RepeatSpec repeat, const std::function<void()>& declare);
  void set_stop(detail::TypeId reduction);
  System add_system(detail::SystemSpec system);
  [[nodiscard]] bool is_loaded(std::string_view table) const;

  detail::Settings settings_;
  detail::ModelSpec spec_;
  u32 group_ = 0;
};

/// A model by name, as the command line offers it.
struct Definition {
  std::string name;
  std::string summary;
  std::function<void(Model&)> define;
  std::string source{};  ///< A digest of the code of the model's own files, if the build made one.
};

namespace detail {
bool register_model(const char* name, const char* summary, void (*define)(Model&)) noexcept;
}

}  // namespace lockstep

#define LOCKSTEP_JOIN_EXPANDED(a, b) a##b
#define LOCKSTEP_JOIN(a, b) LOCKSTEP_JOIN_EXPANDED(a, b)

/// Defines a model and adds it to the executable. The body that follows sees a `lockstep::Model& model`.
#define LOCKSTEP_MODEL(name, summary)                                                               \
  static void LOCKSTEP_JOIN(lockstep_define_, __LINE__)(::lockstep::Model & model);                 \
  [[maybe_unused]] static const bool LOCKSTEP_JOIN(lockstep_registered_, __LINE__) =                \
      ::lockstep::detail::register_model(name, summary, LOCKSTEP_JOIN(lockstep_define_, __LINE__)); \
  static void LOCKSTEP_JOIN(lockstep_define_, __LINE__)(::lockstep::Model & model)
