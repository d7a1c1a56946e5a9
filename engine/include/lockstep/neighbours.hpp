// How a system sees other entities: those within its radius, and its contacts in a network.
#pragma once

#include <optional>

#include "lockstep/detail/sequence.hpp"
#include "lockstep/tables.hpp"

namespace lockstep {

/// Another entity, as it stood before the system began. `Seen` lists the components that may be read.
template <class... Seen>
class Neighbour {
 public:
  [[nodiscard]] Id id() const { return hit_->rows->ids()[hit_->row]; }
  [[nodiscard]] Offset<double> offset() const { return hit_->offset; }
  operator Ref() const { return detail::Access::make<Ref>(id(), detail::place_of(*hits_, *hit_)); }

  template <class Component>
  [[nodiscard]] Component get() const {
    static_assert(detail::is_among<Component, Seen...>, "lockstep: name this component in Near<Table, ...> to read it");
    struct Columns {
      const detail::Rows& rows;
      const u32* indices;
      const std::byte* operator[](std::size_t slot) const { return rows[indices[slot]]; }
    };
    return detail::load_row<Component, first_slot<Component>()>(Columns{*hit_->rows, hits_->columns}, hit_->row);
  }

 private:
  friend detail::Access;
  Neighbour(const detail::Hits* hits, const detail::Hit* hit) : hits_(hits), hit_(hit) {}

  template <class Component>
  static constexpr std::size_t first_slot() {
    std::size_t slot = detail::their_fixed_slots;
    static_cast<void>(((!std::is_same_v<Component, Seen> && (slot += detail::field_count<Seen>(), true)) && ...));
    return slot;
  }

  const detail::Hits* hits_;
  const detail::Hit* hit_;
};

/// The other entities of a table within the system's radius, the bound included, in canonical order.
template <class Table, class... Seen>
class Near : public detail::Sequence<Near<Table, Seen...>> {
 public:
  [[nodiscard]] std::size_t size() const { return found_.size(); }
  Neighbour<Seen...> operator[](std::size_t index) const {
    return detail::Access::make<Neighbour<Seen...>>(hits_, &found_[index]);
  }

  /// The nearest that `accept` agrees to. Of two at the same distance, the one with the lower id.
  [[nodiscard]] std::optional<Neighbour<Seen...>> nearest(auto accept) const {
    const auto rank = [](const auto& other) { return std::pair(other.offset().distance_squared(), other.id()); };
    std::optional<Neighbour<Seen...>> best;
    for (const auto other : *this) {
      if (accept(other) && (!best || rank(other) < rank(*best))) best = other;
    }
    return best;
  }
  [[nodiscard]] std::optional<Neighbour<Seen...>> nearest() const {
    return nearest([](const auto&) { return true; });
  }

 private:
  friend detail::Access;
  Near(const detail::Hits* hits, std::span<const detail::Hit> found) : hits_(hits), found_(found) {}
  const detail::Hits* hits_;
  std::span<const detail::Hit> found_;
};

/// In the step of a Fold, a component of the entity that is looking, where a bare component is the neighbour's.
template <class Component>
struct Own : Component {};

namespace detail {

template <class Step>
struct StepTraits {
  static constexpr bool valid = false;
  struct Total {};
};

template <class Accumulator, class T, class... Parameters, bool NoExcept>
struct StepTraits<void (*)(Accumulator&, Offset<T>, Parameters...) noexcept(NoExcept)> {
  static constexpr bool valid = Storable<Accumulator>;
  using Total = Accumulator;
  using Coordinate = T;
  template <template <auto, class...> class Template, auto Step>
  using Apply = Template<Step, Parameters...>;
};

}  // namespace detail

/// A struct after `void Step(Struct&, Offset<T>, ...)` has run on it for each neighbour, in canonical order.
/// Entities fold side by side in vector lanes, so this is the fast way to meet many neighbours.
template <class Table, auto Step>
struct Fold : detail::StepTraits<decltype(+Step)>::Total {};

/// The entity's contacts in a network, by id.
template <class Network>
class Contacts : public detail::Sequence<Contacts<Network>> {
 public:
  [[nodiscard]] std::size_t size() const { return ids().size(); }
  Ref operator[](std::size_t index) const { return detail::Access::make<Ref>(ids()[index], network_->place); }

 private:
  friend detail::Access;
  Contacts(const detail::Adjacency* network, Id node) : network_(network), node_(node) {}

  // Looked up on first use, since most rules ask only for a few entities' contacts.
  [[nodiscard]] std::span<const Id> ids() const {
    if (!ids_) ids_ = detail::contacts_of(*network_, node_);
    return *ids_;
  }

  const detail::Adjacency* network_;
  Id node_;
  mutable std::optional<std::span<const Id>> ids_;
};

}  // namespace lockstep
