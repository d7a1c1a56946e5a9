// A model with its parameters applied and every name resolved. It is the same in every process, and never changes.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/schema/geometry.hpp"
#include "lockstep/detail/spec.hpp"

namespace lockstep {
struct Definition;
}

namespace lockstep::engine {

using detail::Argument;
using detail::Field;
using detail::id_limit;
using detail::Reduce;
using detail::RowLayout;
using detail::Rows;
using detail::Scalar;
using detail::Settings;
using detail::TableKind;
using detail::TypeId;
using detail::Use;

inline constexpr u32 none = ~0U;

struct ComponentInfo {
  TypeId type = nullptr;
  std::string name;
  u32 first = 0, count = 0;  ///< Its columns.
  u32 bit = 0;               ///< Its bit among the presences, if it is optional.
  u32 staged = none;         ///< If optional: a flag, then the value that the next commit gives it.
  u32 snapshot = none;       ///< A copy for neighbours to read while a system writes the original.
  bool seen = false;         ///< Neighbours read it.
};

/// A presence table or an optional component.
struct PresenceInfo {
  TypeId type = nullptr;
  std::string name;
  u32 bit = 0;
  u32 rivals = 0;  ///< Its own bit, and those that it excludes.
};

/// The rows whose presences, masked with `tested`, equal `wanted`.
struct Selection {
  u32 tested = 0, wanted = 0;
  bool operator==(const Selection&) const = default;
};

struct TableInfo {
  std::string name;
  TypeId type = nullptr;
  u64 salt = 0;
  std::vector<Field> columns;  ///< The id, each field, and last the presences.
  std::vector<ComponentInfo> components;
  std::vector<PresenceInfo> presences;
  std::vector<Selection> selections;  ///< Those that systems use.

  u32 position = none;                 ///< The component that puts it in space.
  const Geometry* geometry = nullptr;  ///< Of that space.
  /// For a network, the tables of its sources and targets. Its rows begin with those two ids, and have none of their
  /// own.
  std::array<u32, 2> ends{none, none};
  bool is_directed = false;
  u32 upkeep = none;  ///< For edges, the function that sees to it that their ends exist.
  u32 domain = 0;     ///< The line of keys that it is sliced along: that of its space, or else its own ids.
  TableKind kind = TableKind::entities;
  bool loaded = false;
  bool changes_presences = false;  ///< Some system kills its entities or changes their presences.
  bool mortal = false;
  bool grows = false;  ///< Some system spawns or links into it after the setup.
  bool presences_seen = false;
  bool is_searched = false, reads_mail = false;
  u64 count = 0;  ///< Generated rows.
  u32 generator = none;

  RowLayout state_layout;  ///< The columns above.
  RowLayout layout;        ///< Those, then what awaits a commit, then snapshots.
  RowLayout ghost_layout;  ///< Only what neighbours read.

  /// Needs the columns and presences.
  void lay_out_state();

  /// The bit that a row needs to have a value in this column, or 0.
  [[nodiscard]] u32 presence_of(u32 column) const;
  [[nodiscard]] const std::byte* cell(const Rows& rows, u32 column, u32 row) const {
    return rows[column] + std::size_t{row} * rows.layout().columns[column].width;
  }
  [[nodiscard]] u32 presences_of(const Rows& rows, u32 row) const {
    return presences.empty() ? 0 : rows.column<u32>(presences_column())[row];
  }

  [[nodiscard]] bool in_space() const { return position != none; }
  [[nodiscard]] bool is_lattice() const { return kind == TableKind::lattice || kind == TableKind::field; }
  [[nodiscard]] bool is_network() const { return kind == TableKind::network || kind == TableKind::edges; }
  [[nodiscard]] bool has_entities() const { return !is_network() && kind != TableKind::lookup; }
  /// The ids of a lattice follow from its positions, and a lookup table has keys instead.
  [[nodiscard]] bool shows_ids() const { return !is_lattice() && kind != TableKind::lookup; }
  /// How many rows hold one entity or contact.
  [[nodiscard]] u32 copies() const { return kind == TableKind::network ? 2 : 1; }
  /// Whether a row's id, or a field's cell, says which slice owns it.
  [[nodiscard]] bool is_owned_by_key() const { return !in_space() || kind == TableKind::field; }
  [[nodiscard]] u32 x_column() const { return components[position].first; }
  [[nodiscard]] u32 presences_column() const { return static_cast<u32>(columns.size()) - 1; }
  [[nodiscard]] u32 toggles_column() const { return presences_column() + 1; }
};

/// A type of mail or event.
struct ChannelInfo {
  std::string name;
  TypeId type = nullptr;
  std::vector<Field> fields;
  u32 body_bytes = 0;
  bool is_event = false;
  bool is_opened = false;  ///< Its reader may look at letters, and not only count them.
  u32 reader = none;       ///< A function.
};

/// The values of a key, or the bins of a histogram.
struct GroupInfo {
  TypeId type = nullptr;
  std::string name;
  std::vector<Field> fields;
  detail::GroupShape shape{};
  detail::Bins bins{};
  u32 count = 1;

