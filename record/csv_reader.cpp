#include "record/csv_reader.hpp"

#include <csv.h>
#include <xxhash.h>

#include <cctype>
#include <cmath>
#include <future>

#include "engine/names.hpp"

namespace lockstep::record {
namespace {

using engine::Scalar;

constexpr std::size_t piece_bytes = std::size_t{1} << 20;
constexpr std::size_t longest_record = std::size_t{1} << 20;
constexpr u64 latest_header_line = 200;

/// The records that one piece of a file completes.
struct Batch {
  struct Entry {
    u64 line;
    std::size_t end;  ///< In `ends`.
  };

  void for_each(auto take) const {
    std::vector<std::string_view> fields;
    std::size_t field = 0;
    for (std::size_t begin = 0; const auto& [line, end] : records) {
      for (fields.clear(); field < end; begin = ends[field++])
        fields.emplace_back(text.data() + begin, ends[field] - begin);
      take(line, fields);
    }
  }

  std::string text;  ///< The fields, end to end.
  std::vector<std::size_t> ends;
  std::vector<Entry> records;
};

/// Gathers libcsv's fields into records, and counts lines.
class Splitter {
 public:
  explicit Splitter(char delimiter) {
    csv_init(&parser_, strict);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
    csv_set_blk_size(&parser_, 1 << 16);
    if (delimiter == '\t') csv_set_space_func(&parser_, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  }
  ~Splitter() { csv_free(&parser_); }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;

  /// Refills a batch. An empty piece ends the file.
  void feed(std::string_view piece, Batch& batch) {
    // With this much room the callbacks cannot throw, which they must not across the C library.
    open_.text.resize(used_ + csv_get_buffer_size(&parser_) + piece.size());
    open_.ends.reserve(open_.ends.size() + piece.size() + 1);
    open_.records.reserve(piece.size() + 1);
    if (piece.empty()) {
      // Outside quotes, a line end completes the last record.
      terminator_ = 0;
      parse("\n");
      left_open = terminator_ == 0;
    }
    parse(piece);
    std::swap(batch, open_);
    const std::size_t begun = std::exchange(record_begin_, 0);
    open_.text.replace(0, used_ - begun, batch.text, begun, used_ - begun);
    open_.ends.assign(batch.ends.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_field_, 0)),
                      batch.ends.end());
    for (std::size_t& end : open_.ends) end -= begun;
    open_.records.clear();
    used_ -= begun;
  }

  [[nodiscard]] u64 line() const { return line_; }
  [[nodiscard]] std::size_t pending_bytes() { return used_ + open_.ends.size() + csv_get_buffer_size(&parser_); }

  bool left_open = false;  ///< The file ended within quotes.
  u64 tangled_line = 0;    ///< The first record that has a stray quote and runs over several lines.

 private:
  static constexpr unsigned char lenient = CSV_REPALL_NL, strict = lenient | CSV_STRICT;

  // A stray quote stays as text, which is safe unless it has joined lines.
  void parse(std::string_view text) {
    while (!(text = text.substr(csv_parse(&parser_, text.data(), text.size(), on_field, on_record, this))).empty()) {
      if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
      has_stray_quote_ = true;
      csv_set_opts(&parser_, lenient);
      text.remove_prefix(csv_parse(&parser_, text.data(), 1, on_field, on_record, this));
      csv_set_opts(&parser_, strict);
    }
  }

  static void on_field(void* data, std::size_t size, void* context) {
    auto& self = *static_cast<Splitter*>(context);
    std::copy_n(static_cast<const char*>(data), size, self.open_.text.data() + self.used_);
    self.open_.ends.push_back(self.used_ += size);
  }

  static void on_record(int terminator, void* context) { static_cast<Splitter*>(context)->end_record(terminator); }

  void end_record(int terminator) {
    const bool ends_crlf =
        std::exchange(terminator_, terminator) == '\r' && terminator == '\n' && open_.ends.size() == first_field_;
    const std::string_view text(open_.text.data() + record_begin_, used_ - record_begin_);
    text.empty() ? open_.ends.resize(first_field_) : open_.records.push_back({line_, open_.ends.size()});
    if (std::exchange(has_stray_quote_, false) && tangled_line == 0 &&
        text.find_first_of("\r\n") != std::string_view::npos)
      tangled_line = line_;
    line_ += ends_crlf ? 0 : 1;
    if (text.find('\n') != std::string_view::npos) line_ += static_cast<u64>(std::ranges::count(text, '\n'));
    first_field_ = open_.ends.size();
    record_begin_ = used_;
  }

