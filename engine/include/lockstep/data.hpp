// Data from outside: lookup tables, dates and labels.
#pragma once

#include <chrono>

#include "lockstep/read_add.hpp"  // IWYU pragma: export

namespace lockstep {

/// Rows that never change, each under a key. Every worker has them all.
template <Name Title, class KeyStruct, class RowStruct>
struct Lookup {
  static_assert(
      detail::is_key<KeyStruct>() && detail::packed_size<KeyStruct>() <= 8,
      "lockstep: the key of a Lookup is a struct of one to four integers, enums or bools, in 8 bytes at most");
  static constexpr const char* lockstep_name = Title.text;
  using Key = KeyStruct;
  using Row = RowStruct;
  using Plain = Table<Title, Key, Row>;
  template <template <class...> class Template>
  using WithParts = Template<Lookup, Row>;
  static detail::TableSpec lockstep_describe() { return detail::describe_as<Lookup>(detail::TableKind::lookup); }
};

/// A date, which files and `--set` write as 2020-03-01. It counts days from 1970-01-01.
using detail::Day;

namespace detail {
template <Name Kind>
struct Labels {
  enum class Label : u32 {};
  friend constexpr const char* lockstep_label_kind(Label /*label*/) { return Kind.text; }
};
}  // namespace detail

/// A category that a file names in any text. The texts of all columns of one kind are numbered from 0, in the order of
/// their bytes. Each kind is a type of its own, so that numbers of two kinds are never compared.
template <Name Kind>
using Label = typename detail::Labels<Kind>::Label;

constexpr Day date(int year, unsigned month, unsigned day) {
  const std::chrono::year_month_day given{std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)};
  if (!given.ok() || month > 12 || day > 31) throw std::domain_error("date() was given a day that does not exist");
  return static_cast<Day>(std::chrono::sys_days(given).time_since_epoch().count());
}

namespace detail {

constexpr Day operator+(Day day, std::integral auto days) {
  return static_cast<Day>(static_cast<u32>(day) + static_cast<u32>(days));
}
constexpr Day operator-(Day day, std::integral auto days) {
  return static_cast<Day>(static_cast<u32>(day) - static_cast<u32>(days));
}
constexpr i64 operator-(Day later, Day earlier) { return static_cast<i64>(later) - static_cast<i64>(earlier); }

}  // namespace detail
}  // namespace lockstep
