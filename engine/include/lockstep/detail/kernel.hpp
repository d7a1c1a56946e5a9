// Turns a system's function into a loop over columns, and its signature into declared access.
#pragma once

#include "lockstep/detail/adapters.hpp"

namespace lockstep::detail {

struct NeverThrown {};

LOCKSTEP_BEGIN_INLINED
/// For each row, loads the arguments into registers, calls the function, and stores what it may have changed. With all
/// of that inlined, the compiler sees one plain loop over columns, and vectorises it.
template <auto Function, LoopKind How, class... Adapters>
struct RowLoop {
  static constexpr auto slots = first_slots<Adapters::columns...>(fixed_slots);
  static constexpr bool writes_presences = (Adapters::writes_presences || ...);
  static constexpr bool reads_presences = (Adapters::reads_presences || ...);
  static constexpr bool defers = is_vector_loop(How, (Adapters::vectorises && ...));
  /// A prescan of a lattice goes strip by strip, and defers the cells at its edges.
  static constexpr bool slides = is_prescan(How) && (Adapters::slides || ...);
  static constexpr bool is_masked = How == LoopKind::masked || (is_prescan(How) && (Adapters::names_presence || ...));
  using Columns = std::array<std::byte*, slots.back()>;

  /// Passes each column as its own argument, which tells the compiler that they do not overlap.
  static bool enter(const Call& call) {
    return with_indices<slots.back()>([&]<std::size_t... C>() {
      if constexpr (is_prescan(How)) {
        return dispatch_vector<RowLoop>(call.simd, call, call.columns[C]...);
      } else if constexpr (defers) {
        return dispatch<RowLoop>(call.simd, call, call.columns[C]...);
      } else {
        return Target<Simd::none>::call<RowLoop>(call, call.columns[C]...);
      }
    });
  }

  template <Simd S>
  static bool run(const Call& call, auto*... pointers) {
    if constexpr (S != Simd::none) {
      if (call.report != nullptr) {
        *call.report = lockstep_loop_report();
        return false;
      }
    }
    return with_indices<sizeof...(Adapters)>(
        [&]<std::size_t... I>() { return loop<S, I...>(call, {pointers...}, Adapters(call.bindings[I], call)...); });
  }

  template <Simd S, std::size_t... I>
  static bool loop(const Call& call, const Columns& columns, Adapters... adapters) {
    constexpr bool is_vector = S != Simd::none;
    const std::size_t count = call.count;
    const u32* const rows = call.rows;
    bool any_deferred = false;
    std::size_t strip_start = 0;
    const auto visit = [&](std::size_t ordinal, bool only_defers = false) {
      const std::size_t index = How == LoopKind::listed ? rows[ordinal] : ordinal;
      // Changes are kept as toggles, so a system that only kills never reads the presences.
      const u32 presences = reads_presences ? load_row<u32, presences_slot>(columns, index) : 0;
      const u32 toggles = writes_presences ? load_row<u32, toggles_slot>(columns, index) : 0;
      const bool is_selected = !is_masked || load_row<u8, mask_slot>(columns, index) != 0;
      bool deferred =
          is_selected && (only_defers || (How == LoopKind::unmailed && (0 + ... + int{adapters.has_mail(index)}) != 0));
      const DoubtWatch<is_vector> watch;
      Row row{{.next_presences = presences ^ toggles},
              index,
              ordinal,
              index - strip_start,
              load_row<Id, ids_slot>(columns, index),
              presences,
              defers ? &deferred : nullptr,
              How == LoopKind::unmailed};
      [&](auto... arguments) {
        // A row that is masked out is stored as it was loaded, since plain stores are faster than masked ones.
        if (!only_defers && is_selected && !deferred) invoke<is_vector>(row, arguments...);
        deferred |= watch.is_raised();
        if (deferred) {
          (adapters.template undo<slots[I]>(arguments, row, columns), ...);
          row.next_presences = presences ^ toggles;
        }
        (adapters.template store<slots[I]>(arguments, row, columns), ...);
      }(adapters.template load<slots[I]>(row, columns)...);
      if constexpr (writes_presences) store_row<toggles_slot>(row.next_presences ^ presences, columns, index);
      // Most functions never defer a row, and once the compiler knows that, they store no flags.
      if (!is_surely_false(deferred)) store_row<deferred_slot>(u8{deferred}, columns, index);
      if constexpr (!is_prescan(How)) any_deferred |= deferred;
      if constexpr (S == Simd::none) {
        if (row.undone != 0 && call.undone_join != nullptr && call.undone_join->undone == 0)
          *call.undone_join = {row.id, row.undone, row.next_presences};
      }
    };
    if constexpr (S == Simd::none) {
      LOCKSTEP_SCALAR_LOOP
      for (std::size_t ordinal = 0; ordinal < count; ++ordinal) visit(ordinal);
    } else {
      const auto visit_all = [&](std::size_t first, std::size_t end) {
        begin_vector_loop();
        LOCKSTEP_ROW_LOOP(slides ? 1 : 4)
        LOCKSTEP_REPORTED
        for (std::size_t ordinal = first; ordinal < end; ++ordinal) {
          // Caught further in, this path would join the other before the stores, and unchanged fields would be stored.
          try {
            visit(ordinal);
          } catch (const ThrewInDoubt&) {
            visit(ordinal, true);
          }
        }
      };
      if constexpr (slides) {
        visit_strips(call, strip_start, visit_all, visit, adapters...);
      } else {
        visit_all(0, count);
      }
    }
    (adapters.finish(count), ...);
    return any_deferred || is_prescan(How);
  }

