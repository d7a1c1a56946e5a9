#include "record/column_match.hpp"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>

#include "engine/base/errors.hpp"

namespace lockstep::record {
namespace {

using engine::none;
using engine::TableInfo;

// Both lists are in the spelling of plain_name.
constexpr auto usual_ends = std::to_array<std::pair<const char*, const char*>>({
    {"from", "to"},
    {"fromid", "toid"},
    {"fromnode", "tonode"},
    {"fromnodeid", "tonodeid"},
    {"sourceid", "targetid"},
    {"src", "dst"},
    {"u", "v"},
    {"i", "j"},
    {"p1", "p2"},
    {"id1", "id2"},
    {"node1", "node2"},
});
constexpr std::array usual_ids{"uid", "pid", "nodeid", "agentid", "identifier", "node", "who"};

std::vector<std::string> column_names(const TableInfo& table) {
  std::vector<std::string> names = engine::names_of(std::span(table.columns).first(table.presences_column()));
  for (const engine::PresenceInfo& presence : table.presences) names.push_back(presence.name);
  return names;
}

bool is_loadable(const TableInfo& table, std::size_t column) { return column != 0 || table.shows_ids(); }

bool is_position(std::string_view given) { return given.find_first_not_of("0123456789") == std::string_view::npos; }

bool is_likely_id(const std::string& header, const std::string& table) {
  std::vector<std::string> words;
  boost::split(words, engine::snake_case(header), boost::is_any_of(" _-.:"));
  const std::string plain = plain_name(header);
  return std::ranges::count(words, "id") != 0 || std::ranges::count(usual_ids, plain) != 0 ||
         plain == plain_name(table) || plain == plain_name(table) + "id";
}

}  // namespace

bool is_required(const TableInfo& table, std::size_t column) {
  if (column == 0 || column >= table.presences_column()) return column == 0 && table.is_network();
  const u32 placing = table.kind == engine::TableKind::lookup ? 0 : table.position;
  if (placing != none && column - table.components[placing].first < table.components[placing].count) return true;
  return !table.columns[column].has_default && table.presence_of(static_cast<u32>(column)) == 0;
}

WantedNames wanted_names(const TableInfo& table, const ColumnChoice& choice) {
  const std::vector<std::string> names = column_names(table);
  WantedNames wanted;
  std::size_t values = 0;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const auto mapped = choice.mapped.find(names[column]);
    const bool is_needed = is_required(table, column) || mapped != choice.mapped.end();
    values += is_required(table, column) ? 1 : 0;
    if (mapped != choice.mapped.end() && is_position(mapped->second)) continue;
    (is_needed ? wanted.required : wanted.optional)
        .push_back(mapped == choice.mapped.end() ? names[column] : mapped->second);
  }
  wanted.is_edge_list = table.is_network();
  wanted.least_values = std::clamp<std::size_t>(values, 1, 2);
  return wanted;
}

ColumnMatch::ColumnMatch(const engine::Schema& schema, const TableInfo& table, const ColumnChoice& choice,
                         const CsvReader& csv)
    : table_(table),
      choice_(choice),
      csv_(csv),
      header_(csv.header()),
      names_(column_names(table)),
      fields_(names_.size(), none) {
  std::ranges::transform(header_.names, std::back_inserter(plain_headers_), plain_name);
  if (!header_.names.empty()) {
    apply_mapping();
    find_by_names();
    if (table.is_network() && fields_[0] == none && fields_[1] == none) find_ends(schema.tables[table.ends[0]].name);
    apply_ignoring();
  }
  for (u32 field = 0; field < header_.names.size(); ++field) {
    if (is_taken(field) || ignored_.contains(field)) continue;
    if (header_.names[field].empty()) {
      blank_.push_back(field);
    } else {
      unread_.insert(field);
    }
  }
  is_index_ = !blank_.empty() && blank_.front() == 0;
  check_required();
  const bool is_by_position = table.is_network() && std::ranges::any_of(choice.mapped, [](const auto& each) {
                                return is_position(each.second);
                              });
  if (is_by_position && header_.is_guessed)
    csv.warn_at(header_.line, "this line is taken for a header, and not for an edge");
  for (const u32 field : unread_) check_unread(field);
}

void ColumnMatch::apply_mapping() {
  for (const auto& [name, given] : choice_.mapped) {
    const std::string option = fmt::format("--column {}.{}={}", table_.name, name, given);
    const auto loadable = std::span(names_).subspan(is_loadable(table_, 0) ? 0 : 1);
    if (std::ranges::count(loadable, name) == 0)
      engine::refuse("{}: table {} has no column '{}'; {}", option, table_.name, name, engine::suggest(name, loadable));
    const std::vector<u32> fields = fields_given(given, option);
    if (fields.size() > 1) refuse(fmt::format("{}: two columns are called that; give a position instead", option));
    if (is_taken(fields[0])) refuse(fmt::format("{}: another --column takes {} too", option, label(fields[0])));
    const auto column = static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    fields_[column] = fields[0];
    chosen_.insert(column);
  }
}

