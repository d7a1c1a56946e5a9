// Streams a table out cell by cell, as CSV or as a NumPy array.
#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "engine/base/scalar.hpp"
#include "record/files.hpp"

namespace lockstep::record {

struct Column {
  std::string name;
  engine::Scalar scalar = engine::Scalar::u64;
  std::size_t letters = 0;  ///< If it holds text, the most bytes of any.
  bool is_id = false;       ///< Where a format has no blanks, a missing id is -1.

  static Column text(std::string name, std::size_t longest) {
    return {std::move(name), {}, std::max<std::size_t>(longest, 1)};
  }
};

/// A spreadsheet takes text that starts with one of these for a formula, so a CSV file has an apostrophe before it.
inline constexpr std::string_view formula_starts = "=+-@\t\r";

class TableWriter {
 public:
  virtual ~TableWriter() = default;

  /// A name that repeats gets a number.
  void begin(std::vector<Column> columns);
  /// A value of another type than its column's needs a column of doubles.
  virtual void add(engine::Scalar scalar, const void* value) = 0;
  virtual void add_text(std::string_view text) = 0;
  virtual void add_blank() = 0;
  virtual void end_row() = 0;
  virtual void finish() = 0;

  void add_number(u64 number) { add(engine::Scalar::u64, &number); }
  /// Whether a reader can tell a blank from a zero.
  [[nodiscard]] virtual bool has_blanks() const { return true; }

 protected:
  virtual void write_header() = 0;

  std::vector<Column> columns_;
};

std::unique_ptr<TableWriter> csv_writer(std::ostream& out);

/// Takes a name that ends in .csv or .npy. The file appears, whole, when the writer finishes.
std::unique_ptr<TableWriter> file_writer(const fs::path& path);

}  // namespace lockstep::record
