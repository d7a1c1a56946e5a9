#include "record/number_reader.hpp"

#include <algorithm>
#include <cmath>

#include "engine/base/errors.hpp"
#include "record/splitter.hpp"

namespace lockstep::record {
namespace {

using engine::Scalar;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Like 1,234 or 12.345, where the mark could be either kind of separator.
bool could_be_grouped(std::string_view text, std::size_t mark) {
  const std::size_t first = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  return mark > first && mark <= first + 3 && text[first] != '0' && text.size() == mark + 4 &&
         std::all_of(text.end() - 3, text.end(), is_digit);
}

/// With a decimal point and a plain minus sign.
std::string respelt(std::string_view number) {
  std::string text(number);
  std::ranges::replace(text, ',', '.');
  if (const std::string_view minus = "\xE2\x88\x92"; text.starts_with(minus)) text.replace(0, minus.size(), "-");
  return text;
}

/// Like 1.23457E+11 or 1E+11, which is how a spreadsheet shows and saves a whole number of twelve digits or more. A
/// person who means a round number types 1e11.
bool is_rounded_whole(std::string_view text) {
  constexpr std::size_t digits = 12;
  double value = 0;
  return text.find_first_of("eE") <= digits && text.find_first_of(".,+", 1) != std::string_view::npos &&
         engine::parse_scalar(Scalar::f64, respelt(text), &value) && std::abs(value) >= 1e11;
}

}  // namespace

bool is_value(std::string_view text) {
  double value = 0;
  return engine::parse_scalar(std::ranges::any_of(text, is_digit) ? Scalar::f64 : Scalar::boolean, respelt(text),
                              &value);
}

void NumberReader::read(std::string_view text, Scalar scalar, void* value, u64 line) {
  if (text.empty()) engine::refuse("it is empty");
  const bool is_float = scalar == Scalar::f32 || scalar == Scalar::f64;
  if (!engine::parse_scalar(scalar, text, value)) {
    if (!engine::parse_scalar(scalar, respelt(text), value))
      engine::refuse("'{}' is not {}", shortened(text), engine::expectation_of(scalar));
    note_separator(text, !is_float, line);
  } else if (is_float ? !point_is_decimal_ : !std::ranges::all_of(text, is_digit)) {
    note_separator(text, !is_float, line);
  }
  if (is_float && !is_digit(text.back()) && !std::isfinite(engine::to_double(scalar, value)))
    note_non_finite(text, line);
}

// An export's own spellings load. Any other more likely stands for a missing value.
void NumberReader::note_non_finite(std::string_view text, u64 line) {
  if (text != "nan" && text != "inf" && text != "-inf")
    engine::refuse("'{}' is not a finite number; if that is meant, write nan, inf or -inf", shortened(text));
  if (non_finite_.line == 0) non_finite_ = {line, std::string(text)};
}

void NumberReader::note_separator(std::string_view text, bool is_whole, u64 line) {
  if (is_whole && is_rounded_whole(text))
    engine::refuse("'{}' may have been rounded by a spreadsheet; save it with all its digits", text);
  const auto mark =
      static_cast<std::size_t>(std::ranges::find_if(text, [](char c) { return c == '.' || c == ','; }) - text.begin());
  if (mark == text.size()) return;
  const bool ambiguous = could_be_grouped(text, mark);
  if (is_whole && ambiguous)
    engine::refuse("'{}' may or may not have a thousands separator; write it without one", text);
  Remark& sighting = text[mark] == ',' ? comma_ : point_;
  if (sighting.line == 0) sighting = {line, shortened(text)};
  comma_is_decimal_ |= text[mark] == ',' && (!ambiguous || delimiter_ == ';');
  point_is_decimal_ |= text[mark] == '.' && (!ambiguous || delimiter_ != ';');
}

std::optional<Remark> NumberReader::doubt() const {
  if (comma_.line != 0 && point_.line != 0) {
    return Remark{comma_.line, fmt::format("'{}' has a comma, and '{}' on line {} has a point, so one may be a "
                                           "thousands separator; write all decimals one way",
                                           comma_.text, point_.text, point_.line)};
  }
  if (point_.line != 0 && !point_is_decimal_) {
    return Remark{point_.line, fmt::format("between semicolons, the point in '{}' may mark decimals or thousands; use "
                                           "a decimal comma, and no thousands separator",
                                           point_.text)};
  }
  if (comma_.line != 0 && !comma_is_decimal_) {
    return Remark{comma_.line,
                  fmt::format("the comma in '{}' may mark decimals or thousands; use a decimal point", comma_.text)};
  }
  return std::nullopt;
}

}  // namespace lockstep::record
