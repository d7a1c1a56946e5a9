// One adapter for each kind of parameter that a system can take. It declares the access, makes the argument for
// each row, and stores what the system changed.
#pragma once

#include "lockstep/detail/fold.hpp"
#include "lockstep/detail/view.hpp"
#include "lockstep/mail.hpp"
#include "lockstep/random.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail {

/// The row being visited.
struct Row : RowState {
  std::size_t index;
  std::size_t ordinal;  ///< Its position among the rows of this call.
  std::size_t cell;     ///< Within its strip, in a prescan of a lattice.
  Id id;
  u32 presences;
  bool* deferred;  ///< Null in a loop that cannot defer it.
  bool is_unmailed;
};

struct Defaults {
  static constexpr bool valid = true;
  static constexpr std::size_t columns = 0;
  static constexpr bool vectorises = true, prescans = true, reads_presences = false, writes_presences = false,
                        selects = false, names_presence = false, reads_mail = false, slides = false, fetches = false;

  Defaults(const Binding& /*binding*/, const Call& /*call*/) {}
  template <std::size_t First>
  void store(const auto& /*argument*/, const Row& /*row*/, const auto& /*columns*/) {}
  template <std::size_t First>
  void undo(const auto& /*argument*/, const Row& /*row*/, const auto& /*columns*/) {}
  [[nodiscard]] static bool has_mail(std::size_t /*row*/) { return false; }
  void enter_strip(std::size_t /*strip*/) {}
  void finish(std::size_t /*count*/) const {}
};

/// `Writes` is false for `const T&`, and for a component taken by value.
template <class T, bool Writes>
struct Adapter {
  static constexpr bool valid = false;
};

template <Storable Component, bool Writes>
struct ComponentAdapter : Defaults {
  using Defaults::Defaults;
  static constexpr std::size_t columns = field_count<Component>();
  static constexpr bool selects = true;  // It may be optional in some table.
  static Argument describe() { return {Use::component, shape_of<Component>(), Writes}; }

  template <std::size_t First>
  Component load(Row& row, const auto& from) {
    return load_row<Component, First>(from, row.index);
  }
  template <std::size_t First>
  void store(const Component& value, const Row& row, const auto& into) {
    if constexpr (Writes) store_row<First>(value, into, row.index);
  }
  template <std::size_t First>
  void undo(Component& value, const Row& row, const auto& from) {
    if constexpr (Writes) load_into<First>(value, from, row.index);
  }
};

template <bool Writes>
struct PresenceAdapter : Defaults {
  static constexpr bool reads_presences = true, writes_presences = Writes;
  PresenceAdapter(const Binding& binding, const Call& call) : Defaults(binding, call), presence(binding) {}
  [[nodiscard]] PresenceBits presences(Row& row) const {
    return {row.presences, Writes ? &row : nullptr, presence.bit, presence.rivals};
  }
  Binding presence;
};

template <Name Title, bool Writes>
struct Adapter<Presence<Title>, Writes> : PresenceAdapter<Writes> {
  using PresenceAdapter<Writes>::PresenceAdapter;
  static Argument describe() { return {Use::presence, shape_of<Presence<Title>>(), Writes}; }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return Access::make<Presence<Title>>(this->presences(row));
  }
};

template <Storable Component, bool Writes>
struct Adapter<Optional<Component>, Writes> : PresenceAdapter<Writes> {
  using PresenceAdapter<Writes>::PresenceAdapter;
  using Staged = typename Optional<Component>::Staged;
  static constexpr std::size_t live_columns = field_count<Component>();
  static constexpr std::size_t columns = live_columns + (Writes ? field_count<Staged>() : 0);
  static Argument describe() { return {Use::optional, shape_of<Component>(), Writes}; }

  template <std::size_t First>
  auto load(Row& row, const auto& from) {
    if constexpr (Writes) staged = load_row<Staged, First + live_columns>(from, row.index);
    return Access::make<Optional<Component>>(&row, this->presences(row), load_row<Component, First>(from, row.index),
                                             &staged);
  }
  template <std::size_t First>
  void store(const auto& /*argument*/, const Row& row, const auto& into) {
    if constexpr (Writes) store_row<First + live_columns>(staged, into, row.index);
  }
  template <std::size_t First>
  void undo(const auto& /*argument*/, const Row& row, const auto& from) {
    if constexpr (Writes) staged = load_row<Staged, First + live_columns>(from, row.index);
  }

  Staged staged{};
};

