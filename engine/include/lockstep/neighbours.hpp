// How a system sees other entities: those within its radius, and its contacts in a network.
#pragma once

#include <functional>
#include <optional>

#include "lockstep/detail/search.hpp"
#include "lockstep/detail/sequence.hpp"
#include "lockstep/resources.hpp"
#include "lockstep/tables.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep {

/// Another entity, as it stood before the system began. `Seen` lists the components that may be read.
template <class... Seen>
class Neighbour {
 public:
  [[nodiscard]] Id id() const { return detail::load_row<Id, detail::their_ids_slot>(columns_, row_); }
  /// In three dimensions, `offset<3>()`.
  template <std::size_t Dimensions = 2>
  [[nodiscard]] Offset<double, Dimensions> offset() const {
    if (Dimensions == 2 && depth_ != nullptr) detail::throw_misuse("in three dimensions, offset() is offset<3>()");
    return detail::each_axis<double, Dimensions>(
        std::identity(), Offset<double, 3>{offset_.x, offset_.y, depth_ == nullptr ? 0 : *depth_});
  }
  operator Ref() const {
    if (place_ != detail::no_place) return detail::Access::make<Ref>(id(), place_);
    return detail::Access::make<Ref>(
        id(), detail::locate(*search_, columns_[detail::their_x_slot], columns_[detail::their_y_slot],
                             columns_[detail::their_z_slot], row_));
  }

  /// False only if the component is optional in its table, and this neighbour lacks it.
  template <class Component>
  [[nodiscard]] bool has() const {
    static_assert(detail::is_among<Component, Seen...>, "lockstep: name this component in Near<Table, ...> to read it");
    if (!may_lack_) return true;
    const u32 presence = search_->presences[sum_before<Component>({(static_cast<void>(sizeof(Seen)), 1)...})];
    if (presence == 0) return true;
    return (detail::load_row<u32, detail::their_presences_slot>(columns_, row_) & presence) != 0;
  }

  template <class Component>
  [[nodiscard]] Component get() const {
    if (!has<Component>()) detail::throw_misuse("get() was called for a neighbour that lacks the component; see has()");
    constexpr std::size_t first = detail::near_fixed_slots + sum_before<Component>({detail::field_count<Seen>()...});
    return detail::load_row<Component, first>(columns_, row_);
  }

 private:
  friend detail::Access;
  Neighbour(const detail::NeighbourList* list, const detail::Hit& hit, const double* depth)
      : search_(list->search),
        columns_(hit.columns),
        row_(static_cast<std::size_t>(hit.row) + list->shift),
        place_(list->place),
        offset_{hit.offset.x, hit.offset.y},
        depth_(depth),
        may_lack_(list->may_lack) {}

  /// Takes a number for each of `Seen`, and sums those that come before this component's.
  template <class Component>
  static constexpr std::size_t sum_before(std::array<std::size_t, sizeof...(Seen)> numbers) {
    const std::array<bool, sizeof...(Seen)> is_it{std::is_same_v<Component, Seen>...};
    std::size_t sum = 0;
    for (std::size_t index = 0; index < is_it.size() && !is_it[index]; ++index) sum += numbers[index];
    return sum;
  }

  const detail::Hits* search_;
  const std::byte* const* columns_;
  std::size_t row_;
  u64 place_;
  Offset<double> offset_;
  const double* depth_;
  bool may_lack_;
};

/// A std::optional that throws if it is read while empty.
template <class T>
struct Maybe : std::optional<T> {
  using std::optional<T>::optional;
  const T& operator*() const {
    if (!*this) detail::throw_misuse("nearest() found nobody; test its result first");
    return std::optional<T>::operator*();
  }
  const T* operator->() const { return &**this; }
};

/// The other entities of a table within the system's radius, the bound included, in canonical order.
template <class Table, class... Seen>
class Near : public detail::Sequence<Near<Table, Seen...>> {
 public:
  [[nodiscard]] std::size_t size() const { return list_.size; }

