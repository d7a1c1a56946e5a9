// Tables, and the parameters through which a system sees and changes what an entity is.
#pragma once

#include "lockstep/detail/call.hpp"
#include "lockstep/detail/fields.hpp"

namespace lockstep {

/// A kind of entity. Each part is a component (a plain struct), a Presence, a OneOf or an Optional.
template <Name Title, class... Parts>
struct Table {
  static constexpr const char* lockstep_name = Title.text;
};

/// Undirected contacts between the entities of a table that is not in space.
template <Name Title, class Nodes>
struct Network {
  static constexpr const char* lockstep_name = Title.text;
};

namespace detail {

/// One row's presences: as they are, and as they will be after the next commit.
struct PresenceBits {
  u32 now;
  RowState* row;  ///< Null if the system takes the handle as const.
  u32 bit;
  u32 rivals;

  [[nodiscard]] bool has() const { return (now & bit) != 0; }
  [[gnu::always_inline]] void set(bool member) const {
    if (row == nullptr) throw_misuse("it changed presence through a copy of a handle that it may only read");
    u32& next = row->next_presences;
    row->undone |= member ? next & ~now & rivals & ~bit : 0;
    next = member ? (next & ~rivals) | bit : next & ~bit;
  }
};

}  // namespace detail

/// A named set of entities. `const P&` asks whether an entity is in it; `P&` also changes that, at the next commit.
template <Name Title>
class Presence {
 public:
  static constexpr const char* lockstep_name = Title.text;

  explicit operator bool() const { return state_.has(); }
  void set(bool member) { state_.set(member); }
  void join() { set(true); }
  void leave() { set(false); }

 private:
  friend detail::Access;
  explicit Presence(detail::PresenceBits presences) : state_(presences) {}
  detail::PresenceBits state_;
};

/// Presence tables that exclude each other: joining one leaves the rest. Of several joins before a commit, the last
/// wins.
template <class... Presences>
struct OneOf {};

/// A component that an entity can gain and lose, at the next commit. A system that takes the component itself
/// runs only for those that have it.
template <class Component>
class Optional {
 public:
  explicit operator bool() const { return state_.presences.has(); }
  /// The value, which the entity must have.
  [[gnu::always_inline]] const Component& operator*() const {
    state_.row->require(state_.presences.has(), detail::Precondition::present_component);
    return state_.value;
  }
  [[gnu::always_inline]] const Component* operator->() const { return &**this; }
  [[nodiscard]] Component value_or(const Component& other) const {
    return state_.presences.has() ? state_.value : other;
  }

  void add(const Component& value) {
    state_.presences.set(true);
    *state_.staged = {true, value};
  }
  void remove() { state_.presences.set(false); }

  struct Staged {
    bool assigned;
    Component value;
  };

 private:
  friend detail::Access;
  Optional(detail::RowState* row, detail::PresenceBits presences, Component value, Staged* staged)
      : state_{row, presences, value, staged} {}
  struct {
    detail::RowState* row;
    detail::PresenceBits presences;
    Component value;
    Staged* staged;
  } state_;
};

/// Runs the system only for this table, for entities with this presence or component, or for those with this mail.
template <class Subject>
struct With {};

/// Runs the system only for entities outside this table or presence, or without this component.
template <class Subject>
struct Without {};

/// The entity itself. `const Self&` gives its id; `Self` can also end it.
class Self {
 public:
  [[nodiscard]] Id id() const { return id_; }
  /// The entity goes at the next commit, and takes part in every system until then.
  [[gnu::always_inline]] void die() {
    if (next_ == nullptr) detail::throw_misuse("it called die() on a copy of a const Self; take Self without const");
    *next_ |= detail::death_bit;
  }

 private:
  friend detail::Access;
  Self(Id id, u32* next) : id_(id), next_(next) {}
  Id id_;
  u32* next_;  // Null for a const Self.
};

/// Puts a newborn in a presence table: `spawn(position, In<Sleepy>{energy >= 80})`.
template <class Presence>
struct In {
  bool member = true;
};

namespace detail {

template <class T, class... Among>
inline constexpr bool is_among = (std::is_same_v<T, Among> || ...);

template <class T, class... All>
inline constexpr bool appears_once = (int{std::is_same_v<T, All>} + ...) == 1;

template <class T>
T given_or(T fallback, const auto&... given) {
  (
      [&]<class Given>(const Given& value) {
        if constexpr (std::is_same_v<Given, T>) fallback = value;
      }(given),
      ...);
  return fallback;
}

/// For each kind of part: how much room it takes, and how a newborn gets it. `write` returns the bits that it sets.
template <class Component>
struct PartTraits {
  static constexpr bool valid = Storable<Component>;
  template <class Given>
  static constexpr bool takes = std::is_same_v<Given, Component>;
  static constexpr PartPlace size() { return {field_count<Component>(), 0}; }