template <bool Writes>
struct Adapter<Self, Writes> : Defaults {
  using Defaults::Defaults;
  static constexpr bool writes_presences = Writes;
  static Argument describe() { return {Use::self, {}, Writes}; }

  template <std::size_t First>
  Self load(Row& row, const auto& /*from*/) {
    return Access::make<Self>(row.id, Writes ? &row.next_presences : nullptr);
  }
};

template <class Subject>
inline constexpr bool is_presence = false;
template <Name Title>
inline constexpr bool is_presence<Presence<Title>> = true;

template <class Filter, class Subject, Use How>
struct FilterAdapter : Defaults {
  using Defaults::Defaults;
  static constexpr bool selects = true, names_presence = is_presence<Subject>;
  static Argument describe() { return {How, shape_of<Subject>()}; }

  template <std::size_t First>
  Filter load(Row& /*row*/, const auto& /*from*/) {
    return {};
  }
};

template <class Subject, bool Writes>
struct Adapter<With<Subject>, Writes> : FilterAdapter<With<Subject>, Subject, Use::with> {
  using FilterAdapter<With<Subject>, Subject, Use::with>::FilterAdapter;
};

template <class Subject, bool Writes>
struct Adapter<Without<Subject>, Writes> : FilterAdapter<Without<Subject>, Subject, Use::without> {
  using FilterAdapter<Without<Subject>, Subject, Use::without>::FilterAdapter;
};

template <bool Writes>
struct Adapter<Clock, Writes> : Defaults {
  Adapter(const Binding& binding, const Call& call) : Defaults(binding, call), clock(call.clock) {}
  static Argument describe() { return {Use::clock}; }

  template <std::size_t First>
  Clock load(Row& /*row*/, const auto& /*from*/) {
    return clock;
  }
  Clock clock;
};

inline u64 stream_of(RandomKey key, Id id) { return mix(id ^ key.inner) + key.outer; }

template <bool Writes>
struct Adapter<Random, Writes> : Defaults {
  Adapter(const Binding& binding, const Call& call) : Defaults(binding, call), key(call.key) {}
  static Argument describe() { return {Use::random}; }

  template <std::size_t First>
  Random load(Row& row, const auto& /*from*/) {
    row.draws = stream_of(key, row.id);
    return Access::make<Random>(&row, key.outer);
  }
  RandomKey key;
};

template <class Rules, bool Writes>
struct Adapter<Param<Rules>, Writes> : Defaults {
  Adapter(const Binding& binding, const Call& call)
      : Defaults(binding, call), rules(*static_cast<const Rules*>(binding.state)) {}
  static Argument describe() { return {Use::rules, bare_shape_of<Rules>()}; }

  template <std::size_t First>
  auto load(Row& /*row*/, const auto& /*from*/) {
    return Access::make<Param<Rules>>(&rules);
  }
  CopyIfSmall<Rules> rules;
};

/// A global for the length of one call. The engine keeps it packed.
template <class T>
struct Unpacked {
  explicit Unpacked(std::byte* packed) { unpack_into(value, packed); }
  T value;
};

/// A large one is used where it lies, unless padding gives it another layout.
template <class T>
  requires(sizeof(T) > most_copied_bytes)
struct Unpacked<T> {
  explicit Unpacked(std::byte* packed)
      : copy(packed_size<T>() == sizeof(T) ? nullptr : new T), value(copy ? *copy : *reinterpret_cast<T*>(packed)) {
    if (copy) unpack_into(value, packed);
  }
  std::unique_ptr<T> copy;
  T& value;
};

template <class T, bool Writes>
  requires Storable<std::remove_const_t<T>>
struct Adapter<Global<T>, Writes> : Defaults {
  static constexpr bool vectorises = std::is_const_v<T>, prescans = vectorises;
  Adapter(const Binding& binding, const Call& call)
      : Defaults(binding, call), packed(static_cast<std::byte*>(binding.state)), global(packed) {}
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  ~Adapter() {
    if constexpr (!std::is_const_v<T>) pack(global.value, packed);
  }
  static Argument describe() { return {Use::global, shape_of<std::remove_const_t<T>>(), !std::is_const_v<T>}; }

  template <std::size_t First>
  auto load(Row& /*row*/, const auto& /*from*/) {
    return Access::make<Global<T>>(&global.value);
  }
  std::byte* packed;
  Unpacked<std::remove_const_t<T>> global;
};

