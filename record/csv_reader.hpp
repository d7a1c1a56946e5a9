// Reads the rows of a CSV file or an edge list.
#pragma once

#include <functional>

#include "record/header.hpp"
#include "record/number_reader.hpp"
#include "record/text_file.hpp"

namespace lockstep::record {

/// Is told of whatever in a file is ignored or doubtful.
using Warn = std::function<void(const std::string&)>;

class CsvReader {
 public:
  CsvReader(fs::path path, const WantedNames& wanted, Warn warn);

  [[nodiscard]] const Header& header() const { return header_; }
  /// Passes on each record below the header, but for blank ones and comments. Returns the checksum of the text.
  u64 read(const std::function<void(Record)>& take);

  /// Reads one field of the record in hand.
  void parse(std::size_t field, engine::Scalar scalar, void* value);

  /// From the lines at its start. Only before `read`.
  [[nodiscard]] u64 likely_rows() const;
  [[nodiscard]] u64 line() const { return line_; }

  // Line 0 stands for the whole file.
  void warn_at(u64 line, std::string_view what) const;
  [[noreturn]] void refuse_at(u64 line, std::string_view what) const;
  [[noreturn]] void refuse_field(std::size_t field, std::string_view what) const;

 private:
  /// Trims and pads a record, and returns whether it is data.
  bool tidy(u64 line, std::vector<std::string_view>& fields);
  void note_title(u64 line, Record fields);
  void check_not_section() const;
  [[nodiscard]] std::string place(u64 line) const;

  fs::path path_;
  Warn warn_;
  TextFile file_;
  Header header_;
  NumberReader numbers_;
  Record record_;
  u64 line_ = 0;
  Remark first_title_;
  u64 titles_ = 0;
};

}  // namespace lockstep::record
