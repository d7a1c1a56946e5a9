#include "record/import.hpp"

#include <spdlog/spdlog.h>
#include <xxhash.h>

#include <boost/dynamic_bitset.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include "engine/base/errors.hpp"
#include "engine/storage/new_rows.hpp"
#include "lockstep/tables.hpp"
#include "record/column_match.hpp"

namespace lockstep::record {
namespace {

using engine::none;
using engine::Rows;
using engine::Scalar;
using engine::TableInfo;

constexpr u64 most_rows_reserved = 30'000'000;

std::string describe_source(const fs::path& path, const std::string& choices, u64 checksum) {
  if (choices.empty()) return fmt::format("{} {:016x}", path.filename().string(), checksum);
  return fmt::format("{} ({}) {:016x}", path.filename().string(), choices,
                     XXH3_64bits_withSeed(choices.data(), choices.size(), checksum));
}

/// An enum of three or more single bits is a set of flags, and may hold any mix of them.
bool is_named(i64 value, const std::vector<i64>& enumerators) {
  const u64 bits = std::accumulate(enumerators.begin(), enumerators.end(), u64{0}, std::bit_or());
  const bool are_flags =
      std::popcount(bits) >= 3 && std::ranges::all_of(enumerators, [](u64 each) { return std::popcount(each) <= 1; });
  return are_flags ? (static_cast<u64>(value) & ~bits) == 0 : std::ranges::binary_search(enumerators, value);
}

/// One file's rows, as they stand in it.
class TableFile {
 public:
  TableFile(const engine::Schema& schema, const TableInfo& table, const fs::path& path, ColumnChoice choice,
            const Warn& warn)
      : rows(table.state_layout),
        table_(table),
        choice_(std::move(choice)),
        csv_(path, wanted_names(table, choice_), warn),
        columns_(schema, table, choice_, csv_) {
    for (u32 column = 0; column < table.presences_column(); ++column)
      needs_presence_.push_back(table.presence_of(column));
    rows.reserve(std::min<u64>(csv_.likely_rows(), most_rows_reserved));
    const u64 checksum = csv_.read([this](Record record) { add(record); });
    source = describe_source(path, columns_.describe_choices(), checksum);
  }

  [[nodiscard]] bool has_ids() const { return columns_.field_of(0) != none; }
  [[nodiscard]] const ColumnMatch& columns() const { return columns_; }
  void warn_of_row(u32 row, const std::string& what) const { csv_.warn_at(line_of(row), what); }
  [[noreturn]] void refuse_row(u32 row, const std::string& what) const { csv_.refuse_at(line_of(row), what); }

  /// Refuses the later of any two rows that have the same id.
  void check_unique(const std::string& what) const {
    const std::span ids(rows.ids(), rows.size());
    if (std::ranges::adjacent_find(ids, std::greater_equal()) == ids.end()) return;
    std::vector<Id> sorted(ids.begin(), ids.end());
    boost::sort::spreadsort::integer_sort(sorted.begin(), sorted.end());
    const auto repeat = std::ranges::adjacent_find(sorted);
    if (repeat == sorted.end()) return;
    const auto first = std::ranges::find(ids, *repeat);
    refuse_row(static_cast<u32>(std::find(first + 1, ids.end(), *repeat) - ids.begin()),
               fmt::format("{} is already on line {}", fmt::format(fmt::runtime(what), *repeat),
                           line_of(static_cast<u32>(first - ids.begin()))));
  }

  Rows rows;
  std::string source;

 private:
  [[nodiscard]] u64 line_of(u32 row) const {
    const auto [first_row, line] = std::ranges::upper_bound(line_jumps_, row, {}, &std::pair<u32, u64>::first)[-1];
    return line + (row - first_row);
  }