  static void visit_strips(const Call& call, std::size_t& start, const auto& visit_all, const auto& visit,
                           Adapters&... adapters) {
    const std::size_t cells = call.strip_cells, count = call.count;
    for (std::size_t strip = 0; start < count; ++strip, start += cells) {
      const std::size_t end = start + cells;
      const bool is_edge = (strip == 0 && call.starts_at_edge) || (end == count && call.ends_at_edge);
      (adapters.enter_strip(strip), ...);
      visit_all(start + 1, is_edge ? 0 : end - 1);
      LOCKSTEP_SCALAR_LOOP
      for (std::size_t ordinal = start; ordinal < end; ordinal += is_edge ? 1 : cells - 1) visit(ordinal, true);
    }
  }

  template <bool IsVector>
  static void invoke(Row& row, auto&... arguments) {
    try {
      LOCKSTEP_INLINE_CALL Function(arguments...);
      if (row.broken != 0 && !defer(row.deferred)) throw_broken(row.broken);
    } catch (const std::conditional_t<!defers && (Adapters::fetches || ...), Unfetched, NeverThrown>&) {
      return;  // The other rows go on, to find out what they need.
    } catch (...) {
      if (IsVector && (slides || doubt != Doubt::none)) throw ThrewInDoubt{};
      rethrow_for_row(row.ordinal, row.broken);
    }
  }
};
LOCKSTEP_END_INLINED

/// Whether only its sending and spawning keep a function from vector code.
template <class... Adapters>
inline constexpr bool can_prescan = (Adapters::prescans && ...) && !(Adapters::vectorises && ...);

template <auto Function, class... Adapters>
bool run_function(const Call& call) {
  if (call.kind == LoopKind::listed) return RowLoop<Function, LoopKind::listed, Adapters...>::enter(call);
  if constexpr ((Adapters::vectorises && ...) && (Adapters::selects || ...)) {
    if (call.kind == LoopKind::masked) return RowLoop<Function, LoopKind::masked, Adapters...>::enter(call);
  }
  if constexpr (can_prescan<Adapters...>) {
    if (call.kind == LoopKind::prescan) return RowLoop<Function, LoopKind::prescan, Adapters...>::enter(call);
  }
  if constexpr (can_prescan<Adapters...> && (Adapters::reads_mail || ...)) {
    if (call.kind == LoopKind::unmailed) return RowLoop<Function, LoopKind::unmailed, Adapters...>::enter(call);
  }
  return RowLoop<Function, LoopKind::all, Adapters...>::enter(call);
}

template <class Parameter>
constexpr bool check_parameter() {
  constexpr bool known = AdapterFor<Parameter>::valid && !std::is_rvalue_reference_v<Parameter>;
  constexpr bool is_a_fold = is_fold<std::remove_cvref_t<Parameter>>;
  static_assert(known || !is_a_fold,
                "lockstep: the step of a Fold is void step(Total&, Offset<coordinate>, ...), where Total is a struct "
                "of numbers. After those two it can take only the neighbour's components and presence, Own<C> and "
                "Param<T>, all by value or const reference. For a neighbour's id, use Near");
  static_assert(known || is_a_fold,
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
            can_prescan<AdapterFor<Parameters>...>,
            (AdapterFor<Parameters>::names_presence || ...)};
  } else {
    return {};
  }
}

template <class Part>
PartSpec describe_part(const Part* /*tag*/) {
  return {PartSpec::Kind::component, {shape_of<Part, true>()}};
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
                "lockstep: a component is a plain struct of up to 32 numbers, bools, enums, std::arrays or such "
                "structs. It cannot hold a pointer, string, container, built-in array, char or Ref; to name an entity, "
                "store its Id");
  return PartTraits<Part>::valid;
}

template <Name Title, class... Parts>
TableSpec describe_table(Table<Title, Parts...> table) {
  if constexpr ((check_part<Parts>() && ...)) {
    TableSpec spec{shape_of<decltype(table)>(), {describe_part(static_cast<const Parts*>(nullptr))...}};
    for (std::size_t part = 0; part < spec.parts.size(); ++part) spec.parts[part].place = places_of<Parts...>()[part];
    return spec;
  } else {
    return {};
  }
}

template <Name Title, class Nodes>
TableSpec describe_table(Network<Title, Nodes> network) {
  return {.shape = shape_of<decltype(network)>(),
          .parts = {},
          .kind = TableKind::network,
          .ends = {type_id<Nodes>, type_id<Nodes>}};
}

/// A table of another kind, which is laid out as its `Plain` one.
template <class Special>
TableSpec describe_as(TableKind kind) {
  TableSpec spec = describe_table(typename Special::Plain{});
  spec.shape = shape_of<Special>();
  spec.kind = kind;
  return spec;
}

template <class Special>
  requires requires { Special::lockstep_describe(); }
TableSpec describe_table(Special /*table*/) {
  return Special::lockstep_describe();
}

}  // namespace lockstep::detail
