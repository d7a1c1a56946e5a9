// How a system reads any entity, cell of a field or row of a lookup table, and how it adds to one.
#pragma once

#include "lockstep/detail/view_adapters.hpp"
#include "lockstep/lockstep.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep {
namespace detail {

template <class Table>
concept IsField = requires { typename Table::Cell; };
template <class Table>
concept IsLookup = requires { typename Table::Key; };
template <class Table>
concept IsById = !IsField<Table> && !IsLookup<Table>;

template <class Presence>
struct Flag {
  bool lockstep_flag;
};

template <class Seen>
using SeenAs = std::conditional_t<is_presence<Seen>, Flag<Seen>, Seen>;

template <class Seen>
constexpr std::size_t seen_columns() {
  if constexpr (is_presence<Seen>) {
    return 0;
  } else {
    return field_count<Seen>();
  }
}

/// What has been read of one row: the fields of its components, and `is<P>()` for each presence table.
template <class... Seen>
struct Values : SeenAs<Seen>... {
  template <class Presence>
  [[nodiscard]] bool is() const {
    return Flag<Presence>::lockstep_flag;
  }
};

template <class Table, class... Seen>
class Reader {
 public:
  using Source = ViewAdapter<(seen_columns<Seen>() + ... + 0), sizeof...(Seen)>;
  Reader(const Source* source, Caller caller) : source_(source), caller_(caller) {}

  static std::vector<Argument> describe() {
    return {Argument{is_presence<Seen> ? Use::presence : Use::component, shape_of<Seen>()}...};
  }

  /// How many rows the table has, in the whole world.
  [[nodiscard]] u64 size() const { return source_->view.size; }

  /// Whether the entity is alive, and has each of the components.
  [[nodiscard]] bool has(Id id) const
    requires IsById<Table>
  {
    return is_there(source_->find(id, caller_));
  }
  Values<Seen...> operator[](Id id) const
    requires IsById<Table>
  {
    return values_at(source_->find(id, caller_), id);
  }

  template <IsLookup Lookup = Table>
  [[nodiscard]] bool has(const typename Lookup::Key& key) const {
    return is_there(source_->find(pack_key(key), caller_));
  }
  template <IsLookup Lookup = Table>
  Values<Seen...> operator[](const typename Lookup::Key& key) const {
    return values_at(source_->find(pack_key(key), caller_), pack_key(key));
  }
  /// The row whose key's last field is the greatest up to this one's, and whose other fields are the same.
  template <IsLookup Lookup = Table>
  [[nodiscard]] Values<Seen...> latest(const typename Lookup::Key& key) const {
    u32 bits = 0;
    for_each_field(key, [&](auto field, auto) { bits = 8 * sizeof field; });
    return values_at(find_latest(*source_->state, pack_key(key), bits), pack_key(key));
  }

  /// The cell that a position lies in.
  template <class Position, IsField Field = Table>
  [[nodiscard]] Values<Seen...> at(const Position& position) const {
    return cell(FieldPlace<typename Field::Cell, Position>(position, source_->view.map, caller_).key());
  }

  /// Linear along each axis, between the middles of the cells around a position.
  template <class Position, IsField Field = Table>
  [[nodiscard]] Values<Seen...> interpolated(const Position& position) const {
    const FieldPlace<typename Field::Cell, Position> place(position, source_->view.map, caller_);
    return blend<field_count<Position>()>(place, 0);
  }

 private:
  static constexpr bool may_lack = (is_optional_in<Table, Seen> || ...);
  static constexpr auto slots = first_slots<seen_columns<Seen>()...>(1);

  static u64 pack_key(const auto& key) {
    u64 packed = 0;
    for_each_field(key, [&](auto field, auto) { packed = append_key(packed, field); });
    return packed;
  }

  [[nodiscard]] bool is_there(i32 row) const {
    if constexpr (!may_lack) return row != source_->view.keys.blank;
    return (source_->template get<u32, 0>(row) & source_->view.required) == source_->view.required;
  }

  template <class Part, std::size_t Place>
  [[nodiscard]] SeenAs<Part> part_at(i32 row) const {
    if constexpr (is_presence<Part>) {
      return {(source_->template get<u32, 0>(row) & source_->bits[Place]) != 0};
    } else {
      return source_->template get<Part, slots[Place]>(row);
    }
  }

  [[nodiscard]] Values<Seen...> values_at(i32 row, u64 key) const {
    if constexpr (may_lack || !IsField<Table>)
      caller_.insist(is_there(row), [&] { throw_missing(*source_->state, key); });
    return with_indices<sizeof...(Seen)>([&]<std::size_t... I>() { return Values<Seen...>{part_at<Seen, I>(row)...}; });
  }