/// For parameters whose work is not the same for every row, and whose binding is a `State`.
template <class State>
struct ScalarAdapter : Defaults {
  static constexpr bool vectorises = false, prescans = false;
  ScalarAdapter(const Binding& binding, const Call& call)
      : Defaults(binding, call), state(static_cast<State*>(binding.state)) {}
  State* state;
};

template <class Reduction>
Argument describe_reduction(Use use) {
  return {.use = use,
          .subject = shape_of<Reduction>(),
          .reduce = Reduction::how,
          .scalar = scalar_of<typename Reduction::Value>()};
}

// Unless it is an integer of a sum, each row leaves its share in columns, which the engine then reduces exactly.
template <class Reduction, bool Writes>
struct Adapter<Into<Reduction>, Writes> : Defaults {
  using Value = typename Reduction::Value;
  static constexpr std::size_t columns = share_columns(Reduction::how, scalar_of<Value>());
  static constexpr Share<Value> nothing{identity<Value>(Reduction::how)};
  Adapter(const Binding& binding, const Call& call) : Defaults(binding, call), accumulator(binding.state) {}
  static Argument describe() { return describe_reduction<Reduction>(Use::into); }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    share = nothing;
    return Access::make<Into<Reduction>>(&share, accumulator, row.deferred);
  }
  template <std::size_t First>
  void store(const auto& /*argument*/, const Row& row, const auto& into) {
    if constexpr (columns == 0) {
      sum.add(static_cast<u64>(share.value));
    } else {
      store_row<First>(share.value, into, row.ordinal);
      store_row<First + 1>(share.extra, into, row.ordinal);
      terms += share.count;
    }
  }
  void finish(std::size_t count) const {
    if constexpr (columns == 0) add_to_sum(accumulator, sum, count);
    if constexpr (Reduction::how == Reduce::mean) add_to_count(accumulator, terms);
  }
  template <std::size_t First>
  void undo(const auto& /*argument*/, const Row& /*row*/, const auto& /*from*/) {
    share = nothing;
  }
  void* accumulator;
  Share<Value> share{};
  IntegerSum sum;
  u64 terms = 0;
};

template <class Reduction, bool Writes>
struct Adapter<Result<Reduction>, Writes> : Defaults {
  using Value = typename Reduction::Value;
  Adapter(const Binding& binding, const Call& call)
      : Defaults(binding, call), value(unpack<Value>(static_cast<const ResultBinding*>(binding.state)->values)) {}
  static Argument describe() { return describe_reduction<Reduction>(Use::result); }

  template <std::size_t First>
  auto load(Row& /*row*/, const auto& /*from*/) {
    return Access::make<Result<Reduction>>(value);
  }
  Value value;
};

template <class Handle, class Message, Use How>
struct OutboxAdapter : ScalarAdapter<Outbox> {
  using ScalarAdapter::ScalarAdapter;
  static constexpr bool prescans = true;
  static Argument describe() { return {How, shape_of<Message>()}; }

  template <std::size_t First>
  Handle load(Row& row, const auto& /*from*/) {
    return Access::make<Handle>(LetterWriter{state, row.index, row.deferred});
  }
};

template <Mailable Message, bool Writes>
struct Adapter<Send<Message>, Writes> : OutboxAdapter<Send<Message>, Message, Use::send> {
  using OutboxAdapter<Send<Message>, Message, Use::send>::OutboxAdapter;
};

template <Mailable Message, bool Writes>
struct Adapter<Post<Message>, Writes> : OutboxAdapter<Post<Message>, Message, Use::post> {
  static constexpr std::size_t columns = post_columns(Body<Message>::bytes);
  Adapter(const Binding& binding, const Call& call)
      : OutboxAdapter<Post<Message>, Message, Use::post>(binding, call), next_id(*call.next_id) {}

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    slot = {};
    return Access::make<Post<Message>>(LetterWriter{this->state, row.index, row.deferred}, &slot, next_id);
  }
  template <std::size_t First>
  void store(const auto& /*argument*/, const Row& row, const auto& into) {
    if constexpr (columns != 0) {
      if (row.deferred != nullptr) store_row<First>(slot, into, row.index);
    }
  }
  template <std::size_t First>
  void undo(const auto& /*argument*/, const Row& /*row*/, const auto& /*from*/) {
    slot.is_full = false;
  }
  Id next_id;
  PostSlot<Message> slot{};
};

template <Mailable Message, bool Writes>
struct Adapter<Remind<Message>, Writes> : OutboxAdapter<Remind<Message>, Message, Use::remind> {
  using OutboxAdapter<Remind<Message>, Message, Use::remind>::OutboxAdapter;
};

