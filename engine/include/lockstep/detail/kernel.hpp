// Turns a system's function into a loop over columns, and its signature into declared access.
#pragma once

#include "lockstep/detail/adapters.hpp"

namespace lockstep::detail {

LOCKSTEP_BEGIN_INLINED
template <auto Function, Walk How, class... Adapters>
struct RowLoop {
  static constexpr auto slots = first_slots<Adapters::columns...>(fixed_slots);
  static constexpr bool writes_marks = (Adapters::writes_marks || ...);
  static constexpr bool reads_marks = (Adapters::reads_marks || ...);
  using Columns = std::array<std::byte*, slots.back()>;

  /// Passes each column as its own argument, which tells the compiler that they do not overlap.
  static void enter(const Call& call) {
    with_indices<slots.back()>([&]<std::size_t... C>() {
      if constexpr (How == Walk::probing || (How != Walk::listed && (Adapters::vectorises && ...))) {
        dispatch<RowLoop>(call.simd, call, call.columns[call.slots[C]]...);
      } else {
        Target<Simd::none>::call<RowLoop>(call, call.columns[call.slots[C]]...);
      }
    });
  }

  template <Simd S>
  static void run(const Call& call, auto*... pointers) {
    const std::size_t count = call.count;
    auto visit = visitor(call, {pointers...});
    if constexpr (S == Simd::none) {
      LOCKSTEP_SCALAR_LOOP
      for (std::size_t turn = 0; turn < count; ++turn) visit(turn);
    } else {
      for (std::size_t turn = 0; turn < count; ++turn) visit(turn);
    }
  }

  /// What runs the function on the row of one turn.
  static auto visitor(const Call& call, const Columns& columns) {
    return with_indices<sizeof...(Adapters)>(
        [&]<std::size_t... I>() { return bind<I...>(call, columns, Adapters(call.bindings[I], call)...); });
  }

  template <std::size_t... I>
  static auto bind(const Call& call, const Columns& columns, Adapters... adapters) {
    return [&call, columns, rows = call.rows, adapters...](std::size_t turn) mutable {
      const std::size_t index = How == Walk::listed ? rows[turn] : turn;
      // Changes are kept as toggles, so a system that only kills never reads the marks.
      const u32 marks = reads_marks ? load_row<u32, marks_slot>(columns, index) : 0;
      const u32 toggles = writes_marks ? load_row<u32, toggles_slot>(columns, index) : 0;
      bool acts = false;
      [[maybe_unused]] Row row{index,           turn, load_row<Id, ids_slot>(columns, index), marks,
                               marks ^ toggles, 0,    How == Walk::probing ? &acts : nullptr};
      [&](auto&&... arguments) {
        // A row that is masked out is stored as it was loaded, since plain stores are faster than masked ones.
        try {
          if (How != Walk::masked || load_row<u8, flags_slot>(columns, index) != 0) {
            LOCKSTEP_INLINE_CALL Function(unwrap(arguments)...);
          }
        } catch (const std::exception& error) {
          blame(error, call.site, row.id);
        }
        if constexpr (How == Walk::probing) store_row<flags_slot>(static_cast<u8>(acts), columns, index);
        if (acts) {  // It runs again in earnest, so it too is stored as it was loaded.
          (adapters.template undo<slots[I]>(unwrap(arguments), row, columns), ...);
          row.next_marks = marks ^ toggles;
        }
        (adapters.template store<slots[I]>(unwrap(arguments), row, columns), ...);
        if constexpr (writes_marks) store_row<toggles_slot>(row.next_marks ^ marks, columns, index);
      }(adapters.template load<slots[I]>(row, columns)...);
    };
  }
};
LOCKSTEP_END_INLINED

/// Whether only its sending and spawning keep a function from vector code.
template <class... Adapters>
inline constexpr bool can_probe = (Adapters::probes && ...) && !(Adapters::vectorises && ...);

template <auto Function, class... Adapters>
void run_function(const Call& call) {
  if (call.walk == Walk::listed) return RowLoop<Function, Walk::listed, Adapters...>::enter(call);
  if constexpr ((Adapters::vectorises && ...) && (Adapters::selects || ...)) {
    if (call.walk == Walk::masked) return RowLoop<Function, Walk::masked, Adapters...>::enter(call);
  }
  if constexpr (can_probe<Adapters...>) {
    if (call.walk == Walk::probing) return RowLoop<Function, Walk::probing, Adapters...>::enter(call);
  }
  RowLoop<Function, Walk::all, Adapters...>::enter(call);
}

template <class T, class... All>
inline constexpr bool appears_once = (int{std::is_same_v<T, All>} + ...) == 1;

template <class Parameter>
constexpr bool check_parameter() {
  constexpr bool known = AdapterFor<Parameter>::valid && !std::is_rvalue_reference_v<Parameter>;
  static_assert(known,
                "lockstep: a system cannot take this parameter. Take a component (a struct of numbers, with no "
                "pointers or strings) by reference, or one of lockstep's types such as Param<T>, Random or Clock");
  return known;
}

template <auto Function, class Returned, class... Parameters>
FunctionSpec describe_function(Returned (* /*signature*/)(Parameters...)) {
  static_assert(std::is_void_v<Returned>, "lockstep: a system returns void; it writes through its parameters");
  static_assert((appears_once<std::remove_cvref_t<Parameters>, std::remove_cvref_t<Parameters>...> && ...),
                "lockstep: a system takes each type of parameter once");
  if constexpr ((check_parameter<Parameters>() && ...)) {
    return {{AdapterFor<Parameters>::describe()...},
            &run_function<Function, AdapterFor<Parameters>...>,
            (AdapterFor<Parameters>::vectorises && ...),
            can_probe<AdapterFor<Parameters>...>};
  } else {
    return {};
  }
}

template <class Part>
PartSpec describe_part(const Part* /*tag*/) {
  return {PartSpec::Kind::component, {shape_of<Part>()}};
}
template <class Component>
PartSpec describe_part(const Optional<Component>* /*tag*/) {
  return {PartSpec::Kind::optional, {shape_of<Component>()}};
}
template <Name Title>
PartSpec describe_part(const Presence<Title>* /*tag*/) {
  return {PartSpec::Kind::presence, {shape_of<Presence<Title>>()}};
}
template <class... Presences>
PartSpec describe_part(const OneOf<Presences...>* /*tag*/) {
  return {PartSpec::Kind::presence, {shape_of<Presences>()...}};
}

template <class Part>
constexpr bool check_part() {
  static_assert(PartTraits<Part>::valid,
                "lockstep: a component is a plain struct of up to 16 numbers, bools, enums, std::arrays or such "
                "structs. It cannot hold a pointer, string, container, char or Ref; to name an entity, store its Id");
  return PartTraits<Part>::valid;
}

template <Name Title, class... Parts>
TableSpec describe_table(Table<Title, Parts...> table) {
  if constexpr ((check_part<Parts>() && ...)) {
    return {shape_of<decltype(table)>(), {describe_part(static_cast<const Parts*>(nullptr))...}};
  } else {
    return {};
  }
}

template <Name Title, class Nodes>
TableSpec describe_table(Network<Title, Nodes> network) {
  return {.shape = shape_of<decltype(network)>(), .parts = {}, .nodes = type_id<Nodes>};
}

}  // namespace lockstep::detail