  /// What sets a group's column of the series apart: ":age=3:sex=F".
  [[nodiscard]] std::string suffix_of(u32 group) const;
  /// Says that a field of a key is out of range.
  [[nodiscard]] std::string complaint(std::size_t field, i64 value) const;
};

struct ReductionInfo {
  std::string name;
  TypeId type = nullptr;
  Reduce how = Reduce::sum;
  Scalar scalar = Scalar::f64;
  bool read = false;        ///< Something depends on it, so its value is part of the world.
  bool only_stops = false;  ///< All that does is the end of the run.
  const GroupInfo* key = nullptr;
  u32 first = 0;  ///< Its first group's place among those of all reductions.

  [[nodiscard]] u32 groups() const { return key == nullptr ? 1 : key->count; }
};

/// A copy of part of a table, which functions read while the table itself may change.
struct ViewInfo {
  enum class Kind : u8 {
    rows,      ///< By id, cell or key.
    members,   ///< By rank: in order of group, and within a group in canonical order.
    contacts,  ///< Edges, in a list for each node.
  };
  Kind kind = Kind::rows;
  u32 table = 0;
  std::vector<u32> columns{};     ///< Of the table.
  std::vector<u32> components{};  ///< All that it depends on.
  u32 presences = 0;              ///< Those that it reads, or that its members have.
  const GroupInfo* key = nullptr;
  u32 key_column = 0;
  u32 side = 0;  ///< For contacts, the end of the edges that the nodes are at.

  bool operator==(const ViewInfo&) const = default;
};

/// The terms that one parameter of a function writes.
struct TermsInfo {
  const Argument* argument = nullptr;
  u32 subject = 0;       ///< The table that is added to, or the reduction.
  u32 component = none;  ///< That is added to.
  const GroupInfo* key = nullptr;
  RowLayout layout{};
};

/// What a parameter reaches, if that is a view or a list of terms.
struct Reach {
  u32 view = none, terms = none;
  std::vector<u32> bits{};  ///< See ViewBinding.
  u32 required = 0;
};

struct GlobalInfo {
  std::string name;
  TypeId type = nullptr;
  std::vector<Field> fields;
};

/// A parameter of a function, and the table, channel, reduction, global or rules that it names.
struct Parameter {
  const Argument* argument = nullptr;
  u32 subject = none;
  std::vector<u32> inner;  ///< For a fold, the rules that each parameter of its step names.
};

/// How one Near or Fold reads its table.
struct SearchInfo {
  u32 parameter = 0;
  u32 table = 0;
  std::vector<u32> their_columns, own_columns;
  std::vector<u32> live_columns;  ///< Theirs, with the originals in place of any snapshots.
  std::vector<u32> presences;   ///< For each thing that it reads: the bit of a presence table or an optional component.
  std::vector<u32> components;  ///< Of the table searched, its position first.
  std::vector<u32> snapshots;   ///< Those of them that the function also writes.
  u32 required_presences = 0;   ///< Those of the optional components.
  u32 first_result = 0;         ///< A fold's first temporary column.
  u32 radius_column = none;     ///< Of the searcher, if each has its own radius.
  u32 nearest = 0;              ///< See SystemSpec.
  bool folds = false;

  /// Whether its rows cannot share their candidates.
  [[nodiscard]] bool goes_row_by_row() const { return radius_column != none || nearest != 0; }
};

/// Numbers from here up name a job's temporary columns.
inline constexpr u32 temporary_column = 1U << 16;
inline constexpr u32 mask_temporary = 0, deferred_temporary = 1, fixed_temporaries = 2;

/// A function as it applies to one table, or to none if it runs once.
struct FunctionInstance {
  u32 index = 0;  ///< Among those of all functions.
  u32 function = 0;
  u32 table = none;
  std::vector<u32> columns;               ///< What its loop is given.
  std::vector<detail::Binding> bindings;  ///< With only the bits filled in.
  std::vector<u32> temporaries;           ///< For each parameter, its first temporary column.
  u32 temporary_count = 0;
  std::vector<SearchInfo> searches;
  Selection selection;
  u32 query = none;                ///< Its place in the table's selections.
  std::vector<u32> reads, writes;  ///< Components.
  std::vector<u32> written_columns;
  u32 presences_written = 0;
  bool kills = false;
  bool moves = false;
};

struct FunctionInfo {
  const detail::FunctionSpec* spec = nullptr;
  u32 system = none;  ///< None for a table's generator.
  u64 salt = 0;
  std::vector<Parameter> parameters;
  std::vector<Reach> reaches;  ///< For each parameter.
  std::string owner;           ///< What to call it in a message: "system 'move'".
  double radius = 0;
  bool is_sequential = false;
  u32 opened_inbox = none;     ///< The first of `inboxes` whose letters it may look at.
  bool may_fetch = false;      ///< It may read rows that another slice holds.
  bool shares_outbox = false;  ///< It writes one type of letter through several parameters.
  std::vector<FunctionInstance> instances;
  std::vector<u32> inboxes;                  ///< Channels of mail that it reads or selects by.
  std::vector<u32> channels_read;            ///< Those, and the channels of events that it reads.
  std::vector<u32> with_mail, without_mail;  ///< Places in `inboxes`.
  u32 use_bits = 0;

