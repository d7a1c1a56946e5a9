// One input file's rows, as they stand in it.
#pragma once

#include <unordered_map>

#include "record/column_match.hpp"

namespace lockstep::record {

/// The name and checksum of an input, with the choices that changed how it was read.
std::string describe_source(const fs::path& path, const std::string& choices, u64 checksum);

/// The texts of a column, in the order in which they first appear. Until they are resolved, its cells hold their
/// places.
struct ColumnTexts {
  std::vector<std::string> texts;
  std::vector<u32> first_rows;
  std::unordered_map<std::string, u32> places;
};

class TableFile {
 public:
  /// `text_columns` are read as text whatever they hold. Another column of ids is, if its first value is no number.
  TableFile(const engine::Schema& schema, const engine::TableInfo& info, const fs::path& path, ColumnChoice choice,
            const std::set<u32>& text_columns, const Warn& warn);

  [[nodiscard]] bool has_ids() const { return columns_.field_of(0) != engine::none; }
  [[nodiscard]] const ColumnMatch& columns() const { return columns_; }
  [[nodiscard]] u64 line_of(u32 row) const;
  void warn_of_row(u32 row, const std::string& what) const { csv_.warn_at(line_of(row), what); }
  [[noreturn]] void refuse_row(u32 row, const std::string& what) const { csv_.refuse_at(line_of(row), what); }

  /// Refuses the later of any two rows that have the same id.
  void check_unique(const std::function<std::string(Id)>& describe) const;
  /// Gives each cell of a column of texts the value of its text.
  void resolve(u32 column, std::span<const u64> values);

  const engine::TableInfo& table;
  engine::Rows rows;
  std::string source;
  std::map<u32, ColumnTexts> texts;
  std::map<u32, std::map<i64, std::string>> spellings;  ///< For a column of an enum, those that it has named.

 private:
  enum class Reading : u8 { number, undecided, text, day, enumerator };

  void add(Record record);
  /// Whether an empty cell of a column does.
  bool takes_default(u32 column);
  void read_cell(u32 column, std::string_view text, std::byte* cell);
  void read_text(u32 column, std::string_view text, std::byte* cell);
  void read_enum(u32 column, std::string_view text, std::byte* cell);
  u32 read_presences(Record record);
  void check_position(u32 row) const;

  ColumnChoice choice_;
  CsvReader csv_;
  ColumnMatch columns_;
  std::vector<u32> needs_presence_;  // For each column.
  std::vector<Reading> readings_;
  std::vector<std::pair<u32, u64>> line_jumps_;  // Rows that are not on the line after the last.
  std::set<u32> blank_columns_;
  u64 next_line_ = 0;
  bool has_warned_of_enum_ = false;
};

}  // namespace lockstep::record
