// What the handles that read a view, or write terms, have in common.
#pragma once

#include "lockstep/detail/adapters.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail {

/// The row that a handle works for.
struct Caller {
  RowState* row;
  bool* deferred;

  /// `complain` throws. A loop that can defer the row does that instead, and goes on with a harmless value.
  void insist(bool holds, auto complain) const {
    if (deferred != nullptr) {
      *deferred |= !holds;
    } else if (!holds) {
      complain();
    }
  }
};

/// One call's copy of what it reads, which the compiler can keep in registers. The engine uses a loop that can defer
/// rows only for a view that is whole.
template <std::size_t Columns, std::size_t Bits>
struct ViewAdapter : Defaults {
  static constexpr bool fetches = true;
  ViewAdapter(const Binding& binding, const Call& call)
      : Defaults(binding, call), state(static_cast<ViewBinding*>(binding.state)), view(*state) {
    std::copy_n(view.columns, their_columns.size(), their_columns.begin());
    std::copy_n(view.bits, bits.size(), bits.begin());
  }

  /// May give `unfetched`.
  [[nodiscard]] i32 look_for(u64 key, const Caller& caller) const {
    const i32 row = view.keys.row_of(key);
    return caller.deferred != nullptr || row != view.keys.blank || view.is_whole ? row : find_row(*state, key);
  }

  [[nodiscard]] i32 find(u64 key, const Caller& caller) const {
    const i32 row = look_for(key, caller);
    if (caller.deferred == nullptr && row == unfetched) throw Unfetched{};
    return row;
  }

  template <class T, std::size_t First>
  [[nodiscard]] T get(i32 row) const {
    return load_row<T, First>(their_columns, static_cast<std::size_t>(row));
  }

  ViewBinding* state;
  ViewBinding view;
  std::array<const std::byte*, 1 + Columns> their_columns{};
  std::array<u32, Bits> bits{};
};

template <class Value>
struct Term {
  u64 key;
  Value value;
};

/// In a prescan each row may leave one term in temporary columns. A second defers it.
template <class Value>
struct TermAdapter : Defaults {
  struct Slot {
    bool is_full;
    Term<Value> term;
  };
  static constexpr bool vectorises = false;
  static constexpr std::size_t columns = field_count<Slot>();

  TermAdapter(const Binding& binding, const Call& call)
      : Defaults(binding, call), terms(*static_cast<const TermBinding*>(binding.state)), next_id(*call.next_id) {}
  static std::vector<Field> term_fields() { return shape_of<Term<Value>>().fields; }

  void put(u64 key, const Value& value, const Caller& caller) {
    if (caller.deferred == nullptr) return store_row(Term<Value>{key, value}, *terms.rows, terms.rows->extend(1));
    *caller.deferred |= slot.is_full;
    slot = {true, {key, value}};
  }

  template <class Handle>
  Handle make(Row& row) {
    slot = {};
    return Access::make<Handle>(this, Caller{&row, row.deferred});
  }
  template <std::size_t First>
  void store(const auto& /*argument*/, const Row& row, const auto& into) {
    if (row.deferred != nullptr) store_row<First>(slot, into, row.index);
  }
  template <std::size_t First>
  void undo(const auto& /*argument*/, const Row& /*row*/, const auto& /*from*/) {
    slot.is_full = false;
  }

  TermBinding terms;
  Id next_id;
  Slot slot{};
};

template <class Key>
constexpr bool is_key() {
  bool is_whole = true;
  for_each_field(specimen<Key>, [&]<class F>(const F&, auto) { is_whole &= !std::is_floating_point_v<F>; });
  return is_whole && field_count<Key>() >= 1 && field_count<Key>() <= most_key_fields;
}

template <class Key>
u64 group_of(const Key& key, const GroupShape& shape, const Caller& caller) {
  static_assert(is_key<Key>(), "lockstep: a key is a struct of one to four integers, enums or bools");
  u64 group = 0;
  for_each_field(key, [&](auto field, auto place) {
    const auto value = static_cast<u64>(field);
    const bool is_inside = value < shape.counts[place];
    caller.insist(is_inside, [&] { throw_bad_group(shape.owner, place, static_cast<i64>(value)); });
    group = group * shape.counts[place] + (is_inside ? value : 0);
  });
  return group;
}

/// A position among the cells of a field.
template <class Cell, class Position>
struct FieldPlace {
  static constexpr std::size_t dimensions = field_count<Cell>();
  static_assert(field_count<Position>() == dimensions, "lockstep: this position and its field differ in dimensions");
  using Real = std::conditional_t<std::is_same_v<Member<Position, 0>, float>, float, double>;

  FieldPlace(const Position& position, const FieldMap& map, const Caller& caller)
      : axes(std::is_same_v<Position, Cell> ? map.own : map.covered), may_branch(caller.deferred == nullptr) {
    for_each_field(position, [&](auto coordinate, auto axis) {
      place[axis] = axes[axis].template locate<Real>(coordinate);
      caller.row->require(coordinate - coordinate == 0, Precondition::finite_position);
    });
  }

  [[nodiscard]] u64 key() const {
    return with_indices<dimensions>([&]<std::size_t... A>() { return (key_of(A, place[A]) + ...); });
  }
  [[nodiscard]] u64 key_of(std::size_t axis, Real along) const { return axes[axis].key_of(along, may_branch); }

  const std::array<FieldAxis, 3>& axes;
  bool may_branch;
  std::array<Real, dimensions> place{};
};

}  // namespace lockstep::detail
LOCKSTEP_END_INLINED