  [[nodiscard]] bool uses(Use use) const { return (use_bits >> static_cast<u32>(use) & 1) != 0; }
  [[nodiscard]] bool sends_mail() const { return uses(Use::send) || uses(Use::remind) || uses(Use::post); }
  [[nodiscard]] bool reads_views() const { return uses(Use::read) || uses(Use::members); }
  /// Whether it needs its own table in canonical order.
  [[nodiscard]] bool needs_order() const {
    return !inboxes.empty() || uses(Use::near) || uses(Use::fold) || uses(Use::spawn) || uses(Use::contacts) ||
           is_sequential;
  }
};

struct SystemInfo {
  std::string name;
  const detail::SystemSpec* spec = nullptr;
  std::vector<u32> functions;
  bool is_upkeep = false;  ///< Of edges. It is in no pipeline.
};

class Schema {
 public:
  /// Throws UsageError for a mistake in the settings or the model.
  Schema(const Definition& definition, Settings settings);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  /// One line for each fact that fixes the shape of a stored world.
  [[nodiscard]] std::vector<std::string> describe_state() const;
  /// One line for each fact about the model's code: a digest of its source, and the values of its rules.
  [[nodiscard]] std::vector<std::string> describe_code() const;
  /// One line for each rate.
  [[nodiscard]] std::vector<std::string> describe_rates() const;
  /// One line for each fact that two processes must agree on to share a run.
  [[nodiscard]] std::vector<std::string> describe() const;
  [[nodiscard]] std::span<const FunctionInstance> readers_of(u32 channel) const {
    return functions[channels[channel].reader].instances;
  }
  /// The table outside space that alone reads a channel, so that an id says where its mail goes; or `none`.
  [[nodiscard]] u32 sole_table_by_id(u32 channel) const;
  /// Whether a search meets just the eight cells around each cell of one lattice.
  [[nodiscard]] bool is_square_search(u32 own, const SearchInfo& search, double radius) const;
  /// Takes TABLE, or for a lattice TABLE.COLUMN, and gives the table and the column or `none`.
  [[nodiscard]] std::pair<u32, u32> find_loaded(std::string_view given) const;
  /// Null for a domain of ids.
  [[nodiscard]] const Geometry* geometry_of(u32 domain) const {
    return domain < spaces.size() ? &spaces[domain] : nullptr;
  }

  std::string name, summary, source;
  Settings settings;
  detail::ModelSpec spec;
  std::vector<Geometry> spaces;
  u32 domains = 1;  ///< The spaces come first. Without any, the first is not used.
  std::vector<TableInfo> tables;
  std::vector<ChannelInfo> channels;
  std::vector<ReductionInfo> reductions;
  std::vector<u32> measures;  ///< Reductions.
  u32 stop = none;            ///< The reduction that ends a run.
  std::vector<u32> untils;    ///< For each repeat, the reduction that ends it, or `none`.
  std::deque<GroupInfo> groups;
  std::vector<ViewInfo> views;
  std::vector<TermsInfo> terms;
  std::vector<GlobalInfo> globals;
  std::vector<SystemInfo> systems;
  std::vector<FunctionInfo> functions;
  u32 instance_count = 0;
};

/// The first lines in which two descriptions differ, in quotes.
std::optional<std::pair<std::string, std::string>> first_difference(std::span<const std::string> ours,
                                                                    std::span<const std::string> theirs);

/// The position of the item of this type, or `none`.
u32 index_by_type(const auto& items, TypeId type) {
  const auto found = std::ranges::find_if(items, [&](const auto& item) { return item.type == type; });
  return found == items.end() ? none : static_cast<u32>(found - items.begin());
}

u32 count_of(const auto& items) { return static_cast<u32>(std::size(items)); }

/// Adds a value unless it is there already, and returns its position.
template <class T>
u32 intern(std::vector<T>& values, const T& value) {
  const auto position = static_cast<u32>(std::ranges::find(values, value) - values.begin());
  if (position == values.size()) values.push_back(value);
  return position;
}

}  // namespace lockstep::engine
