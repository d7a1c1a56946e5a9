#include "record/table_file.hpp"

#include <xxhash.h>

#include <boost/sort/spreadsort/integer_sort.hpp>
#include <nlohmann/json.hpp>

#include "engine/base/errors.hpp"
#include "engine/base/values.hpp"
#include "record/table_writer.hpp"

namespace lockstep::record {
namespace {

using engine::none;
using engine::Scalar;
using Meaning = engine::Field::Meaning;

constexpr u64 most_rows_reserved = 30'000'000;

/// An enum of three or more single bits is a set of flags, and may hold any mix of them.
bool is_named(i64 value, const std::vector<detail::Enumerator>& enumerators) {
  u64 bits = 0;
  for (const auto& each : enumerators) bits |= static_cast<u64>(each.value);
  const auto is_one_bit = [](const auto& each) { return std::popcount(static_cast<u64>(each.value)) <= 1; };
  if (std::popcount(bits) >= 3 && std::ranges::all_of(enumerators, is_one_bit))
    return (static_cast<u64>(value) & ~bits) == 0;
  return std::ranges::binary_search(enumerators, value, {}, &detail::Enumerator::value);
}

std::string list_values(const std::vector<detail::Enumerator>& enumerators) {
  std::vector<std::string> parts;
  parts.reserve(enumerators.size());
  for (const auto& [value, name] : enumerators) parts.push_back(fmt::format("{} ({})", value, name));
  return fmt::to_string(fmt::join(parts, ", "));
}

/// So that an export loads as its input did.
std::string_view without_guard(std::string_view text) {
  return text.size() > 1 && text[0] == '\'' && formula_starts.find(text[1]) != std::string_view::npos ? text.substr(1)
                                                                                                      : text;
}

/// Names are stored as JSON, which is UTF-8.
bool is_utf8(const std::string& text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) return true;
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

}  // namespace

std::string describe_source(const fs::path& path, const std::string& choices, u64 checksum) {
  if (choices.empty()) return fmt::format("{} {:016x}", path.filename().string(), checksum);
  return fmt::format("{} ({}) {:016x}", path.filename().string(), choices,
                     XXH3_64bits_withSeed(choices.data(), choices.size(), checksum));
}

TableFile::TableFile(const engine::Schema& schema, const engine::TableInfo& info, const fs::path& path,
                     ColumnChoice choice, const std::set<u32>& text_columns, const Warn& warn)
    : table(info),
      rows(info.state_layout),
      choice_(std::move(choice)),
      csv_(path, wanted_names(info, choice_), warn),
      columns_(schema, info, choice_, csv_) {
  for (u32 column = 0; column < table.presences_column(); ++column) {
    const engine::Field& field = table.columns[column];
    needs_presence_.push_back(table.presence_of(column));
    readings_.push_back(text_columns.contains(column) || field.meaning == Meaning::label ? Reading::text
                        : field.meaning == Meaning::day                                  ? Reading::day
                        : !field.enumerators.empty()                                     ? Reading::enumerator
                        : field.scalar == Scalar::u64                                    ? Reading::undecided
                                                                                         : Reading::number);
  }
  rows.reserve(std::min<u64>(csv_.likely_rows(), most_rows_reserved));
  const u64 checksum = csv_.read([this](Record record) { add(record); });
  source = describe_source(path, columns_.describe_choices(), checksum);
}

u64 TableFile::line_of(u32 row) const {
  const auto [first_row, line] = std::ranges::upper_bound(line_jumps_, row, {}, &std::pair<u32, u64>::first)[-1];
  return line + (row - first_row);
}

void TableFile::check_unique(const std::function<std::string(Id)>& describe) const {
  const std::span ids(rows.ids(), rows.size());
  if (std::ranges::adjacent_find(ids, std::greater_equal()) == ids.end()) return;
  std::vector<Id> sorted(ids.begin(), ids.end());
  boost::sort::spreadsort::integer_sort(sorted.begin(), sorted.end());
  const auto repeat = std::ranges::adjacent_find(sorted);
  if (repeat == sorted.end()) return;
  const auto first = std::ranges::find(ids, *repeat);
  refuse_row(
      static_cast<u32>(std::find(first + 1, ids.end(), *repeat) - ids.begin()),
      fmt::format("{} is already on line {}", describe(*repeat), line_of(static_cast<u32>(first - ids.begin()))));
}

void TableFile::resolve(u32 column, std::span<const u64> values) {
  const u32 needed = needs_presence_[column];
  engine::visit_width(rows.layout().columns[column].width, [&]<class T>(T) {
    for (u32 row = 0; row < rows.size(); ++row) {
      T& cell = rows.column<T>(column)[row];
      if ((table.presences_of(rows, row) & needed) == needed) cell = static_cast<T>(values[cell]);
    }
  });
}

void TableFile::add(Record record) {
  const u32 row = rows.extend(1);
  if (csv_.line() != next_line_) line_jumps_.emplace_back(row, csv_.line());
  next_line_ = csv_.line() + 1;
  columns_.note(record, row);
  const u32 presences = table.presences.empty() ? 0 : read_presences(record);
  if (!table.presences.empty()) rows.column<u32>(table.presences_column())[row] = presences;
  for (u32 column = 0; column < table.presences_column(); ++column) {
    auto* const cell = const_cast<std::byte*>(table.cell(rows, column, row));
    const engine::Field& info = table.columns[column];
    const u32 field = columns_.field_of(column);
    if ((presences & needs_presence_[column]) != needs_presence_[column]) {
      std::memset(cell, 0, width_of(info.scalar));
    } else if (field == none || (record[field].empty() && takes_default(column))) {
      std::memcpy(cell, &info.initial, width_of(info.scalar));
    } else if (readings_[column] == Reading::number) {
      csv_.parse(field, info.scalar, cell);
    } else {
      read_cell(column, record[field], cell);
    }
  }
  for (u32 column = 0; column < (table.is_network() ? 2 : 1); ++column) {
    if (rows.column<Id>(column)[row] >= engine::id_limit)
      csv_.refuse_field(columns_.field_of(column), "an id must be below 2^63");
  }
  if (table.in_space()) check_position(row);
}

bool TableFile::takes_default(u32 column) {
  const engine::Field& info = table.columns[column];
  if (is_required(table, column) || !info.has_default || readings_[column] == Reading::text ||
      readings_[column] == Reading::undecided)
    return false;
  if (blank_columns_.insert(column).second) {
    csv_.warn_at(csv_.line(), fmt::format("{} is empty, so here and wherever else it is, it keeps its default, {}",
                                          info.name, engine::to_text(info, &info.initial)));
  }
  return true;
}

void TableFile::read_cell(u32 column, std::string_view text, std::byte* cell) {
  const engine::Field& info = table.columns[column];
  Reading& reading = readings_[column];
  if (reading == Reading::undecided) reading = text.empty() || is_value(text) ? Reading::number : Reading::text;
  if (reading == Reading::number || text.empty()) return csv_.parse(columns_.field_of(column), info.scalar, cell);
  if (reading == Reading::text) return read_text(column, text, cell);
  if (reading == Reading::enumerator) return read_enum(column, text, cell);
  if (!engine::parse_value(info, text, cell))
    csv_.refuse_field(columns_.field_of(column),
                      fmt::format("'{}' is not {}", shortened(text), engine::expectation_of(info)));
}

void TableFile::read_text(u32 column, std::string_view text, std::byte* cell) {
  ColumnTexts& known = texts[column];
  const auto [entry, is_new] =
      known.places.try_emplace(std::string(without_guard(text)), engine::count_of(known.texts));
  if (is_new) {
    if (!is_utf8(entry->first))
      csv_.refuse_field(columns_.field_of(column), "this text is not UTF-8; save the file as that");
    known.texts.push_back(entry->first);
    known.first_rows.push_back(rows.size() - 1);
  }
  const u64 place = entry->second;
  std::memcpy(cell, &place, width_of(table.columns[column].scalar));
}

void TableFile::read_enum(u32 column, std::string_view text, std::byte* cell) {
  const engine::Field& info = table.columns[column];
  const u32 field = columns_.field_of(column);
  if (!is_value(text)) {
    auto named = std::ranges::find(info.enumerators, text, &detail::Enumerator::name);
    if (named == info.enumerators.end())
      named =
          std::ranges::find(info.enumerators, plain_name(text), [](const auto& each) { return plain_name(each.name); });
    if (named == info.enumerators.end())
      csv_.refuse_field(field, fmt::format("'{}' is not one of {}", shortened(text), list_values(info.enumerators)));
    spellings[column].try_emplace(named->value, text);
    std::memcpy(cell, &named->value, width_of(info.scalar));
    return;
  }
  csv_.parse(field, info.scalar, cell);
  const double value = engine::to_double(info.scalar, cell);
  if (value < detail::least_enumerator || value > detail::greatest_enumerator) {
    if (!has_warned_of_enum_)
      csv_.warn_at(csv_.line(), fmt::format("{} is {}, which its enum may not name", info.name, value));
    has_warned_of_enum_ = true;
  } else if (!is_named(static_cast<i64>(value), info.enumerators)) {
    csv_.refuse_field(field,
                      fmt::format("its enum has no value {}; the values are {}", value, list_values(info.enumerators)));
  }
}

/// An entity has an optional component if any of its fields is filled in, unless a column says otherwise.
u32 TableFile::read_presences(Record record) {
  u32 presences = 0;
  for (u32 column = 0; column < table.presences_column(); ++column) {
    const u32 field = columns_.field_of(column);
    if (field != none && !record[field].empty()) presences |= needs_presence_[column];
  }
  for (std::size_t index = 0; index < table.presences.size(); ++index) {
    const engine::PresenceInfo& presence = table.presences[index];
    const u32 field = columns_.field_of(table.presences_column() + index);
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

void TableFile::check_position(u32 row) const {
  const engine::Geometry& geometry = *table.geometry;
  for (u32 side = 0; side < geometry.dimensions; ++side) {
    const u32 column = table.x_column() + side;
    const double value = engine::to_double(geometry.scalar, table.cell(rows, column, row));
    const engine::Axis& axis = geometry.axes[side];
    const bool closed = !axis.wraps && !geometry.is_grid();
    if (value >= axis.low && (value < axis.high || (closed && value == axis.high))) continue;
    if (!std::isfinite(value)) csv_.refuse_field(columns_.field_of(column), "a position must be a finite number");
    csv_.refuse_field(
        columns_.field_of(column),
        fmt::format("{} is outside the space, which runs from {} to {}{}; move it, or --set a larger space",
                    engine::to_text(geometry.scalar, table.cell(rows, column, row)), axis.low, closed ? "" : "below ",
                    axis.high));
  }
}

}  // namespace lockstep::record
