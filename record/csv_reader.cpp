#include "record/csv_reader.hpp"

#include <future>

#include "engine/base/errors.hpp"

namespace lockstep::record {

CsvReader::CsvReader(fs::path path, const WantedNames& wanted, Warn warn)
    : path_(std::move(path)),
      warn_(std::move(warn)),
      file_(path_),
      header_(find_header(file_.head(), wanted)),
      numbers_(header_.dialect.delimiter) {}

u64 CsvReader::likely_rows() const {
  return static_cast<u64>(std::ranges::count(file_.head(), '\n')) * file_.stored_bytes() / (file_.head().size() + 1);
}

// A second thread splits the next piece while this one converts the last.
u64 CsvReader::read(const std::function<void(Record)>& take) {
  constexpr std::size_t longest_record = std::size_t{1} << 20;
  Splitter splitter(header_.dialect);
  std::string piece;
  const auto split = [&](Batch& batch) {
    file_.next(piece);
    splitter.feed(piece, batch);
    if (splitter.tangled_line() != 0)
      refuse_at(splitter.tangled_line(),
                "a quote here runs on into later lines; quote the whole field, and double each quote in it");
    if (piece.empty() && splitter.is_in_quotes()) refuse_at(splitter.line(), "a quote that opens here is never closed");
    if (splitter.pending_bytes() > 2 * longest_record)
      refuse_at(splitter.line(), "this row is over 1 MB long; is a quote left open?");
    return !piece.empty();
  };
  Batch batch;
  Batch next;
  for (bool has_more = split(batch);; std::swap(batch, next)) {
    std::future<bool> splitting =
        has_more ? std::async(std::launch::async, split, std::ref(next)) : std::future<bool>();
    batch.for_each([&](u64 line, std::vector<std::string_view>& fields) {
      if (tidy(line, fields)) take(fields);
    });
    if (!has_more) break;
    has_more = splitting.get();
  }
  if (const std::optional<Remark> doubt = numbers_.doubt()) refuse_at(doubt->line, doubt->text);
  if (titles_ != 0) {
    warn_at(first_title_.line,
            fmt::format("'{}' is above the header, and is ignored{}", first_title_.text,
                        titles_ == 1 ? "" : fmt::format(", as are {} more lines there", titles_ - 1)));
  }
  if (const Remark& odd = numbers_.first_non_finite(); odd.line != 0)
    warn_at(odd.line, fmt::format("'{}' is not a finite number, and is loaded as it is, like any later one", odd.text));
  return file_.checksum();
}

bool CsvReader::tidy(u64 line, std::vector<std::string_view>& fields) {
  const std::size_t columns = header_.names.size();
  if (line <= header_.line) {
    if (line < header_.line) note_title(line, fields);
    return false;
  }
  if (header_.has_attributes) drop_inner_attributes(fields);
  if (header_.dialect.starts_with_mark(fields[0]) && header_.dialect.is_comment(fields, columns)) {
    // Its other lines, a neighbour and a weight, would pass for an edge list.
    if (header_.line == 0 && header_.dialect.delimiter == ' ' && fields.size() == 2 && is_value(fields[1]))
      refuse_at(line, "a comment that is one number names a node in igraph's LGL format; write an edge list instead");
    return false;
  }
  for (std::string_view& field : fields) field = trimmed(field);
  if (std::ranges::all_of(fields, &std::string_view::empty)) return false;
  line_ = line;
  // Between spaces an empty field leaves no trace, so there is no telling which one a short row lacks.
  if (fields.size() < columns && header_.dialect.delimiter != ' ') fields.resize(columns);
  record_ = fields;
  if (fields.size() < columns || !std::ranges::all_of(record_.subspan(columns), &std::string_view::empty)) {
    check_not_section();
    refuse_at(line, fmt::format("it has {} field{}, and {} {}", fields.size(), fields.size() == 1 ? "" : "s",
                                header_.line == 0 ? "other rows have" : "the header has", columns));
  }
  return true;
}

void CsvReader::note_title(u64 line, Record fields) {
  if (header_.dialect.starts_with_mark(fields[0]) || fields[0].starts_with("sep=")) return;
  if (fields.size() == header_.names.size() && std::ranges::all_of(fields, is_value)) {
    refuse_at(line, fmt::format("this looks like a row of data, but the header is below it, on line {}; move the "
                                "header to the top",
                                header_.line));
  }
  if (titles_ == 0) first_title_ = {line, shortened(*std::ranges::find_if_not(fields, &std::string_view::empty))};
  ++titles_;
}

/// A faulty row with no number in it, other than right below the header, is a title or a header itself.
void CsvReader::check_not_section() const {
  if (line_ == header_.line + 1 || header_.dialect.starts_with_mark(record_[0])) return;
  if (record_.size() == 1 && header_.names.size() == 1) return;
  if (std::ranges::any_of(record_, is_value)) return;
  refuse_at(line_, fmt::format("'{}' begins a line that has no numbers, so a second section or header seems to start "
                               "here; keep one table in each file, and nothing below it",
                               shortened(*std::ranges::find_if_not(record_, &std::string_view::empty))));
}

void CsvReader::parse(std::size_t field, engine::Scalar scalar, void* value) {
  try {
    numbers_.read(record_[field], scalar, value, line_);
  } catch (const UsageError& error) {
    check_not_section();
    const bool may_be_text_id = scalar == engine::Scalar::u64 && !record_[field].empty() && !is_value(record_[field]);
    refuse_field(field, error.what() + std::string(may_be_text_id ? "; if ids are text, give --text-ids TABLE" : ""));
  }
}

std::string CsvReader::place(u64 line) const {
  return line == 0 ? path_.string() : fmt::format("{}, line {}", path_.string(), line);
}

void CsvReader::warn_at(u64 line, std::string_view what) const { warn_(fmt::format("{}: {}", place(line), what)); }

void CsvReader::refuse_at(u64 line, std::string_view what) const { engine::refuse("{}: {}", place(line), what); }

void CsvReader::refuse_field(std::size_t field, std::string_view what) const {
  const std::string& name = header_.names[field];
  engine::refuse("{}, column {}{}: {}", place(line_), field + 1, name.empty() ? "" : " (" + shortened(name) + ')',
                 what);
}

}  // namespace lockstep::record
