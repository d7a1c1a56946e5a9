// A model with its parameters applied and every name resolved. It is the same in every process, and never changes.
#pragma once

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
  u32 nodes = none;  ///< For a network, the table that it joins. Its rows are (id, target), both ways round.
  u32 domain = 0;    ///< The line of keys that it is sliced along: that of its space, or else its own ids.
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

struct ReductionInfo {
  std::string name;
  TypeId type = nullptr;
  Reduce how = Reduce::sum;
  Scalar scalar = Scalar::f64;
  bool read = false;  ///< Some system reads it, so its value is part of the world.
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
  u32 presences_written = 0;
  bool kills = false;
  bool moves = false;
};

struct FunctionInfo {
  const detail::FunctionSpec* spec = nullptr;
  u32 system = none;  ///< None for a table's generator.
  u64 salt = 0;
  std::vector<Parameter> parameters;
  std::string owner;  ///< What to call it in a message: "system 'move'".
  double radius = 0;
  bool is_sequential = false;
  u32 opened_inbox = none;     ///< The first of `inboxes` whose letters it may look at.
  bool shares_outbox = false;  ///< It writes one type of letter through several parameters.
  std::vector<FunctionInstance> instances;
  std::vector<u32> inboxes;                  ///< Channels of mail that it reads or selects by.
  std::vector<u32> channels_read;            ///< Those, and the channels of events that it reads.
  std::vector<u32> with_mail, without_mail;  ///< Places in `inboxes`.
  u32 use_bits = 0;

  [[nodiscard]] bool uses(Use use) const { return (use_bits >> static_cast<u32>(use) & 1) != 0; }
  [[nodiscard]] bool sends_mail() const { return uses(Use::send) || uses(Use::remind) || uses(Use::post); }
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