  template <PartPlace Place>
  static u32 write(Rows& rows, u32 row, const auto&... given) {
    store_row<Place.column>(given_or(Component{}, given...), rows, row);
    return 0;
  }
};

template <class Component>
struct PartTraits<Optional<Component>> : PartTraits<Component> {
  static constexpr PartPlace size() { return {field_count<Component>(), 1}; }

  template <PartPlace Place, class... Given>
  static u32 write(Rows& rows, u32 row, const Given&... given) {
    Component absent{};
    for_each_field(absent, []<class F>(F& field, auto) { field = F{}; });
    store_row<Place.column>(given_or(absent, given...), rows, row);
    return is_among<Component, Given...> ? 1U << Place.bit : 0;
  }
};

template <Name... Titles>
struct PartTraits<OneOf<Presence<Titles>...>> {
  static constexpr bool valid = true;
  template <class Given>
  static constexpr bool takes = is_among<Given, In<Presence<Titles>>...>;
  static constexpr PartPlace size() { return {0, sizeof...(Titles)}; }

  template <PartPlace Place>
  static u32 write(Rows& /*rows*/, u32 /*row*/, const auto&... given) {
    u32 joined = 0;
    u32 bit = 1U << Place.bit % 32;
    ((joined = given_or(In<Presence<Titles>>{false}, given...).member ? bit : joined, bit <<= 1), ...);
    return joined;
  }
};

template <Name Title>
struct PartTraits<Presence<Title>> : PartTraits<OneOf<Presence<Title>>> {};

/// The layout of a table's rows: the id, each part in turn, and last the column of presences.
template <class... Parts>
constexpr auto places_of() {
  std::array<PartPlace, sizeof...(Parts) + 1> places{PartPlace{}, PartTraits<Parts>::size()...};
  for (std::size_t part = 1; part < places.size(); ++part)
    places[part] = {places[part - 1].column + places[part].column, places[part - 1].bit + places[part].bit};
  return places;
}

}  // namespace detail

/// Gives birth. The newborn gets its id and joins its table at the next commit.
template <class Table>
class Spawn;

template <Name Title, class... Parts>
class Spawn<Table<Title, Parts...>> {
 public:
  /// Takes any of the table's components, in any order; the others get their default values.
  template <class... Given>
  [[gnu::always_inline]] void operator()(const Given&... given) {
    static_assert((accepts<Given> && ...), "lockstep: spawn was given something that is not a part of its table");
    static_assert((detail::appears_once<Given, Given...> && ...), "lockstep: spawn was given a part twice");
    if (detail::defer(deferred_)) return;
    constexpr auto places = detail::places_of<Parts...>();
    const u32 row = rows_->extend(1);
    rows_->ids()[row] = parent_;  // Until it has its own, so that an error can name someone.
    const u32 presences = detail::with_indices<sizeof...(Parts)>([&]<std::size_t... I>() {
      return (detail::PartTraits<Parts>::template write<detail::places_of<Parts...>()[I]>(*rows_, row, given...) | ... |
              0U);
    });
    if (places.back().bit != 0) rows_->column<u32>(places.back().column)[row] = presences;
  }

 private:
  friend detail::Access;
  template <class Given>
  static constexpr bool accepts = (detail::PartTraits<Parts>::template takes<Given> || ...);

  Spawn(detail::Rows* rows, bool* deferred, Id parent) : rows_(rows), deferred_(deferred), parent_(parent) {}
  detail::Rows* rows_;
  bool* deferred_;
  Id parent_;
};

/// Joins two entities in a network, at the next commit. Repeats merge, and nobody is their own contact.
template <class Network>
class Link {
 public:
  void operator()(Id one, Id other) {
    if (detail::defer(deferred_)) return;
    if (std::max(one, other) >= next_id_) detail::throw_unknown_id(std::max(one, other));
    if (one == other) return;
    const u32 row = rows_->extend(2);
    rows_->ids()[row] = rows_->column<Id>(1)[row + 1] = one;
    rows_->ids()[row + 1] = rows_->column<Id>(1)[row] = other;
  }

 private:
  friend detail::Access;
  Link(detail::Rows* rows, bool* deferred, Id next_id = detail::id_limit)
      : rows_(rows), deferred_(deferred), next_id_(next_id) {}
  detail::Rows* rows_;
  bool* deferred_;
  Id next_id_;
};

}  // namespace lockstep
