#include "record/header.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <set>

#include "record/number_reader.hpp"

namespace lockstep::record {
namespace {

constexpr u64 latest_header_line = 200;
constexpr std::size_t sampled_bytes = std::size_t{1} << 17;

/// A file's first records, as one delimiter splits them.
class Opening {
 public:
  struct Line {
    u64 number = 0;
    std::vector<std::string> fields;
    bool has_mark = false;  ///< It starts as a comment does.
    std::size_t values = 0;
  };

  Opening(std::string_view head, Dialect chosen) : dialect(chosen) {
    Splitter splitter(dialect);
    Batch batch;
    for (const std::string_view piece : {head.substr(0, sampled_bytes), std::string_view()}) {
      splitter.feed(piece, batch);
      batch.for_each([&](u64 number, Record record) {
        if (number > latest_header_line + 1) return;
        Line& line = lines.emplace_back(Line{number, {}, dialect.starts_with_mark(record[0])});
        for (const std::string_view field : record) line.fields.emplace_back(trimmed(field));
        for (const std::string& field : line.fields) {
          if (field.starts_with('{')) break;
          line.values += is_value(field) ? 1 : 0;
        }
      });
    }
  }

  [[nodiscard]] Header header_on(const Line& line) const {
    Header header{dialect, line.number, line.fields, line.has_mark};
    if (!line.has_mark) return header;
    std::string& first = header.names.front();
    first.erase(0, first.find_first_not_of(std::string(dialect.comment_marks) + ' '));
    if (first.empty() && dialect.delimiter == ' ') header.names.erase(header.names.begin());
    return header;
  }

