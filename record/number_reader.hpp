// Reads the numbers of one file, with a decimal point or a decimal comma, and refuses any that might mean two things.
#pragma once

#include <optional>
#include <string>

#include "engine/base/scalar.hpp"

namespace lockstep::record {

/// Something to say about a line of a file.
struct Remark {
  u64 line = 0;
  std::string text;
};

/// Whether it is a number with digits, true or false, and so not a name.
bool is_value(std::string_view text);

class NumberReader {
 public:
  explicit NumberReader(char delimiter) : delimiter_(delimiter) {}

  /// Throws UsageError with the cause, to which the caller adds the place.
  void read(std::string_view text, engine::Scalar scalar, void* value, u64 line);

  /// Once all are read: why their points or commas might be thousands separators.
  [[nodiscard]] std::optional<Remark> doubt() const;
  /// The first nan, inf or -inf; its line is 0 if there was none.
  [[nodiscard]] const Remark& first_non_finite() const { return non_finite_; }

 private:
  void note_separator(std::string_view text, bool is_whole, u64 line);
  void note_non_finite(std::string_view text, u64 line);

  char delimiter_;
  Remark comma_, point_, non_finite_;
  bool comma_is_decimal_ = false, point_is_decimal_ = false;
};

}  // namespace lockstep::record
