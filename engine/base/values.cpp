#include "engine/base/values.hpp"

#include <fmt/format.h>

#include <charconv>
#include <chrono>

namespace lockstep::engine {
namespace {

using Meaning = detail::Field::Meaning;

constexpr std::string_view label_prefix = "label of ";

/// pandas writes midnight after a date.
std::optional<i32> parse_day(std::string_view text) {
  if (text.ends_with(" 00:00:00") || text.ends_with("T00:00:00")) text.remove_suffix(9);
  if (text.size() != 10 || text[4] != text[7] || (text[4] != '-' && text[4] != '/')) return std::nullopt;
  const auto number = [&](std::size_t first, std::size_t digits) {
    unsigned value = 0;
    const char* const end = &text[first] + digits;
    return std::from_chars(&text[first], end, value).ptr == end ? value : 0;
  };
  const auto date = std::chrono::year(static_cast<int>(number(0, 4))) / std::chrono::month(number(5, 2)) /
                    std::chrono::day(number(8, 2));
  if (!date.ok() || number(0, 4) == 0) return std::nullopt;
  return static_cast<i32>(std::chrono::sys_days(date).time_since_epoch().count());
}

}  // namespace

std::string name_of(const detail::Field& field) {
  if (field.meaning == Meaning::label) return std::string(label_prefix) + field.label_kind;
  return std::string(field.meaning == Meaning::day ? "day" : name_of(field.scalar));
}

detail::Field field_of_type(std::string name, std::string_view type) {
  if (type == "day") return {.name = std::move(name), .scalar = Scalar::i32, .meaning = Meaning::day};
  if (type.starts_with(label_prefix)) {
    return {.name = std::move(name),
            .scalar = Scalar::u32,
            .meaning = Meaning::label,
            .label_kind = std::string(type.substr(label_prefix.size()))};
  }
  return {std::move(name), scalar_named(type)};
}

std::string expectation_of(const detail::Field& field) {
  return field.meaning == Meaning::day ? "a date that starts with its year, such as 2020-03-01"
                                       : expectation_of(field.scalar);
}

bool parse_value(const detail::Field& field, std::string_view text, void* value) {
  if (field.meaning != Meaning::day) return parse_scalar(field.scalar, text, value);
  const std::optional<i32> day = parse_day(text);
  if (day) std::memcpy(value, &*day, sizeof *day);
  return day.has_value();
}

std::string to_text(const detail::Field& field, const void* value) {
  constexpr double first_day = -719'162, last_day = 2'932'896;  // Of the years 1 and 9999.
  const double day = to_double(field.scalar, value);
  if (field.meaning != Meaning::day || day < first_day || day > last_day) return to_text(field.scalar, value);
  const std::chrono::year_month_day date(std::chrono::sys_days(std::chrono::days(static_cast<i32>(day))));
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()));
}

}  // namespace lockstep::engine