  csv_parser parser_{};
  Batch open_;
  std::size_t used_ = 0, record_begin_ = 0, first_field_ = 0;
  u64 line_ = 1;
  int terminator_ = 0;
  bool has_stray_quote_ = false;
};

/// Like 1,234 or 12.345, where the mark could be either kind of separator.
bool could_be_grouped(std::string_view text, std::size_t mark) {
  const std::size_t first = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  return mark > first && mark <= first + 3 && text[first] != '0' && text.size() == mark + 4 &&
         std::all_of(text.end() - 3, text.end(), [](unsigned char c) { return std::isdigit(c) != 0; });
}

/// Drops spaces that libcsv leaves: those within quotes, and the no-break ones of spreadsheets.
std::string_view trimmed(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < 0x7F; };
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : {" ", "\xC2\xA0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// Of a record that starts with #, which a colour such as #ff0000 and a spreadsheet's #N/A do too.
bool is_comment(CsvReader::Record fields, std::size_t columns) {
  if (fields[0] == "#" || fields[0].starts_with("# ") || fields[0].starts_with("##")) return true;
  return std::ranges::all_of(fields.subspan(1), &std::string_view::empty) &&
         (fields.size() < columns || fields[0].find(' ') != std::string_view::npos);
}

/// With a decimal point and a plain minus sign.
std::string respelt(std::string_view number) {
  std::string text(number);
  std::ranges::replace(text, ',', '.');
  if (const std::string_view minus = "\xE2\x88\x92"; text.starts_with(minus)) text.replace(0, minus.size(), "-");
  return text;
}

/// Like 1.23457E+11, which is how a spreadsheet shows and saves a whole number of twelve digits or more.
bool is_rounded_whole(std::string_view text) {
  constexpr std::size_t digits = 12;
  double value = 0;
  return text.find_first_of("eE") <= digits && engine::parse_scalar(Scalar::f64, respelt(text), &value) &&
         std::abs(value) >= 1e11;
}

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 40;
  const std::size_t end = std::min(text.find_first_of("\r\n"), longest);
  return std::string(text.substr(0, end)) + (end < text.size() ? "..." : "");
}

}  // namespace

std::string CsvReader::plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char c : trimmed(name)) {
    if (std::string_view(" _-#\t\r\n").find(static_cast<char>(c)) == std::string_view::npos)
      plain += static_cast<char>(std::tolower(c));
  }
  return plain;
}

CsvReader::CsvReader(fs::path path, const std::vector<std::string>& names)
    : path_(std::move(path)), file_(path_, "rb"), head_(piece_bytes, '\0') {
  head_.resize(file_.read(head_.data(), head_.size()));
  if (head_.find('\0') != std::string::npos)
    engine::refuse("{} is not UTF-8 text; save it as \"CSV UTF-8\"", path_.string());
  if (head_.starts_with("\xEF\xBB\xBF")) head_.erase(0, 3);
  find_header(names);
}

u64 CsvReader::likely_rows() const {
  return static_cast<u64>(std::ranges::count(head_, '\n')) * file_.size() / (head_.size() + 1);
}

void CsvReader::find_header(const std::vector<std::string>& names) {
  std::vector<std::string> wanted;
  std::ranges::transform(names, std::back_inserter(wanted), plain_name);
  std::ptrdiff_t best = 0;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const auto consider = [&](u64 line, Record record) {
      if (line > latest_header_line) return;
      std::vector<std::string> header;
      std::ranges::transform(record, std::back_inserter(header), plain_name);
      const auto known =
          std::ranges::count_if(wanted, [&](const std::string& name) { return std::ranges::count(header, name) != 0; });
      // A comment may name the columns too, and then gives way.
      if (known == 0 || known < best || (known == best && !spelling_[0].starts_with('#'))) return;
      best = known;
      delimiter_ = delimiter;
      header_line_ = line;
      header_ = std::move(header);
      spelling_.assign(record.begin(), record.end());
    };
    Splitter splitter(delimiter);
    Batch batch;
    for (const std::string_view piece : {std::string_view(head_).substr(0, piece_bytes / 8), std::string_view()}) {
      splitter.feed(piece, batch);
      batch.for_each(consider);
    }
  }
  if (best == 0)
    engine::refuse("{} has no header row; it needs one that names the columns {}", path_.string(),
                   fmt::join(names, ", "));
}

