#include "record/import.hpp"

#include <boost/dynamic_bitset.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include "engine/names.hpp"
#include "engine/new_rows.hpp"
#include "lockstep/tables.hpp"
#include "record/csv_reader.hpp"

namespace lockstep::record {
namespace {

using engine::none;
using engine::Rows;
using engine::Scalar;
using engine::TableInfo;

constexpr u64 most_rows_reserved = 30'000'000;

std::vector<std::string> column_names(const TableInfo& table) {
  std::vector<std::string> names = engine::names_of(std::span(table.columns).first(table.marks_column()));
  for (const engine::MarkInfo& mark : table.marks) names.push_back(mark.name);
  return names;
}

/// One file's rows, as they stand in it.
class TableFile {
 public:
  TableFile(const engine::Schema& schema, const TableInfo& table, const fs::path& path)
      : rows(table.state_layout), schema_(schema), table_(table), names_(column_names(table)), csv_(path, names_) {
    for (u32 column = 0; column < names_.size(); ++column) fields_.push_back(find_field(column));
    if (table.lattice) fields_[0] = none;
    for (u32 column = 0; column < table.marks_column(); ++column) needs_mark_.push_back(table.mark_of(column));
    rows.reserve(std::min<u64>(csv_.likely_rows(), most_rows_reserved));
    checksum = csv_.read([this](CsvReader::Record record) { add(record); });
  }

  [[nodiscard]] bool has_ids() const { return fields_[0] != none; }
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

  /// The headers that name none of the table's columns, as they are spelt.
  [[nodiscard]] std::vector<std::string> unknown_columns() const {
    const auto& header = csv_.header();
    std::vector<std::string> unknown;
    for (std::size_t field = 0; field < header.size(); ++field) {
      const auto is_it = [&](const std::string& known) { return CsvReader::plain_name(known) == header[field]; };
      if (!header[field].empty() && std::ranges::none_of(names_, is_it)) unknown.push_back(csv_.spelling(field));
    }
    return unknown;
  }

  /// Refuses to number the rows if an ignored column might hold the ids that a network uses.
  void check_rows_may_be_numbered() const {
    if (const std::vector<std::string> unknown = unknown_columns(); !unknown.empty()) {
      csv_.refuse_at(csv_.header_line(),
                     fmt::format("a network names each {} by id, so this needs a column id; is that '{}'?", table_.name,
                                 unknown.front()));
    }
  }

  Rows rows;
  u64 checksum = 0;

 private:
  [[nodiscard]] u64 line_of(u32 row) const {
    const auto [first_row, line] = std::ranges::upper_bound(line_jumps_, row, {}, &std::pair<u32, u64>::first)[-1];
    return line + (row - first_row);
  }

  [[nodiscard]] u32 find_field(u32 column) const {
    const auto& header = csv_.header();
    const std::string name = CsvReader::plain_name(names_[column]);
    const auto found = std::ranges::find(header, name);
    if (std::ranges::count(header, name) > 1)
      csv_.refuse_at(csv_.header_line(), fmt::format("two columns are called {}", names_[column]));
    if (found != header.end()) return static_cast<u32>(found - header.begin());
    if ((column == 0 && !table_.is_network()) || column >= table_.marks_column() || table_.mark_of(column) != 0)
      return none;
    const std::optional<std::string> likely = engine::closest(names_[column], unknown_columns());
    csv_.refuse_at(csv_.header_line(), fmt::format("table {} needs a column {}{}", table_.name, names_[column],
                                                   likely ? fmt::format("; did you mean that by '{}'?", *likely) : ""));
  }

  void add(CsvReader::Record record) {
    const u32 row = rows.extend(1);
    if (std::exchange(next_line_, csv_.line() + 1) != csv_.line()) line_jumps_.emplace_back(row, csv_.line());
    const u32 marks = table_.marks.empty() ? 0 : read_marks(record);
    if (!table_.marks.empty()) rows.column<u32>(table_.marks_column())[row] = marks;
    for (u32 column = 0; column < table_.marks_column(); ++column) {
      auto* const cell = const_cast<std::byte*>(table_.cell(rows, column, row));
      const engine::Field& info = table_.columns[column];
      if ((marks & needs_mark_[column]) != needs_mark_[column]) {
        std::memset(cell, 0, width_of(info.scalar));
      } else if (fields_[column] == none) {
        std::memcpy(cell, &info.initial, width_of(info.scalar));
      } else {
        csv_.parse(record[fields_[column]], fields_[column], info.scalar, cell);
      }
    }
    for (u32 column = 0; column < (table_.is_network() ? 2 : 1); ++column) {
      if (rows.column<Id>(column)[row] >= engine::id_limit)
        csv_.refuse_field(fields_[column], "an id must be below 2^63");
    }
    if (table_.in_space()) check_position(row);
  }

