// Networks whose edges have data and direction, and come and go.
#pragma once

#include "lockstep/read_add.hpp"  // IWYU pragma: export

namespace lockstep {

/// Each edge runs from an entity of one table, its source, to one of another or the same, its target.
template <class Sources, class Targets = Sources>
struct Directed {
  using Source = Sources;
  using Target = Targets;
  static constexpr bool is_directed = true;
};

/// Each edge joins two different entities of a table. Its source is the one with the lower id.
template <class Nodes>
struct Undirected {
  using Source = Nodes;
  using Target = Nodes;
  static constexpr bool is_directed = false;
};

/// The edge that a system is running for. `const Edge<E>&` gives its ends; `Edge<E>` can also remove it.
template <class Edges>
class Edge {
 public:
  [[nodiscard]] Id source() const { return source_; }
  [[nodiscard]] Id target() const { return target_; }
  /// The edge goes at the next commit.
  [[gnu::always_inline]] void remove() {
    if (next_ == nullptr) detail::throw_misuse("it called remove() on a copy of a const Edge; take it without const");
    *next_ |= detail::death_bit;
  }

 private:
  friend detail::Access;
  Edge(Id source, Id target, u32* next) : source_(source), target_(target), next_(next) {}
  Id source_, target_;
  u32* next_;
};

namespace detail {

template <class Edges, bool Writes>
struct Adapter<Edge<Edges>, Writes> : Defaults {
  using Defaults::Defaults;
  static constexpr std::size_t columns = 2;
  static constexpr bool writes_presences = Writes;
  static Argument describe() { return {Use::edge, shape_of<Edges>(), Writes}; }

  template <std::size_t First>
  [[gnu::always_inline]] auto load(Row& row, const auto& from) {
    return Access::make<Edge<Edges>>(load_row<Id, First>(from, row.index), load_row<Id, First + 1>(from, row.index),
                                     Writes ? &row.next_presences : nullptr);
  }
};

/// The entity at the far end of an edge, and the fields of the edge's components.
template <class... Parts>
struct Contact : Parts..., Ref {
  [[gnu::always_inline]] static Contact load(Ref other, const Rows& rows, std::size_t row) {
    return with_indices<sizeof...(Parts)>([&]<std::size_t... I>() {
      return Contact{load_row<Parts, places_of<Parts...>()[I].column + 1>(rows, row)..., other};
    });
  }
};

/// Lets a function take one type of parameter twice.
template <class Handle>
struct Again : Handle {};

template <class Handle, bool Writes>
struct Adapter<Again<Handle>, Writes> : Adapter<Handle, Writes> {
  using Adapter<Handle, Writes>::Adapter;
  template <std::size_t First>
  [[gnu::always_inline]] Again<Handle> load(Row& row, const auto& from) {
    return {Adapter<Handle, Writes>::template load<First>(row, from)};
  }
};

template <class Edges, class Ends>
struct Upkeep {
  using Sources = Read<typename Ends::Source>;
  using Targets = Again<Read<typename Ends::Target>>;

  static void check(const Edge<Edges>& edge, Sources sources, Targets targets) {
    static_cast<void>(sources[edge.source()]);
    static_cast<void>(targets[edge.target()]);
  }
  static void prune(Edge<Edges> edge, Sources sources, Targets targets) {
    const bool has_source = sources.has(edge.source()), has_target = targets.has(edge.target());
    if (!has_source || !has_target) edge.remove();
  }
};

}  // namespace detail

/// A table of edges, each with these components. `Ends` is a Directed or an Undirected.
///
/// Two entities have at most one edge each way. Of repeats, the one whose data is least, field by field, is kept. An
/// edge goes in the commit in which either of its ends dies.
template <Name Title, class Ends, detail::Storable... Parts>
struct Edges {
  static constexpr const char* lockstep_name = Title.text;
  using Plain = Table<Title, Parts...>;
  using Contact = detail::Contact<Parts...>;

  static detail::TableSpec lockstep_describe() {
    using namespace detail;
    using Rules = Upkeep<Edges, Ends>;
    TableSpec spec = describe_as<Edges>(TableKind::edges);
    spec.ends = {type_id<typename Ends::Source>, type_id<typename Ends::Target>};
    spec.is_directed = Ends::is_directed;
    const std::string name = std::string(lockstep_name) + ".ends";
    spec.upkeep = {{name, {describe_function<Rules::check>(Rules::check)}},
                   {name, {describe_function<Rules::prune>(Rules::prune)}}};
    return spec;
  }
};

/// `Contacts<Incoming<E>>` has the sources of the edges that come to an entity.
template <class Edges>
struct Incoming {
  using Reversed = Edges;
  using Contact = typename Edges::Contact;
};

/// Adds an edge, at the next commit.
template <Name Title, class Ends, class... Parts>
class Link<Edges<Title, Ends, Parts...>> {
 public:
  /// Takes any of the edge's components, in any order; the others get their default values.
  template <class... Given>
  [[gnu::always_inline]] void operator()(Id source, Id target, const Given&... given) {
    static_assert((detail::is_among<Given, Parts...> && ...),
                  "lockstep: link was given what is not a part of its edges");
    static_assert((detail::appears_once<Given, Given...> && ...), "lockstep: link was given a part twice");
    if (detail::defer(deferred_)) return;
    if (std::max(source, target) >= next_id_) detail::throw_unknown_id(std::max(source, target));
    if (!Ends::is_directed && source == target) return;
    if (!Ends::is_directed && source > target) std::swap(source, target);
    const u32 row = rows_->extend(1);
    rows_->ids()[row] = source;
    rows_->column<Id>(1)[row] = target;
    detail::with_indices<sizeof...(Parts)>([&]<std::size_t... I>() {
      (detail::store_row<detail::places_of<Parts...>()[I].column + 1>(detail::given_or(Parts{}, given...), *rows_, row),
       ...);
    });
  }

 private:
  friend detail::Access;
  Link(detail::Rows* rows, bool* deferred, Id next_id) : rows_(rows), deferred_(deferred), next_id_(next_id) {}
  detail::Rows* rows_;
  bool* deferred_;
  Id next_id_;
};

}  // namespace lockstep