  void add(Record record) {
    const u32 row = rows.extend(1);
    if (csv_.line() != next_line_) line_jumps_.emplace_back(row, csv_.line());
    next_line_ = csv_.line() + 1;
    columns_.note(record, row);
    const u32 presences = table_.presences.empty() ? 0 : read_presences(record);
    if (!table_.presences.empty()) rows.column<u32>(table_.presences_column())[row] = presences;
    for (u32 column = 0; column < table_.presences_column(); ++column) {
      auto* const cell = const_cast<std::byte*>(table_.cell(rows, column, row));
      const engine::Field& info = table_.columns[column];
      if ((presences & needs_presence_[column]) != needs_presence_[column]) {
        std::memset(cell, 0, width_of(info.scalar));
      } else if (columns_.field_of(column) == none) {
        std::memcpy(cell, &info.initial, width_of(info.scalar));
      } else {
        csv_.parse(columns_.field_of(column), info.scalar, cell);
        if (!info.enumerators.empty()) check_enum(column, engine::to_double(info.scalar, cell));
      }
    }
    for (u32 column = 0; column < (table_.is_network() ? 2 : 1); ++column) {
      if (rows.column<Id>(column)[row] >= engine::id_limit)
        csv_.refuse_field(columns_.field_of(column), "an id must be below 2^63");
    }
    if (table_.in_space()) check_position(row);
  }

  /// An entity has an optional component if any of its fields is filled in, unless a column says otherwise.
  u32 read_presences(Record record) {
    u32 presences = 0;
    for (u32 column = 0; column < table_.presences_column(); ++column) {
      const u32 field = columns_.field_of(column);
      if (field != none && !record[field].empty()) presences |= needs_presence_[column];
    }
    for (std::size_t index = 0; index < table_.presences.size(); ++index) {
      const engine::PresenceInfo& presence = table_.presences[index];
      const u32 field = columns_.field_of(table_.presences_column() + index);
      if (field == none || record[field].empty()) continue;
      bool member = false;
      csv_.parse(field, Scalar::boolean, &member);
      presences &= ~presence.bit;
      if (member && (presences & presence.rivals) != 0)
        csv_.refuse_field(field, "the entity is already in a presence table that excludes this one");
      presences |= member ? presence.bit : 0;
    }
    return presences;
  }

  void check_enum(u32 column, double value) {
    const engine::Field& info = table_.columns[column];
    if (value < detail::least_enumerator || value > detail::greatest_enumerator) {
      if (!has_warned_of_enum_)
        csv_.warn_at(csv_.line(), fmt::format("{} is {}, which its enum may not name", info.name, value));
      has_warned_of_enum_ = true;
    } else if (!is_named(static_cast<i64>(value), info.enumerators)) {
      csv_.refuse_field(columns_.field_of(column), fmt::format("its enum has no value {}; the values are {}", value,
                                                               fmt::join(info.enumerators, ", ")));
    }
  }

  void check_position(u32 row) const {
    const engine::Geometry& geometry = *table_.geometry;
    for (u32 side = 0; side < geometry.dimensions; ++side) {
      const u32 column = table_.x_column() + side;
      const double value = engine::to_double(geometry.scalar, table_.cell(rows, column, row));
      const engine::Axis& axis = geometry.axes[side];
      const bool closed = !axis.wraps && !geometry.is_grid();
      if (value >= axis.low && (value < axis.high || (closed && value == axis.high))) continue;
      if (!std::isfinite(value)) csv_.refuse_field(columns_.field_of(column), "a position must be a finite number");
      csv_.refuse_field(
          columns_.field_of(column),
          fmt::format("{} is outside the space, which runs from {} to {}{}; move it, or --set a larger space",
                      engine::to_text(geometry.scalar, table_.cell(rows, column, row)), axis.low,
                      closed ? "" : "below ", axis.high));
    }
  }