  /// The nearest that `accept` agrees to. Of two at the same distance, the one with the lower id.
  [[nodiscard]] Maybe<Neighbour<Seen...>> nearest(auto accept) const {
    const auto rank = [&](std::size_t index) {
      return std::pair(item(index).template offset<3>().distance_squared(), item(index).id());
    };
    std::size_t best = size();
    for (std::size_t index = 0; index < size(); ++index) {
      const auto other = item(index);
      if (accept(other) && (best == size() || rank(index) < rank(best))) best = index;
    }
    if (best == size()) return {};
    return item(best);
  }
  [[nodiscard]] Maybe<Neighbour<Seen...>> nearest() const {
    return nearest([](const auto&) { return true; });
  }

 private:
  friend detail::Access;
  explicit Near(const detail::NeighbourList& list) : list_(list) {}

  friend detail::Sequence<Near>;
  [[nodiscard]] Neighbour<Seen...> item(std::size_t index) const {
    return detail::Access::make<Neighbour<Seen...>>(&list_, list_[index],
                                                    list_.depths == nullptr ? nullptr : list_.depths + index);
  }

  detail::NeighbourList list_;
};

/// In the step of a Fold, a component of the entity that is looking, where a bare component is the neighbour's.
template <class Component>
struct Own : Component {};

namespace detail {

template <class T>
inline constexpr bool is_step_argument = Storable<T>;
template <class Component>
inline constexpr bool is_step_argument<Own<Component>> = Storable<Component>;
template <class Rules>
inline constexpr bool is_step_argument<Param<Rules>> = true;
template <Name Title>
inline constexpr bool is_step_argument<Presence<Title>> = true;

template <class Step>
struct StepTraits {
  static constexpr bool valid = false;
  struct Total {};
};

/// A step that is wrong in any other way still has its total, so that the mistake gives one message.
template <class Accumulator, class... Parameters, bool NoExcept>
  requires std::is_class_v<Accumulator>
struct StepTraits<void (*)(Accumulator&, Parameters...) noexcept(NoExcept)> {
  static constexpr bool valid = false;
  using Total = Accumulator;
};

template <class Accumulator, class T, std::size_t N, class... Parameters, bool NoExcept>
  requires std::is_class_v<Accumulator>
struct StepTraits<void (*)(Accumulator&, Offset<T, N>, Parameters...) noexcept(NoExcept)> {
  static constexpr bool valid = Storable<Accumulator> && (is_step_argument<std::remove_cvref_t<Parameters>> && ...) &&
                                (std::is_convertible_v<std::remove_cvref_t<Parameters>, Parameters> && ...);
  using Total = Accumulator;
  using Coordinate = T;
  static constexpr std::size_t dimensions = N;
  template <template <class, auto, class...> class Template, class Table, auto Step>
  using Apply = Template<Table, Step, Parameters...>;
};

}  // namespace detail

/// A struct after `void Step(Struct&, Offset<T>, ...)` has run on it for each neighbour, in canonical order.
/// Entities fold side by side in vector lanes, so this is the fast way to meet many neighbours. A step that takes an
/// optional component skips the neighbours that lack it.
template <class Table, auto Step>
struct Fold : detail::StepTraits<decltype(+Step)>::Total {};

/// The entity's contacts in a network, by id.
template <class Network>
class Contacts : public detail::Sequence<Contacts<Network>> {
 public:
  [[nodiscard]] std::size_t size() const { return ids().size(); }

 private:
  friend detail::Access;
  Contacts(detail::Adjacency* network, Id node) : network_(network), node_(node) {}

  friend detail::Sequence<Contacts>;
  [[nodiscard]] auto item(std::size_t index) const {
    const Id& id = ids()[index];
    const Ref contact = detail::Access::make<Ref>(id, network_->place);
    if constexpr (requires { typename Network::Contact; }) {
      return Network::Contact::load(contact, *network_->rows, static_cast<std::size_t>(&id - network_->targets));
    } else {
      return contact;
    }
  }

  // Looked up on first use, since most rules ask only for a few entities' contacts.
  [[nodiscard]] std::span<const Id> ids() const {
    if (!ids_) ids_ = detail::contacts_of(*network_, node_);
    return *ids_;
  }

  detail::Adjacency* network_;
  Id node_;
  mutable std::optional<std::span<const Id>> ids_;
};

}  // namespace lockstep
LOCKSTEP_END_INLINED
