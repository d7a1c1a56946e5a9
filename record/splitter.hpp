// Splits delimited text into records and fields, and counts lines.
#pragma once

#include <csv.h>

#include <span>
#include <string>
#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::record {

using Record = std::span<const std::string_view>;

struct Dialect {
  char delimiter = ',';  ///< A space stands for any run of spaces and tabs.
  const char* comment_marks = "#";

  [[nodiscard]] bool starts_with_mark(std::string_view text) const {
    return !text.empty() && (text[0] == comment_marks[0] || (text[0] == comment_marks[1] && text[0] != '\0'));
  }
  /// Whether a line or first field is a comment whatever follows. A colour such as #ff0000, and a spreadsheet's #N/A,
  /// start with a mark too.
  [[nodiscard]] bool opens_comment(std::string_view text) const;
  [[nodiscard]] bool is_comment(Record fields, std::size_t columns) const;
};

/// The records that one piece of a file completes.
struct Batch {
  struct Entry {
    u64 line;
    std::size_t end;  ///< In `ends`.
  };

  /// Calls `take(line, fields)`, which may change the vector of fields.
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

/// Leaves out records that have no text.
class Splitter {
 public:
  explicit Splitter(Dialect dialect);
  ~Splitter() { csv_free(&parser_); }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;

  /// Refills a batch. An empty piece ends the file.
  void feed(std::string_view piece, Batch& batch);

  [[nodiscard]] u64 line() const { return line_; }
  [[nodiscard]] std::size_t pending_bytes();
  [[nodiscard]] bool is_in_quotes() const { return parser_.quoted != 0; }
  /// The first record that has a stray quote and runs over several lines, or 0.
  [[nodiscard]] u64 tangled_line() const { return tangled_line_; }

 private:
  void parse_lines(std::string_view text);
  void parse(std::string_view text);
  void hand_over(Batch& batch);
  void end_record(int terminator);
  static void on_field(void* data, std::size_t size, void* context);
  static void on_record(int terminator, void* context);

  Dialect dialect_;
  csv_parser parser_{};
  std::string unfinished_line_;
  Batch open_;
  std::size_t used_ = 0, record_begin_ = 0, first_field_ = 0;
  u64 line_ = 1, tangled_line_ = 0;
  int terminator_ = 0;
  bool has_stray_quote_ = false;
};

/// Drops spaces that libcsv leaves: those within quotes, and the no-break ones of spreadsheets.
std::string_view trimmed(std::string_view text);

/// For a message.
std::string shortened(std::string_view text);

/// Makes one field of the dictionary that NetworkX ends a line with, which has delimiters in it.
void drop_inner_attributes(std::vector<std::string_view>& fields);

}  // namespace lockstep::record
