// Decides which of a file's columns fills which of a table's, and accounts for all the others.
#pragma once

#include "engine/schema/schema.hpp"
#include "record/column_choices.hpp"
#include "record/csv_reader.hpp"

namespace lockstep::record {

/// Whether a file must have this column.
bool is_required(const engine::TableInfo& table, std::size_t column);

/// The names to look for in the header of a table's file.
WantedNames wanted_names(const engine::TableInfo& table, const ColumnChoice& choice);

class ColumnMatch {
 public:
  /// Refuses a file that lacks a required column, or has one that was probably meant for an optional one.
  ColumnMatch(const engine::Schema& schema, const engine::TableInfo& table, const ColumnChoice& choice,
              const CsvReader& csv);

  /// The field that holds a column, or `none`. Presence tables follow the table's other columns.
  [[nodiscard]] u32 field_of(std::size_t column) const { return fields_[column]; }
  /// What the user's choices changed, as "source=2, target=3"; empty if nothing.
  [[nodiscard]] std::string describe_choices() const;

  /// Sees each row, to learn which of the columns that have no name hold anything.
  void note(Record record, u64 row) {
    if (!blank_.empty() || is_index_) note_unnamed(record, row);
  }
  /// Once the rows are read: refuses to number them if an unread column might hold the ids that a network uses.
  void check_rows_may_be_numbered() const;
  /// Once the rows are read: names the columns that were left unread, unless the user has said to ignore them.
  void warn_of_unread() const;

 private:
  void apply_mapping();
  void find_by_names();
  void find_ends(const std::string& nodes);
  void apply_ignoring();
  void check_required() const;
  void check_unread(u32 field) const;
  void note_unnamed(Record record, u64 row);

  /// The fields that are not yet taken and have this name, however it is spelt.
  [[nodiscard]] std::vector<u32> fields_called(const std::string& name) const;
  /// The fields that an option's header or position stands for; at least one.
  [[nodiscard]] std::vector<u32> fields_given(const std::string& given, const std::string& option) const;
  [[nodiscard]] bool is_taken(u32 field) const { return std::ranges::count(fields_, field) != 0; }
  [[nodiscard]] std::string label(u32 field) const;
  [[nodiscard]] std::string list_columns() const;
  [[nodiscard]] std::string option_to_map(std::size_t column, u32 field) const;
  [[nodiscard]] std::string option_to_ignore(u32 field) const;
  [[nodiscard]] std::string as_argument(const std::string& prefix, u32 field) const;
  [[noreturn]] void refuse(std::string_view what) const { csv_.refuse_at(header_.line, what); }

  const engine::TableInfo& table_;
  const ColumnChoice& choice_;
  const CsvReader& csv_;
  const Header& header_;
  std::vector<std::string> names_, plain_headers_;
  std::vector<u32> fields_;
  std::set<std::size_t> chosen_;  // Columns whose field the user has set or taken away.
  std::set<u32> ignored_, unread_;
  std::vector<u32> blank_;  // Unread fields that have had neither a name nor a value so far.
  bool is_index_ = false;   // The first field has no name and counts the rows from 0, as pandas writes it.
  bool ends_are_guessed_ = false;
};

}  // namespace lockstep::record
