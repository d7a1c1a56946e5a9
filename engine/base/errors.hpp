// Names that users write, and errors about them.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::engine {

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) {
  throw UsageError(fmt::format(format, std::forward<Values>(values)...));
}

/// The name that `given` is most likely a slip for, if any.
std::optional<std::string> closest(std::string_view given, std::span<const std::string> names);

/// "did you mean 'x'?" if one name is close, and otherwise the choices.
std::string suggest(std::string_view given, std::span<const std::string> names);

std::vector<std::string> names_of(const auto& items) {
  std::vector<std::string> names;
  names.reserve(std::size(items));
  for (const auto& item : items) names.push_back(item.name);
  return names;
}

/// The position of the item with this name. `kind` is what to call it if there is none.
u32 index_by_name(const auto& items, std::string_view name, std::string_view kind) {
  u32 index = 0;
  for (const auto& item : items) {
    if (item.name == name) return index;
    ++index;
  }
  refuse("there is no {} '{}'; {}", kind, name, suggest(name, names_of(items)));
}

/// Names end up in file names, column headers and command lines, so they are kept plain.
void check_name(std::string_view name, std::string_view kind);
void check_unique(std::vector<std::string> names, std::string_view kind);

/// "GotSick" becomes "got_sick".
std::string snake_case(std::string_view name);

}  // namespace lockstep::engine