template <Storable Event, bool Writes>
struct Adapter<Emit<Event>, Writes> : OutboxAdapter<Emit<Event>, Event, Use::emit> {
  using OutboxAdapter<Emit<Event>, Event, Use::emit>::OutboxAdapter;
};

struct InboxAdapter : ScalarAdapter<const InboxIndex> {
  InboxAdapter(const Binding& binding, const Call& call) : ScalarAdapter(binding, call), mail(*state) {}

  [[nodiscard]] LetterColumns mail_for(const Row& row) const {
    LetterColumns letters = mail.letters;
    letters.order += mail.starts[row.index];
    letters.size = row.is_unmailed ? 0 : mail.counts[row.index];
    return letters;
  }
  [[nodiscard]] bool has_mail(std::size_t row) const { return mail.counts[row] != 0; }
  InboxIndex mail;
};

template <Mailable Message, bool Writes>
struct Adapter<Inbox<Message>, Writes> : InboxAdapter {
  using InboxAdapter::InboxAdapter;
  static constexpr bool prescans = true, reads_mail = true;
  static Argument describe() { return {.use = Use::inbox, .subject = shape_of<Message>()}; }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return Access::make<Inbox<Message>>(mail_for(row));
  }
};

template <Mailable Message, bool Writes>
struct Adapter<Claims<Message>, Writes> : InboxAdapter {
  Adapter(const Binding& binding, const Call& call)
      : InboxAdapter(binding, call), key{call.key.outer, mix(call.key.inner + binding.bit)} {}
  static Argument describe() { return {.use = Use::inbox, .subject = shape_of<Message>(), .selects = true}; }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    const auto claims = mail_for(row);
    RowState stream{.draws = stream_of(key, row.id)};
    return Access::make<Claims<Message>>(claims, Access::make<Random>(&stream, key.outer).below(claims.size));
  }
  RandomKey key;  // Unrelated to the stream of the system's own Random.
};

template <Storable Event, bool Writes>
struct Adapter<Events<Event>, Writes> : ScalarAdapter<const LetterColumns> {
  using ScalarAdapter::ScalarAdapter;
  static Argument describe() { return {.use = Use::events, .subject = shape_of<Event>()}; }

  template <std::size_t First>
  auto load(Row& /*row*/, const auto& /*from*/) {
    return Access::make<Events<Event>>(*state);
  }
};

template <bool Writes>
struct Adapter<Output, Writes> : ScalarAdapter<std::vector<OutputLine>> {
  using ScalarAdapter::ScalarAdapter;
  static Argument describe() { return {Use::output}; }

  template <std::size_t First>
  Output load(Row& row, const auto& /*from*/) {
    return Access::make<Output>(state, row.id);
  }
};

template <class Table, bool Writes>
struct Adapter<Spawn<Table>, Writes> : ScalarAdapter<Rows> {
  using ScalarAdapter::ScalarAdapter;
  static constexpr bool prescans = true;
  static Argument describe() { return {Use::spawn, shape_of<Table>()}; }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return Access::make<Spawn<Table>>(state, row.deferred, row.id);
  }
};

template <class Network, bool Writes>
struct Adapter<Link<Network>, Writes> : ScalarAdapter<Rows> {
  Adapter(const Binding& binding, const Call& call) : ScalarAdapter(binding, call), next_id(*call.next_id) {}
  static constexpr bool prescans = true;
  static Argument describe() { return {Use::link, shape_of<Network>()}; }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return Access::make<Link<Network>>(state, row.deferred, next_id);
  }
  Id next_id;
};

template <class Network, bool Writes>
struct Adapter<Contacts<Network>, Writes> : ScalarAdapter<Adjacency> {
  using ScalarAdapter::ScalarAdapter;
  static Argument describe() {
    if constexpr (requires { typename Network::Reversed; }) {
      return {.use = Use::contacts, .subject = shape_of<typename Network::Reversed>(), .is_reversed = true};
    } else {
      return {Use::contacts, shape_of<Network>()};
    }
  }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    return Access::make<Contacts<Network>>(state, row.id);
  }
};

template <class Part>
constexpr bool may_be_grid_position() {
  if constexpr (Storable<Part> && !requires { Part::lockstep_name; }) {
    return field_count<Part>() == 2 && packed_size<Part>() == 2 * sizeof(i32) && [] {
      bool all_are_i32 = true;
      for_each_field(specimen<Part>, [&]<class F>(const F&, auto) { all_are_i32 &= std::is_same_v<F, i32>; });
      return all_are_i32;
    }();
  } else {
    return false;
  }
}