  Dialect dialect;
  std::vector<Line> lines;
};

std::size_t names_in(const Header& header, const std::vector<std::string>& names) {
  std::set<std::string> present;
  for (const std::string& name : header.names) present.insert(plain_name(name));
  return static_cast<std::size_t>(
      std::ranges::count_if(names, [&](const auto& name) { return present.contains(name); }));
}

std::optional<Header> header_by_names(const std::vector<Opening>& openings, const WantedNames& wanted) {
  std::vector<std::string> required;
  std::ranges::transform(wanted.required, std::back_inserter(required), plain_name);
  std::vector<std::string> all = required;
  std::ranges::transform(wanted.optional, std::back_inserter(all), plain_name);
  Header best;
  std::size_t most = 0;
  for (const Opening& opening : openings) {
    for (const Opening::Line& line : opening.lines) {
      Header header = opening.header_on(line);
      const std::size_t known = names_in(header, all);
      // A comment may name the columns too, and then gives way.
      if (known == 0 || known < most || (known == most && !best.is_comment)) continue;
      most = known;
      best = std::move(header);
    }
  }
  if (most == 0 || names_in(best, required) < required.size()) return std::nullopt;
  return best;
}

/// The comment on a line, if under some delimiter it has a name for each of these columns and no number.
std::optional<Header> comment_as_header(const std::vector<Opening>& openings, u64 number, std::size_t columns) {
  for (const Opening& opening : openings) {
    const auto line = std::ranges::find(opening.lines, number, &Opening::Line::number);
    if (line == opening.lines.end() || line->values != 0) continue;
    Header header = opening.header_on(*line);
    while (!header.names.empty() && header.names.back().empty()) header.names.pop_back();
    if (header.names.size() == columns) return header;
  }
  return std::nullopt;
}

Header header_above(const std::vector<Opening>& openings, const Opening& opening, std::size_t first_row) {
  const std::vector<std::string>& texts = opening.lines[first_row].fields;
  std::vector<std::string_view> fields(texts.begin(), texts.end());
  while (fields.back().empty()) fields.pop_back();
  const bool has_attributes = fields.back().ends_with('}');
  drop_inner_attributes(fields);

  const auto above = std::span(opening.lines).first(first_row);
  const auto text =
      std::find_if(above.rbegin(), above.rend(), [](const auto& line) { return !line.has_mark && line.values == 0; });
  const bool is_names = text != above.rend();
  const auto is_filled = [](const std::string& field) { return !field.empty(); };
  // A line that is too short to name the columns is a title, if a comment below it names them.
  const bool names_all = is_names && std::ranges::count_if(text->fields, is_filled) >= std::ssize(fields);
  std::optional<Header> header;
  if (!above.empty() && above.back().has_mark && !names_all)
    header = comment_as_header(openings, above.back().number, fields.size());
  if (!header && is_names) return opening.header_on(*text);
  if (!header) header = Header{.names = std::vector<std::string>(fields.size())};
  header->dialect = opening.dialect;
  header->has_attributes = has_attributes;
  return *header;
}

/// The delimiter is the one that finds the most numbers in a first row, or as many in an earlier one.
std::optional<Header> header_by_rows(const std::vector<Opening>& openings, std::size_t least_values) {
  std::optional<Header> best;
  const Opening::Line* first = nullptr;
  for (const Opening& opening : openings) {
    const auto row = std::ranges::find_if(
        opening.lines, [&](const Opening::Line& line) { return !line.has_mark && line.values >= least_values; });
    if (row == opening.lines.end() || (first != nullptr && row->values < first->values)) continue;
    // A title may have numbers in it too, but seldom starts with one.
    const bool is_earlier = first == nullptr || (row->number < first->number && is_value(row->fields[0]));
    if (!is_earlier && row->values == first->values) continue;
    first = &*row;
    best = header_above(openings, opening, static_cast<std::size_t>(row - opening.lines.begin()));
  }
  return best;
}

/// In an edge list of names, the first line is an edge if one of its names is an end of a later one too.
bool is_edge(const Opening& opening, const Opening::Line& first) {
  if (first.fields.size() < 2) return false;
  const auto shares_an_end = [&](const Opening::Line& line) {
    return &line > &first && line.fields.size() >= 2 &&
           std::find_first_of(line.fields.begin(), line.fields.begin() + 2, first.fields.begin(),
                              first.fields.begin() + 2) != line.fields.begin() + 2;
  };
  return first.fields.back().ends_with('}') || std::ranges::any_of(opening.lines, shares_an_end);
}

/// With no row of numbers to go by, the first line that is not a comment, split into the most fields.
Header header_on_top(const std::vector<Opening>& openings, bool is_edge_list) {
  Header best;
  for (const Opening& opening : openings) {
    const auto line = std::ranges::find(opening.lines, false, &Opening::Line::has_mark);
    // A space after each comma does not make spaces the delimiter.
    if (line == opening.lines.end() || (opening.dialect.delimiter == ' ' && best.names.size() > 1)) continue;
    if (line->fields.size() <= best.names.size()) continue;
    if (is_edge_list && is_edge(opening, *line)) {
      best = header_above(openings, opening, static_cast<std::size_t>(line - opening.lines.begin()));
      continue;
    }
    best = line->values == 0 ? opening.header_on(*line)
                             : Header{opening.dialect, 0, std::vector<std::string>(line->fields.size())};
    best.is_guessed = best.line != 0;
  }
  return best;
}

}  // namespace

Header find_header(std::string_view head, const WantedNames& wanted) {
  const auto split = [&](std::string_view delimiters, const char* comment_marks) {
    std::vector<Opening> openings;
    for (const char delimiter : delimiters) openings.emplace_back(head, Dialect{delimiter, comment_marks});
    return openings;
  };
  // Not between spaces, where any sentence about the columns would match.
  if (std::optional<Header> header = header_by_names(split(",;\t|", "#"), wanted)) return *header;
  // The comma loses a tie, since 1,5;2,5 has two numbers either way.
  const std::vector<Opening> openings = split(";\t|, ", head.starts_with('%') ? "#%" : "#");
  if (std::optional<Header> header = header_by_rows(openings, wanted.least_values)) return *header;
  return header_on_top(openings, wanted.is_edge_list);
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char c : trimmed(name)) {
    if (std::string_view(" _-#\t\r\n").find(static_cast<char>(c)) == std::string_view::npos)
      plain += static_cast<char>(std::tolower(c));
  }
  return plain;
}

}  // namespace lockstep::record
