#include "engine/base/errors.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "lockstep/detail/fields.hpp"

namespace lockstep {
namespace {

bool in_identifier(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t change = std::tolower(letter) == std::tolower(static_cast<unsigned char>(b[j])) ? 0 : 1;
      diagonal = std::exchange(row[j + 1], std::min({row[j + 1] + 1, row[j] + 1, diagonal + change}));
    }
  }
  return row.back();
}

}  // namespace

std::string detail::last_identifier(std::string_view signature) {
  const auto end = std::find_if(signature.rbegin(), signature.rend(), in_identifier);
  return {std::find_if_not(end, signature.rend(), in_identifier).base(), end.base()};
}

std::string detail::type_identifier(std::string_view signature) {
  signature.remove_suffix(1);
  for (int depth = 0; signature.ends_with('>') || depth > 0; signature.remove_suffix(1)) {
    depth += int{signature.back() == '>'} - int{signature.back() == '<'};
  }
  return last_identifier(signature);
}

bool detail::spells_a_name(std::string_view signature) {
  return std::isdigit(static_cast<unsigned char>(last_identifier(signature).front())) == 0;
}

namespace engine {

std::optional<std::string> closest(std::string_view given, std::span<const std::string> names) {
  const auto distance = [&](const std::string& name) { return edit_distance(given, name); };
  const auto best = std::ranges::min_element(names, {}, distance);
  if (best == names.end() || distance(*best) > (best->size() + 2) / 3) return std::nullopt;
  return *best;
}

std::string suggest(std::string_view given, std::span<const std::string> names) {
  if (names.empty()) return "there are none";
  if (const auto likely = closest(given, names)) return fmt::format("did you mean '{}'?", *likely);
  return fmt::format("the choices are {}", fmt::join(names, ", "));
}

void check_name(std::string_view name, std::string_view kind) {
  const auto allowed = [](unsigned char c) { return in_identifier(c) || c == '-' || c == '.'; };
  if (name.empty() || !in_identifier(name.front()) || !std::ranges::all_of(name, allowed)) {
    refuse("'{}' cannot name a {}: use letters, digits, '_', and after the first character '-' and '.'", name, kind);
  }
}

void check_unique(std::vector<std::string> names, std::string_view kind) {
  std::ranges::sort(names);
  const auto repeat = std::ranges::adjacent_find(names);
  if (repeat != names.end()) refuse("the name '{}' is used for more than one {}; rename one", *repeat, kind);
}

std::string snake_case(std::string_view name) {
  std::string result;
  bool after_lower = false;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && after_lower) result += '_';
    after_lower = std::islower(c) != 0;
    result += static_cast<char>(std::tolower(c));
  }
  return result;
}

}  // namespace engine
}  // namespace lockstep