  /// A whole field has each cell in the row of its key.
  [[nodiscard]] Values<Seen...> cell(u64 key) const {
    return values_at(caller_.deferred != nullptr ? static_cast<i32>(key) : source_->find(key, caller_), key);
  }

  /// Blends along the first so many axes, at the cells that `key` has chosen along the others.
  template <std::size_t Axes>
  [[nodiscard]] Values<Seen...> blend(const auto& place, u64 key) const {
    if constexpr (Axes == 0) {
      return cell(key);
    } else {
      const auto between = place.place[Axes - 1] - 0.5F, before = std::floor(between);
      Values<Seen...> values = blend<Axes - 1>(place, key + place.key_of(Axes - 1, before));
      const Values<Seen...> next = blend<Axes - 1>(place, key + place.key_of(Axes - 1, before + 1));
      (mix_in<Seen>(values, next, between - before), ...);
      return values;
    }
  }

  template <class Part>
  static void mix_in(Part& values, const Part& next, auto weight) {
    for_each_field(values, [&]<class F>(F& value, auto place) {
      static_assert(std::is_floating_point_v<F>, "lockstep: only floats and doubles can be interpolated");
      for_each_field(next, [&](auto other, auto other_place) {
        if constexpr (other_place == place) value += (other - value) * static_cast<F>(weight);
      });
    });
  }

  const Source* source_;
  Caller caller_;
};

/// If nothing is named, all that a field or a lookup table holds is read.
template <class Table, class... Seen>
struct ChooseReader {
  using Type = Reader<Table, Seen...>;
};
template <class Table>
  requires(!IsById<Table>)
struct ChooseReader<Table> {
  using Type = typename Table::template WithParts<Reader>;
};

template <class Table, class Component, Reduce How>
class Adder {
 public:
  /// What is added to the dead, or to an entity that lacks the component, is dropped.
  void to(Id id, const Component& value) const
    requires IsById<Table>
  {
    caller_.insist(id < terms_->next_id, [&] { throw_unknown_id(id); });
    terms_->put(id, value, caller_);
  }
  template <class Member>
    requires IsById<Table> && requires { Member::lockstep_member; }
  void to(const Member& member, const Component& value) const {
    if (Access::is_fetched(member)) to(member.id(), value);
  }

  /// To the cell that a position lies in.
  template <class Position, IsField Field = Table>
  void at(const Position& position, const Component& value) const {
    terms_->put(FieldPlace<typename Field::Cell, Position>(position, terms_->terms.map, caller_).key(), value, caller_);
  }

 private:
  friend Access;
  Adder(TermAdapter<Component>* terms, Caller caller) : terms_(terms), caller_(caller) {}
  TermAdapter<Component>* terms_;
  Caller caller_;
};

}  // namespace detail

/// Any row of a table, as it stood before the function began. `Seen` lists the components and presence tables to read.
template <class Table, class... Seen>
struct Read : detail::ChooseReader<Table, Seen...>::Type {};

/// Adds to each field of a component of any row, when the function has ended. Each sum is exact, and then rounded.
template <class Table, class Component>
using Add = detail::Adder<Table, Component, detail::Reduce::sum>;
/// The same, but each field keeps the least of its value and those that it is given.
template <class Table, class Component>
using Lower = detail::Adder<Table, Component, detail::Reduce::min>;
/// Or the greatest.
template <class Table, class Component>
using Raise = detail::Adder<Table, Component, detail::Reduce::max>;

namespace detail {

template <class Table, class... Seen, bool Writes>
struct Adapter<Read<Table, Seen...>, Writes> : Read<Table, Seen...>::Source {
  using Source = typename Read<Table, Seen...>::Source;
  using Source::Source;
  static Argument describe() {
    return {.use = Use::read, .subject = shape_of<Table>(), .inner = Read<Table, Seen...>::describe()};
  }

  template <std::size_t First>
  Read<Table, Seen...> load(Row& row, const auto& /*from*/) {
    return {{this, {&row, row.deferred}}};
  }
};

template <class Table, Storable Component, Reduce How, bool Writes>
struct Adapter<Adder<Table, Component, How>, Writes> : TermAdapter<Component> {
  using TermAdapter<Component>::TermAdapter;
  static Argument describe() {
    return {.use = Use::add,
            .subject = shape_of<Table>(),
            .reduce = How,
            .inner = {{Use::component, shape_of<Component>()}},
            .terms = TermAdapter<Component>::term_fields()};
  }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return this->template make<Adder<Table, Component, How>>(row);
  }
};

}  // namespace detail
}  // namespace lockstep
LOCKSTEP_END_INLINED
