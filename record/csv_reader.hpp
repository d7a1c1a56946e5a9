// Reads the records of a CSV file that has a header somewhere near its top.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/scalar.hpp"
#include "record/files.hpp"

namespace lockstep::record {

class CsvReader {
 public:
  using Record = std::span<const std::string_view>;

  /// The header is the early record, under any usual delimiter, that has the most of these names.
  CsvReader(fs::path path, const std::vector<std::string>& names);

  /// In the spelling of `plain_name`.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  [[nodiscard]] const std::string& spelling(std::size_t field) const { return spelling_[field]; }
  /// Passes on each record below the header, but for blank ones and comments. Returns the file's checksum.
  u64 read(const std::function<void(Record)>& take);

  /// Reads one field of the record in hand, with a decimal point or a decimal comma.
  void parse(std::string_view text, std::size_t field, engine::Scalar scalar, void* value);

  /// From the lines at its start.
  [[nodiscard]] u64 likely_rows() const;
  [[nodiscard]] u64 header_line() const { return header_line_; }
  [[nodiscard]] u64 line() const { return line_; }
  [[noreturn]] void refuse_at(u64 line, std::string_view what) const;
  [[noreturn]] void refuse_field(std::size_t field, std::string_view what) const;

  /// Without the case and spacing that people vary.
  static std::string plain_name(std::string_view name);

 private:
  struct Sighting {
    u64 line = 0;
    std::string text;
  };

  /// Trims and pads a record, and returns whether it is data.
  bool tidy(u64 line, std::vector<std::string_view>& fields);
  void find_header(const std::vector<std::string>& names);
  void note_separator(std::string_view text, std::size_t field, bool is_whole);
  void check_separators() const;

  fs::path path_;
  File file_;
  std::string head_;
  char delimiter_ = ',';
  u64 header_line_ = 0, line_ = 0;
  std::vector<std::string> header_, spelling_;
  Sighting comma_, point_;
  bool comma_is_decimal_ = false, point_is_decimal_ = false;
};

}  // namespace lockstep::record