void ColumnMatch::find_by_names() {
  for (std::size_t column = 0; column < names_.size(); ++column) {
    if (fields_[column] != none || !is_loadable(table_, column)) continue;
    std::vector<u32> fields = fields_called(names_[column]);
    // A table may have both `size` and `Size`.
    std::erase_if(fields, [&](u32 field) {
      return header_.names[field] != names_[column] && std::ranges::count(names_, header_.names[field]) != 0;
    });
    if (fields.size() > 1) {
      refuse(fmt::format("two columns are called {}; choose one by its position, as in --column {}.{}={}",
                         names_[column], table_.name, names_[column], fields[0] + 1));
    }
    if (!fields.empty()) fields_[column] = fields[0];
  }
  // An export of chosen ticks starts with a column `tick`, and so renames a table's own.
  if (const auto own = std::ranges::find(fields_, 0U); own != fields_.end() && header_.names[0] == "tick") {
    const std::vector<u32> renamed = fields_called("tick_2");
    if (renamed.size() == 1 && !chosen_.contains(static_cast<std::size_t>(own - fields_.begin()))) *own = renamed[0];
  }
}

/// A network's ends go by one pair of the usual names, or are the first two columns of a file that has no names.
void ColumnMatch::find_ends(const std::string& nodes) {
  std::vector<std::pair<std::string, std::string>> pairs(usual_ends.begin(), usual_ends.end());
  engine::intern(pairs, {plain_name(nodes) + '1', plain_name(nodes) + '2'});
  std::vector<std::pair<u32, u32>> found;
  for (const auto& [one, other] : pairs) {
    for (const u32 source : fields_called(one)) {
      for (const u32 target : fields_called(other)) found.emplace_back(source, target);
    }
  }
  constexpr std::size_t most_unnamed = 4;  // With a weight and a time. A wider file may be a matrix.
  // A comment of two words may be a title, and two columns leave no choice.
  const bool has_no_names = header_.line == 0 || (header_.is_comment && header_.names.size() == 2);
  if (found.empty() && has_no_names && header_.names.size() >= 2 && header_.names.size() <= most_unnamed)
    found.emplace_back(0, 1);
  if (found.size() != 1) return;
  std::tie(fields_[0], fields_[1]) = found[0];
  ends_are_guessed_ = true;
  // With no names to go by, an edge's data follows its ends in order.
  for (u32 column = 2; header_.line == 0 && !header_.has_attributes &&
                       column < std::min<std::size_t>(names_.size(), header_.names.size());
       ++column) {
    if (fields_[column] == none && !is_taken(column) && !choice_.ignored.contains(fmt::to_string(column + 1)))
      fields_[column] = column;
  }
}

void ColumnMatch::apply_ignoring() {
  for (const std::string& given : choice_.ignored) {
    const std::string option = fmt::format("--ignore-column {}.{}", table_.name, given);
    for (const u32 field : fields_given(given, option)) {
      ignored_.insert(field);
      const auto column = static_cast<std::size_t>(std::ranges::find(fields_, field) - fields_.begin());
      if (column == fields_.size()) continue;
      if (is_required(table_, column) || chosen_.contains(column))
        refuse(fmt::format("{}: {} is read as the table's column {}", option, label(field), names_[column]));
      fields_[column] = none;
      chosen_.insert(column);
    }
  }
}

void ColumnMatch::check_required() const {
  std::vector<std::size_t> missing;
  std::vector<std::string> names;
  for (std::size_t column = 0; column < names_.size(); ++column) {
    if (fields_[column] != none || !is_required(table_, column)) continue;
    missing.push_back(column);
    names.push_back(names_[column]);
  }
  if (missing.empty() && std::ranges::any_of(fields_, [](u32 field) { return field != none; })) return;
  if (missing.empty()) {
    if (!chosen_.empty()) return;
    refuse(fmt::format("it has no header row that names any column of table {}: {}", table_.name,
                       fmt::join(names_, ", ")));
  }
  const std::string needed = fmt::format("table {} needs {} {}", table_.name,
                                         names.size() == 1 ? "a column" : "the columns", fmt::join(names, ", "));
  if (header_.names.empty()) refuse("it has no header row and no rows; " + needed);
  std::vector<std::string> spare;
  for (const u32 field : unread_) spare.push_back(header_.names[field]);
  // One letter is near any other.
  if (const auto likely = engine::closest(names[0], spare); likely && names[0].size() > 1) {
    const auto field = static_cast<u32>(std::ranges::find(header_.names, *likely) - header_.names.begin());
    refuse(fmt::format("{}; did you mean that by '{}'? Then rename it, or give {}", needed, shortened(*likely),
                       option_to_map(missing[0], field)));
  }
  refuse(fmt::format("{}, and {}; say which is which with --column {}.{}={}", needed, list_columns(), table_.name,
                     names[0], header_.line == 0 ? "POSITION, counted from 1" : "HEADER"));
}