  const TableInfo& table_;
  ColumnChoice choice_;
  CsvReader csv_;
  ColumnMatch columns_;
  std::vector<u32> needs_presence_;              // For each column.
  std::vector<std::pair<u32, u64>> line_jumps_;  // Rows that are not on the line after the last.
  u64 next_line_ = 0;
  bool has_warned_of_enum_ = false;
};

/// The listed cells, among default ones.
Rows fill_lattice(const TableInfo& table, TableFile& file, Id first_id) {
  Rows& listed = file.rows;
  std::fill_n(listed.ids(), listed.size(), 0);
  for (u32 side = table.geometry->dimensions; side-- > 0;) {
    const engine::Axis& axis = table.geometry->axes[side];
    for (u32 row = 0; row < listed.size(); ++row) {
      listed.ids()[row] *= static_cast<u64>(axis.high - axis.low);
      listed.ids()[row] += static_cast<u64>(listed.column<i32>(table.x_column() + side)[row] - axis.first);
    }
  }
  file.check_unique("this cell");
  Rows rows(table.state_layout);
  rows.reserve(table.count);
  rows.extend(table.count);
  std::iota(rows.ids(), rows.ids() + rows.size(), first_id);
  fill_defaults(table, rows, 0);
  clear_absent(table, rows);
  place_on_lattice(table, rows, 0);
  for (u32 column = 1; column < table.state_layout.carried; ++column) {
    engine::visit_width(table.state_layout.columns[column].width, [&]<class T>(T) {
      for (u32 row = 0; row < listed.size(); ++row)
        rows.column<T>(column)[listed.ids()[row]] = listed.column<T>(column)[row];
    });
  }
  return rows;
}

Rows nodes_named_by(const TableInfo& table, const Rows& edges) {
  const std::array<std::span<const Id>, 2> ends{{{edges.ids(), edges.size()}, {edges.column<Id>(1), edges.size()}}};
  const Id highest = edges.size() == 0 ? 0 : std::max(std::ranges::max(ends[0]), std::ranges::max(ends[1]));
  std::vector<Id> ids;
  // Ids that are close together are quicker to tick off than to sort.
  if (highest / 64 < edges.size()) {
    boost::dynamic_bitset<> named(highest + 1);
    for (const std::span<const Id> end : ends) {
      for (const Id id : end) named.set(id);
    }
    for (Id id = named.find_first(); id != boost::dynamic_bitset<>::npos; id = named.find_next(id)) ids.push_back(id);
  } else {
    for (const std::span<const Id> end : ends) ids.insert(ids.end(), end.begin(), end.end());
    boost::sort::spreadsort::integer_sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }
  Rows rows(table.state_layout);
  rows.extend(ids.size());
  std::ranges::copy(ids, rows.ids());
  fill_defaults(table, rows, 0);
  clear_absent(table, rows);
  return rows;
}

/// Contacts outlive their entities, so where those can die, an id that the nodes' file lacks is one that has died.
void check_nodes_exist(const TableInfo& table, const Rows& nodes, const TableFile& edges, bool may_be_dead) {
  std::vector<Id> ids(nodes.ids(), nodes.ids() + nodes.size());
  std::ranges::sort(ids);
  std::optional<std::pair<u32, Id>> first;
  u64 count = 0;
  for (u32 row = 0; row < edges.rows.size(); ++row) {
    const std::array ends{edges.rows.ids()[row], edges.rows.column<Id>(1)[row]};
    const auto absent = std::ranges::find_if(ends, [&](Id id) { return !std::ranges::binary_search(ids, id); });
    if (absent == ends.end()) continue;
    // A contact with oneself is dropped, so it would not keep the id from being given out again.
    if (!may_be_dead || ends[0] == ends[1])
      edges.refuse_row(row, fmt::format("there is no {} {}", table.name, *absent));
    if (!first) first = {row, *absent};
    ++count;
  }
  if (!first) return;
  edges.warn_of_row(first->first, fmt::format("there is no {} {}, who is taken to have died; rows like this: {}",
                                              table.name, first->second, count));
}

Rows both_ways(const TableInfo& table, TableFile& file) {
  const Rows edges = std::exchange(file.rows, {});
  Rows rows(table.state_layout);
  rows.reserve(std::size_t{2} * edges.size());
  auto link = detail::Access::make<Link<void>>(&rows, nullptr);
  for (u32 row = 0; row < edges.size(); ++row) link(edges.ids()[row], edges.column<Id>(1)[row]);
  if (const u32 loops = edges.size() - rows.size() / 2; loops != 0) {
    u32 row = 0;
    while (edges.ids()[row] != edges.column<Id>(1)[row]) ++row;
    file.warn_of_row(
        row, fmt::format("a contact of {} with itself is ignored; rows like this: {}", edges.ids()[row], loops));
  }
  return rows;
}

}  // namespace

void log_warning(const std::string& text) { spdlog::warn("{}", text); }

engine::Inputs load_inputs(const engine::Schema& schema, const Facts& files, Facts& sources,
                           const ColumnChoices& choices, const Warn& warn) {
  std::map<u32, TableFile> read;
  Id next_id = 0;
  for (const auto& [name, path] : files) {
    const u32 index = engine::index_by_name(schema.tables, name, "table");
    const TableInfo& table = schema.tables[index];
    const ColumnChoice choice = choices.contains(name) ? choices.at(name) : ColumnChoice{};
    const TableFile& file = read.try_emplace(index, schema, table, path, choice, warn).first->second;
    sources[name] = file.source;
    if (!file.has_ids() || file.rows.size() == 0) continue;
    if (!table.is_network()) file.check_unique("id {}");
    for (u32 column = 0; column < (table.is_network() ? 2 : 1); ++column) {
      next_id = std::max(next_id, std::ranges::max(std::span(file.rows.column<Id>(column), file.rows.size())) + 1);
    }
  }

  engine::Inputs inputs(schema);
  std::map<u32, Rows> named;  // Nodes that come from networks alone.
  for (auto& [index, file] : read) {
    const TableInfo& table = schema.tables[index];
    Rows& rows = inputs.tables[index];
    if (table.is_network()) {
      if (read.contains(table.nodes)) {
        const TableInfo& nodes = schema.tables[table.nodes];
        check_nodes_exist(nodes, inputs.tables[table.nodes], file, nodes.mortal && read.at(table.nodes).has_ids());
      } else {
        named.try_emplace(table.nodes, table.state_layout).first->second.append(file.rows, 0, file.rows.size());
      }
      rows = both_ways(table, file);
      continue;
    }
    rows = table.is_lattice() ? fill_lattice(table, file, next_id) : std::move(file.rows);
    if (file.has_ids()) continue;
    // A network names its nodes by their rows' numbers if they have no ids.
    const auto joins_it = [&, nodes = index](const auto& other) { return schema.tables[other.first].nodes == nodes; };
    const bool is_joined = std::ranges::any_of(read, joins_it);
    if (is_joined && !table.is_lattice()) file.columns().check_rows_may_be_numbered();
    const Id first = is_joined ? 0 : next_id;
    std::iota(rows.ids(), rows.ids() + rows.size(), first);
    next_id = std::max(next_id, first + rows.size());
  }
  for (const auto& [index, edges] : named) inputs.tables[index] = nodes_named_by(schema.tables[index], edges);
  for (const auto& [index, file] : read) file.columns().warn_of_unread();
  return inputs;
}

bool is_source(const fs::path& path, const std::string& source) {
  const std::string name = path.filename().string() + ' ';
  if (!source.starts_with(name) || !fs::is_regular_file(path)) return false;
  const std::string middle = source.substr(name.size(), source.rfind(' ') + 1 - name.size());
  const std::string choices = middle.size() < 3 ? "" : middle.substr(1, middle.size() - 3);
  try {
    TextFile file(path);
    std::string piece;
    do {
      file.next(piece);
    } while (!piece.empty());
    return describe_source(path, choices, file.checksum()) == source;
  } catch (const UsageError&) {
    return false;  // It is not text.
  }
}

bool have_same_contents(const Facts& sources, const Facts& others) {
  const auto without_name = [](const Facts::value_type& source) {
    return std::pair(source.first, source.second.substr(source.second.rfind(' ') + 1));
  };
  return std::ranges::equal(sources, others, {}, without_name, without_name);
}

}  // namespace lockstep::record
