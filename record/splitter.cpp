#include "record/splitter.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::record {
namespace {

constexpr unsigned char lenient_quotes = CSV_REPALL_NL, strict_quotes = lenient_quotes | CSV_STRICT;
constexpr int no_line_end = -1;  // What csv_fini ends a record with.

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

}  // namespace

bool Dialect::opens_comment(std::string_view text) const {
  return starts_with_mark(text) &&
         (text.size() == 1 || text[1] == ' ' || text[1] == '\t' || text[1] == delimiter || text[1] == text[0]);
}

bool Dialect::is_comment(Record fields, std::size_t columns) const {
  if (!starts_with_mark(fields[0])) return false;
  if (opens_comment(fields[0])) return true;
  const auto has_digit = [](std::string_view field) { return field.find_first_of("0123456789") != std::string::npos; };
  if (delimiter == ' ') return fields.size() != columns || std::ranges::none_of(fields, has_digit);
  return std::ranges::all_of(fields.subspan(1), &std::string_view::empty) &&
         (fields.size() < columns || fields[0].find(' ') != std::string_view::npos);
}

Splitter::Splitter(Dialect dialect) : dialect_(dialect) {
  csv_init(&parser_, strict_quotes);
  csv_set_delim(&parser_, static_cast<unsigned char>(dialect.delimiter));
  csv_set_blk_size(&parser_, 1 << 16);
  if (dialect.delimiter == '\t') csv_set_space_func(&parser_, [](unsigned char c) { return c == ' ' ? 1 : 0; });
}

std::size_t Splitter::pending_bytes() {
  return used_ + open_.ends.size() + unfinished_line_.size() + csv_get_buffer_size(&parser_);
}

void Splitter::feed(std::string_view piece, Batch& batch) {
  if (piece.empty()) piece = "\n";  // Outside quotes, it completes the last record.
  // With this much room the callbacks cannot throw, which they must not across the C library.
  const std::size_t most = unfinished_line_.size() + piece.size();
  open_.text.resize(used_ + csv_get_buffer_size(&parser_) + most);
  open_.ends.reserve(open_.ends.size() + most + 1);
  open_.records.reserve(most + 1);
  // Lines are parsed whole, so that a comment is known for one before its quotes are met.
  if (const std::size_t first = piece.find_first_of("\r\n"); first != std::string_view::npos) {
    const std::size_t last = piece.find_last_of("\r\n");
    parse_lines(unfinished_line_.append(piece.substr(0, first + 1)));
    parse_lines(piece.substr(first + 1, last - first));
    unfinished_line_ = piece.substr(last + 1);
  } else {
    unfinished_line_ += piece;
  }
  hand_over(batch);
}

/// A comment ends with its line, even if it has opened a quote.
void Splitter::parse_lines(std::string_view text) {
  std::string without_tabs;
  if (dialect_.delimiter == ' ') {
    without_tabs = text;
    std::ranges::replace(without_tabs, '\t', ' ');
    text = without_tabs;
  }
  const auto is_indent = [&](char c) { return c == ' ' || (c == '\t' && dialect_.delimiter != '\t'); };
  const auto next_mark = [&](std::size_t from) {
    // One mark is the usual case, and is found many times faster.
    return dialect_.comment_marks[1] == '\0' ? text.find(dialect_.comment_marks[0], from)
                                             : text.find_first_of(dialect_.comment_marks, from);
  };
  std::size_t parsed = 0;
  for (std::size_t mark = next_mark(0); mark != std::string_view::npos; mark = next_mark(std::max(mark + 1, parsed))) {
    std::size_t begin = mark;
    while (begin > 0 && is_indent(text[begin - 1])) --begin;
    if (begin > 0 && !is_line_end(text[begin - 1])) continue;
    const std::size_t end = text.find_first_of("\r\n", mark);
    if (dialect_.delimiter != ' ' && !dialect_.opens_comment(text.substr(mark, end - mark))) continue;
    parse(text.substr(parsed, begin - parsed));
    parsed = begin;
    if (is_in_quotes()) continue;
    parse(text.substr(begin, end - begin));
    csv_fini(&parser_, on_field, on_record, this);
    parsed = end;
  }
  parse(text.substr(parsed));
}

// A stray quote stays as text, which is safe unless it has joined lines.
void Splitter::parse(std::string_view text) {
  for (;;) {
    text.remove_prefix(csv_parse(&parser_, text.data(), text.size(), on_field, on_record, this));
    if (text.empty()) return;
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    has_stray_quote_ = true;
    csv_set_opts(&parser_, lenient_quotes);
    text.remove_prefix(csv_parse(&parser_, text.data(), 1, on_field, on_record, this));
    csv_set_opts(&parser_, strict_quotes);
  }
}

/// Gives away the finished records, and keeps the fields of the one that is begun.
void Splitter::hand_over(Batch& batch) {
  std::swap(batch, open_);
  const std::size_t begun = std::exchange(record_begin_, 0);
  open_.text.replace(0, used_ - begun, batch.text, begun, used_ - begun);
  open_.ends.assign(batch.ends.begin() + static_cast<std::ptrdiff_t>(first_field_), batch.ends.end());
  first_field_ = 0;
  for (std::size_t& end : open_.ends) end -= begun;
  open_.records.clear();
  used_ -= begun;
}

void Splitter::on_field(void* data, std::size_t size, void* context) {
  auto& self = *static_cast<Splitter*>(context);
  if (size == 0 && self.dialect_.delimiter == ' ') return;
  std::copy_n(static_cast<const char*>(data), size, self.open_.text.data() + self.used_);
  self.used_ += size;
  self.open_.ends.push_back(self.used_);
}

void Splitter::on_record(int terminator, void* context) { static_cast<Splitter*>(context)->end_record(terminator); }

void Splitter::end_record(int terminator) {
  const bool ends_crlf = terminator_ == '\r' && terminator == '\n' && open_.ends.size() == first_field_;
  const std::string_view text(open_.text.data() + record_begin_, used_ - record_begin_);
  if (text.empty()) {
    open_.ends.resize(first_field_);
  } else {
    open_.records.push_back({line_, open_.ends.size()});
  }
  if (has_stray_quote_ && tangled_line_ == 0 && std::ranges::any_of(text, is_line_end)) tangled_line_ = line_;
  if (!ends_crlf && terminator != no_line_end) ++line_;
  if (text.find('\n') != std::string_view::npos) line_ += static_cast<u64>(std::ranges::count(text, '\n'));
  terminator_ = terminator;
  has_stray_quote_ = false;
  first_field_ = open_.ends.size();
  record_begin_ = used_;
}

std::string_view trimmed(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7F; };
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\xC2\xA0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 40;
  const std::size_t end = std::min(text.find_first_of("\r\n"), longest);
  return std::string(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

void drop_inner_attributes(std::vector<std::string_view>& fields) {
  if (!fields.back().ends_with('}')) return;
  const auto opening = std::ranges::find_if(fields, [](std::string_view field) { return field.starts_with('{'); });
  if (opening != fields.end()) fields.erase(opening + 1, fields.end());
}

}  // namespace lockstep::record