void ColumnMatch::check_unread(u32 field) const {
  const std::string& header = header_.names[field];
  if (field == 0 && header == "tick") return;  // From an export of chosen ticks.
  const auto refuse_as = [&](std::size_t column, std::string_view likeness) {
    refuse(fmt::format("{} {}; read it so with {}, or leave it out with {}", label(field), likeness,
                       option_to_map(column, field), option_to_ignore(field)));
  };
  const auto is_absent = [&](std::size_t column) { return fields_[column] == none && !chosen_.contains(column); };
  if (is_absent(0) && is_loadable(table_, 0) && is_likely_id(header, table_.name))
    refuse_as(0, "may hold the ids, as there is no column id");
  for (std::size_t column = 1; column < names_.size(); ++column) {
    if (!is_absent(column)) continue;
    const std::array name{plain_name(names_[column])};
    if (name[0].size() > 2 && engine::closest(plain_headers_[field], name))
      refuse_as(column, fmt::format("may be meant for {}, which the file lacks", names_[column]));
  }
}

void ColumnMatch::note_unnamed(Record record, u64 row) {
  is_index_ = is_index_ && record[0] == fmt::to_string(row);
  const auto is_filled = [&](u32 field) { return !record[field].empty() && record[field] != "{}"; };
  std::ranges::copy_if(blank_, std::inserter(unread_, unread_.end()), is_filled);
  std::erase_if(blank_, is_filled);
}

void ColumnMatch::check_rows_may_be_numbered() const {
  for (const u32 field : unread_) {
    if (field == 0 && is_index_) continue;
    refuse(fmt::format(
        "a network names each {} by id, and there is no column id; if that is {}, give {}, and otherwise {}",
        table_.name, label(field), option_to_map(0, field), option_to_ignore(field)));
  }
}

void ColumnMatch::warn_of_unread() const {
  if (unread_.empty()) return;
  std::vector<std::string> labels;
  for (const u32 field : unread_) labels.push_back(label(field));
  const std::string reading =
      ends_are_guessed_ ? fmt::format("reads {} and {}, and ", label(fields_[0]), label(fields_[1])) : "";
  csv_.warn_at(0, fmt::format("table {} {}ignores {}; if that is meant, give {}{}", table_.name, reading,
                              fmt::join(labels, ", "), option_to_ignore(*unread_.begin()),
                              labels.size() == 1 ? "" : " and so on"));
}

std::string ColumnMatch::describe_choices() const {
  std::vector<std::string> parts;
  for (const std::size_t column : chosen_) {
    const u32 field = fields_[column];
    parts.push_back(fmt::format("{}={}", names_[column], field == none ? "none" : fmt::to_string(field + 1)));
  }
  if (choice_.has_text_ids) parts.emplace_back("text ids");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<u32> ColumnMatch::fields_called(const std::string& name) const {
  const std::string plain = plain_name(name);
  std::vector<u32> fields;
  for (u32 field = 0; field < plain_headers_.size(); ++field) {
    if (plain_headers_[field] == plain && !header_.names[field].empty() && !is_taken(field)) fields.push_back(field);
  }
  return fields;
}

std::vector<u32> ColumnMatch::fields_given(const std::string& given, const std::string& option) const {
  std::vector<u32> exact;
  std::vector<u32> alike;
  const std::string plain = plain_name(given);
  for (u32 field = 0; field < plain_headers_.size(); ++field) {
    if (given == (is_position(given) ? fmt::to_string(field + 1) : header_.names[field])) exact.push_back(field);
    if (!is_position(given) && !plain.empty() && plain == plain_headers_[field]) alike.push_back(field);
  }
  if (exact.empty() && alike.empty())
    refuse(fmt::format("{} names no column, by header or by position from 1; {}", option, list_columns()));
  return exact.empty() ? alike : exact;
}

std::string ColumnMatch::label(u32 field) const {
  const std::string& name = header_.names[field];
  return name.empty() ? fmt::format("column {}", field + 1) : fmt::format("column '{}'", shortened(name));
}

std::string ColumnMatch::list_columns() const {
  const std::size_t count = header_.names.size();
  if (header_.line == 0)
    return fmt::format("the file has no header row, and {} column{}", count, count == 1 ? "" : "s");
  constexpr std::size_t most = 30;
  std::vector<std::string> names;
  for (const std::string& name : std::span(header_.names).first(std::min(count, most)))
    names.push_back('\'' + shortened(name) + '\'');
  return fmt::format("the file has {}{}", fmt::join(names, ", "), count > most ? " and more" : "");
}

/// By position where a shell or the option would not take the header as it is.
std::string ColumnMatch::as_argument(const std::string& prefix, u32 field) const {
  const std::string& name = header_.names[field];
  const auto is_safe = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c >= 0x80; };
  const bool by_name = !is_position(name) && std::ranges::all_of(name, is_safe) && name == shortened(name);
  return prefix + (by_name ? name : fmt::to_string(field + 1));
}

std::string ColumnMatch::option_to_map(std::size_t column, u32 field) const {
  return as_argument(fmt::format("--column {}.{}=", table_.name, names_[column]), field);
}

std::string ColumnMatch::option_to_ignore(u32 field) const {
  return as_argument(fmt::format("--ignore-column {}.", table_.name), field);
}

}  // namespace lockstep::record