  /// An entity has an optional component if any of its fields is filled in, unless a column says otherwise.
  u32 read_marks(CsvReader::Record record) {
    u32 marks = 0;
    for (u32 column = 0; column < table_.marks_column(); ++column) {
      if (fields_[column] != none && !record[fields_[column]].empty()) marks |= needs_mark_[column];
    }
    for (std::size_t index = 0; index < table_.marks.size(); ++index) {
      const engine::MarkInfo& mark = table_.marks[index];
      const u32 field = fields_[table_.marks_column() + index];
      if (field == none || record[field].empty()) continue;
      bool member = false;
      csv_.parse(record[field], field, Scalar::boolean, &member);
      marks &= ~mark.bit;
      if (member && (marks & mark.rivals) != 0)
        csv_.refuse_field(field, "the entity is already in a presence table that excludes this one");
      marks |= member ? mark.bit : 0;
    }
    return marks;
  }

  void check_position(u32 row) const {
    const engine::Geometry& geometry = *schema_.geometry;
    for (u32 side = 0; side < 2; ++side) {
      const u32 column = table_.x_column() + side;
      const double value = engine::to_double(geometry.scalar, table_.cell(rows, column, row));
      const engine::Axis& axis = geometry.axes[side];
      const bool closed = !axis.wraps && !geometry.is_grid();
      if (value >= axis.low && (value < axis.high || (closed && value == axis.high))) continue;
      csv_.refuse_field(
          fields_[column],
          fmt::format("{} is outside the space, which runs from {} to {}{}; move it, or --set a larger space",
                      engine::to_text(geometry.scalar, table_.cell(rows, column, row)), axis.low,
                      closed ? "" : "below ", axis.high));
    }
  }

  const engine::Schema& schema_;
  const TableInfo& table_;
  std::vector<std::string> names_;
  CsvReader csv_;
  std::vector<u32> fields_, needs_mark_;         // For each column.
  std::vector<std::pair<u32, u64>> line_jumps_;  // Rows that are not on the line after the last.
  u64 next_line_ = 0;
};

/// The listed cells, among default ones.
Rows fill_lattice(const engine::Schema& schema, const TableInfo& table, TableFile& file, Id first_id) {
  const auto& [across, down] = schema.geometry->axes;
  Rows& listed = file.rows;
  for (u32 row = 0; row < listed.size(); ++row) {
    const double x = listed.column<i32>(table.x_column())[row] - across.low;
    const double y = listed.column<i32>(table.x_column() + 1)[row] - down.low;
    listed.ids()[row] = static_cast<u64>(y) * static_cast<u64>(across.high - across.low) + static_cast<u64>(x);
  }
  file.check_unique("this cell");
  Rows rows(table.state_layout);
  rows.reserve(table.count);
  rows.extend(table.count);
  std::iota(rows.ids(), rows.ids() + rows.size(), first_id);
  fill_defaults(table, rows, 0);
  clear_absent(table, rows);
  place_on_lattice(*schema.geometry, table, rows, 0);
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

void check_nodes_exist(const TableInfo& table, const Rows& nodes, const TableFile& edges) {
  std::vector<Id> ids(nodes.ids(), nodes.ids() + nodes.size());
  std::ranges::sort(ids);
  for (u32 row = 0; row < edges.rows.size(); ++row) {
    for (const Id id : {edges.rows.ids()[row], edges.rows.column<Id>(1)[row]}) {
      if (!std::ranges::binary_search(ids, id)) edges.refuse_row(row, fmt::format("there is no {} {}", table.name, id));
    }
  }
}

Rows both_ways(const TableInfo& table, const Rows& edges) {
  Rows rows(table.state_layout);
  rows.reserve(std::size_t{2} * edges.size());
  auto link = detail::Access::make<Link<void>>(&rows, nullptr);
  for (u32 row = 0; row < edges.size(); ++row) link(edges.ids()[row], edges.column<Id>(1)[row]);
  return rows;
}

}  // namespace

engine::Inputs load_inputs(const engine::Schema& schema, const Facts& files, Facts& sources) {
  std::map<u32, TableFile> read;
  Id next_id = 0;
  for (const auto& [name, path] : files) {
    const u32 index = engine::index_by_name(schema.tables, name, "table");
    const TableInfo& table = schema.tables[index];
    const TableFile& file = read.try_emplace(index, schema, table, path).first->second;
    sources[name] = fmt::format("{} {:016x}", fs::path(path).filename().string(), file.checksum);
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
        check_nodes_exist(schema.tables[table.nodes], inputs.tables[table.nodes], file);
      } else {
        named.try_emplace(table.nodes, table.state_layout).first->second.append(file.rows, 0, file.rows.size());
      }
      rows = both_ways(table, std::exchange(file.rows, {}));
      continue;
    }
    rows = table.lattice ? fill_lattice(schema, table, file, next_id) : std::move(file.rows);
    if (file.has_ids()) continue;
    // A network names its nodes by their rows' numbers if they have no ids.
    const auto joins_it = [&, nodes = index](const auto& other) { return schema.tables[other.first].nodes == nodes; };
    const bool is_joined = std::ranges::any_of(read, joins_it);
    if (is_joined && !table.lattice) file.check_rows_may_be_numbered();
    const Id first = is_joined ? 0 : next_id;
    std::iota(rows.ids(), rows.ids() + rows.size(), first);
    next_id = std::max(next_id, first + rows.size());
  }
  for (const auto& [index, edges] : named) inputs.tables[index] = nodes_named_by(schema.tables[index], edges);
  return inputs;
}

}  // namespace lockstep::record
