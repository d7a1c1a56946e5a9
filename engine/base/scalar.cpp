#include "engine/base/scalar.hpp"

#include <fmt/compile.h>

#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <cmath>

namespace lockstep::engine {
namespace {

constexpr std::array scalar_names{"bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};

template <class T>
bool parse_all(std::string_view text, T& value) {
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  return error == std::errc() && end == last;
}

template <class T>
bool parse(std::string_view text, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if constexpr (std::is_same_v<T, bool>) {
    double number = -1;
    const bool is_number = parse_all(text, number);
    value = is_number ? number == 1 : boost::iequals(text, "true");
    return value || (is_number ? number == 0 : boost::iequals(text, "false"));
  } else if constexpr (std::is_floating_point_v<T>) {
    return parse_all(text, value);
  } else {
    if (parse_all(text, value)) return true;
    double number = 0;
    if (!parse_all(text, number) || number != std::floor(number) || std::abs(number) >= 0x1p53) return false;
    if (!std::in_range<T>(static_cast<i64>(number))) return false;
    value = static_cast<T>(number);
    return true;
  }
}

}  // namespace

void check_booleans(std::span<const std::byte> bytes, std::size_t first, std::size_t stride) {
  std::byte all{};
  for (std::size_t place = first; place < bytes.size(); place += stride) all |= bytes[place];
  if (all > std::byte{1}) throw std::runtime_error("a block of data has a bool that is neither true nor false");
}

void check_packed_booleans(std::span<const detail::Field> fields, std::span<const std::byte> bytes, std::size_t first,
                           std::size_t stride) {
  for (const detail::Field& field : fields) {
    if (field.scalar == Scalar::boolean) check_booleans(bytes, first, stride);
    first += width_of(field.scalar);
  }
}

std::string_view name_of(Scalar scalar) { return scalar_names[static_cast<std::size_t>(scalar)]; }

Scalar scalar_named(std::string_view name) {
  const auto* const found = std::ranges::find(scalar_names, name);
  if (found == scalar_names.end()) throw std::runtime_error(fmt::format("there is no type called {}", name));
  return static_cast<Scalar>(found - scalar_names.begin());
}

std::string expectation_of(Scalar scalar) {
  return visit_scalar(scalar, []<class T>(T) -> std::string {
    if (std::is_same_v<T, bool>) return "true, false, 1 or 0";
    if (std::is_floating_point_v<T>) return fmt::format("a number that fits a {}-bit float", 8 * sizeof(T));
    if (std::is_same_v<T, u64>) return "a whole number, 0 or more";
    if (std::is_same_v<T, i64>) return "a whole number";
    return fmt::format("a whole number from {} to {}", +std::numeric_limits<T>::min(), +std::numeric_limits<T>::max());
  });
}

bool parse_scalar(Scalar scalar, std::string_view text, void* value) {
  return visit_scalar(scalar, [&]<class T>(T parsed) {
    if (!parse(text, parsed)) return false;
    std::memcpy(value, &parsed, sizeof parsed);
    return true;
  });
}

char* print_scalar(Scalar scalar, const void* value, char* out) {
  return visit_scalar(scalar, [&]<class T>(T typed) {
    std::memcpy(&typed, value, sizeof typed);
    return fmt::format_to(out, FMT_COMPILE("{}"), +detail::canonical(typed));
  });
}

std::string to_text(Scalar scalar, const void* value) {
  std::array<char, max_scalar_text> text{};
  return {text.data(), print_scalar(scalar, value, text.data())};
}

double to_double(Scalar scalar, const void* value) {
  return visit_scalar(scalar, [&]<class T>(T typed) {
    std::memcpy(&typed, value, sizeof typed);
    return static_cast<double>(typed);
  });
}

}  // namespace lockstep::engine