template <class Table>
inline constexpr bool may_be_lattice = false;
template <Name Title, class... Parts>
inline constexpr bool may_be_lattice<Table<Title, Parts...>> = (may_be_grid_position<Parts>() || ...);
template <class Special>
  requires requires { typename Special::Plain; }
inline constexpr bool may_be_lattice<Special> = may_be_lattice<typename Special::Plain>;

// In a prescan, the neighbours are the eight cells around on a lattice. The compiler then knows all about them but
// where their strips lie, so a loop over them becomes a few loads.
template <class Table, Storable... Seen, bool Writes>
struct Adapter<Near<Table, Seen...>, Writes> : ScalarAdapter<const Hits> {
  static constexpr std::size_t their_columns = (field_count<Seen>() + ... + near_fixed_slots);
  static constexpr bool prescans = may_be_lattice<Table> && their_columns <= 33, slides = true;

  Adapter(const Binding& binding, const Call& call) : ScalarAdapter(binding, call), found(*state) {}
  static Argument describe() {
    return {.use = Use::near, .subject = shape_of<Table>(), .inner = {Argument{Use::component, shape_of<Seen>()}...}};
  }

  void enter_strip(std::size_t strip) {
    const Hit* const lines = found.hits + strip;
    with_indices<3 * their_columns>(
        [&]<std::size_t... I>() { ((square[I] = lines[I / their_columns].columns[I % their_columns]), ...); });
    starts = {lines[0].row, lines[1].row, lines[2].row};
  }

  template <std::size_t First>
  auto load(Row& row, const auto& /*from*/) {
    NeighbourList list{state, (is_optional_in<Table, Seen> || ...), 8, row.cell};
    if (row.deferred != nullptr) {
      list.is_square = true;
      list.columns = square.data();
      list.starts = starts.data();
      list.column_count = their_columns;
      list.is_transposed = found.is_transposed;
    } else {
      list.hits = found.hits + found.starts[row.ordinal];
      list.depths = found.depths == nullptr ? nullptr : found.depths + found.starts[row.ordinal];
      list.size = found.ends[row.ordinal] - found.starts[row.ordinal];
      list.shift = found.shifts == nullptr ? 0 : found.shifts[row.ordinal];
      list.place = found.places == nullptr ? no_place : found.places[row.ordinal];
    }
    return Access::make<Near<Table, Seen...>>(list);
  }

  Hits found;
  std::array<const std::byte*, 3 * their_columns> square{};
  std::array<std::ptrdiff_t, 3> starts{};
};

// The engine folds first, into columns that the system then reads like a component's.
template <class Table, auto Step, bool Writes>
  requires StepTraits<decltype(+Step)>::valid
struct Adapter<Fold<Table, Step>, Writes> : Defaults {
  using Defaults::Defaults;
  using Loop = typename StepTraits<decltype(+Step)>::template Apply<FoldLoop, Table, Step>;
  static constexpr std::size_t columns = field_count<typename Loop::Total>();
  static Argument describe() {
    return {.use = Use::fold,
            .subject = shape_of<Table>(),
            .scalar = scalar_of<typename Loop::T>(),
            .dimensions = Loop::dimensions,
            .inner = Loop::describe(),
            .results = shape_of<typename Loop::Total>().fields,
            .fold = &Loop::call};
  }

  template <std::size_t First>
  Fold<Table, Step> load(Row& row, const auto& from) {
    return {load_row<typename Loop::Total, First>(from, row.index)};
  }
};

template <class T>
inline constexpr bool is_fold = false;
template <class Table, auto Step>
inline constexpr bool is_fold<Fold<Table, Step>> = true;

/// Any plain struct that is not one of the engine's own parameter types.
template <class T>
concept Component = !is_fold<T> && !Adapter<T, false>::valid && !requires { T::lockstep_name; } && Storable<T>;

template <class Parameter, class T = std::remove_cvref_t<Parameter>>
struct ChooseAdapter {
  using Type = Adapter<T, !std::is_const_v<std::remove_reference_t<Parameter>>>;
};

template <class Parameter, Component T>
struct ChooseAdapter<Parameter, T> {
  using Type = ComponentAdapter<T, std::is_same_v<Parameter, T&>>;
};

template <class Parameter>
using AdapterFor = typename ChooseAdapter<Parameter>::Type;

}  // namespace lockstep::detail
LOCKSTEP_END_INLINED