bool CsvReader::tidy(u64 line, std::vector<std::string_view>& fields) {
  if (line <= header_line_) return false;
  if (fields[0].starts_with('#') && is_comment(fields, header_.size())) return false;
  line_ = line;
  for (std::string_view& field : fields) field = trimmed(field);
  if (fields.size() < header_.size()) fields.resize(header_.size());
  if (!std::ranges::all_of(std::span(fields).subspan(header_.size()), &std::string_view::empty))
    refuse_at(line, fmt::format("it has {} fields, and the header has {}", fields.size(), header_.size()));
  return !std::ranges::all_of(fields, &std::string_view::empty);
}

// A second thread splits the next piece while this one converts the last.
u64 CsvReader::read(const std::function<void(Record)>& take) {
  Splitter splitter(delimiter_);
  std::string piece = std::move(head_);
  u64 checksum = 0;
  const auto split = [&](Batch& batch) {
    checksum = XXH3_64bits_withSeed(piece.data(), piece.size(), checksum);
    splitter.feed(piece, batch);
    if (splitter.tangled_line != 0)
      refuse_at(splitter.tangled_line,
                "a quote here runs on into later lines; quote the whole field, and double each quote in it");
    if (splitter.left_open) refuse_at(splitter.line(), "a quote that opens here is never closed");
    if (piece.empty()) return false;
    if (splitter.pending_bytes() > 2 * longest_record)
      refuse_at(splitter.line(), "this row is over 1 MB long; is a quote left open?");
    piece.resize(piece_bytes);
    piece.resize(file_.read(piece.data(), piece.size()));
    return true;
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
  check_separators();
  return checksum;
}

void CsvReader::parse(std::string_view text, std::size_t field, Scalar scalar, void* value) {
  if (text.empty()) refuse_field(field, "it is empty");
  const bool is_float = scalar == Scalar::f32 || scalar == Scalar::f64;
  bool parsed = engine::parse_scalar(scalar, text, value);
  if (!parsed) {
    parsed = engine::parse_scalar(scalar, respelt(text), value);
    if (parsed) note_separator(text, field, !is_float);
  } else if (!is_float || !point_is_decimal_) {
    note_separator(text, field, !is_float);
  }
  if (!parsed) refuse_field(field, fmt::format("'{}' is not {}", shortened(text), engine::expectation_of(scalar)));
  if (is_float && std::isdigit(static_cast<unsigned char>(text.back())) == 0 &&
      !std::isfinite(engine::to_double(scalar, value)))
    refuse_field(field, fmt::format("'{}' is not a finite number", text));
}

void CsvReader::note_separator(std::string_view text, std::size_t field, bool is_whole) {
  const auto mark =
      static_cast<std::size_t>(std::ranges::find_if(text, [](char c) { return c == '.' || c == ','; }) - text.begin());
  if (mark == text.size()) return;
  const bool ambiguous = could_be_grouped(text, mark);
  if (is_whole && ambiguous)
    refuse_field(field, fmt::format("'{}' may or may not have a thousands separator; write it without one", text));
  if (is_whole && is_rounded_whole(text))
    refuse_field(field, fmt::format("'{}' may have been rounded by a spreadsheet; save it with all its digits", text));
  Sighting& sighting = text[mark] == ',' ? comma_ : point_;
  if (sighting.line == 0) sighting = {line_, std::string(text)};
  comma_is_decimal_ |= text[mark] == ',' && (!ambiguous || delimiter_ == ';');
  point_is_decimal_ |= text[mark] == '.' && (!ambiguous || delimiter_ != ';');
}

void CsvReader::check_separators() const {
  if (comma_.line != 0 && point_.line != 0) {
    refuse_at(comma_.line,
              fmt::format("'{}' has a comma, and '{}' on line {} has a point, so one may be a thousands separator; "
                          "write all decimals one way",
                          comma_.text, point_.text, point_.line));
  }
  if (point_.line != 0 && !point_is_decimal_)
    refuse_at(point_.line, fmt::format("between semicolons, the point in '{}' may mark decimals or thousands; use a "
                                       "decimal comma, and no thousands separator",
                                       point_.text));
  if (comma_.line != 0 && !comma_is_decimal_)
    refuse_at(comma_.line,
              fmt::format("the comma in '{}' may mark decimals or thousands; use a decimal point", comma_.text));
}

void CsvReader::refuse_at(u64 line, std::string_view what) const {
  engine::refuse("{}, line {}: {}", path_.string(), line, what);
}

void CsvReader::refuse_field(std::size_t field, std::string_view what) const {
  engine::refuse("{}, line {}, column {} ({}): {}", path_.string(), line_, field + 1, spelling_[field], what);
}

}  // namespace lockstep::record
