// Values whose type is known only at run time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lockstep/detail/fields.hpp"

namespace lockstep::engine {

using detail::Scalar;

/// Calls `visit(T{})` with the C++ type of a scalar.
decltype(auto) visit_scalar(Scalar scalar, auto&& visit) {
  switch (scalar) {
    case Scalar::boolean: return visit(bool{});
    case Scalar::i8: return visit(std::int8_t{});
    case Scalar::u8: return visit(u8{});
    case Scalar::i16: return visit(std::int16_t{});
    case Scalar::u16: return visit(u16{});
    case Scalar::i32: return visit(i32{});
    case Scalar::u32: return visit(u32{});
    case Scalar::i64: return visit(i64{});
    case Scalar::f32: return visit(float{});
    case Scalar::f64: return visit(double{});
    case Scalar::u64: break;
  }
  return visit(u64{});
}

/// Calls `visit(T{})` with the unsigned type of a column's width, if the column is stored at all.
void visit_width(u32 width, auto&& visit) {
  if (width == 4) return visit(u32{});
  if (width == 8) return visit(u64{});
  if (width == 1) return visit(u8{});
  if (width == 2) return visit(u16{});
}

/// Maps the values of a type to unsigned integers in the same order. -0 comes before 0, and a NaN last.
template <class T>
u64 rank_of(T value) {
  constexpr u64 sign = u64{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<u64>(detail::canonical<double>(value));
    return (bits & sign) != 0 ? ~bits : bits ^ sign;
  } else {
    return static_cast<u64>(value) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

template <class T>
T value_of_rank(u64 rank) {
  constexpr u64 sign = u64{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(std::bit_cast<double>((rank & sign) == 0 ? ~rank : rank ^ sign));
  } else {
    return static_cast<T>(rank ^ (std::is_signed_v<T> ? sign : 0));
  }
}

/// Throws unless the byte at `first`, and every `stride` bytes on, is 0 or 1. Reading any other bool is undefined.
void check_booleans(std::span<const std::byte> bytes, std::size_t first, std::size_t stride);
/// The same for each bool among these fields, which are packed from `first`.
void check_packed_booleans(std::span<const detail::Field> fields, std::span<const std::byte> bytes, std::size_t first,
                           std::size_t stride);

std::string_view name_of(Scalar scalar);
Scalar scalar_named(std::string_view name);

/// What a value of this type looks like, for a message: "a whole number from 0 to 255".
std::string expectation_of(Scalar scalar);

/// Reads all of `text` into `value`. Whole numbers may also be written like 1e6 or 3.0.
bool parse_scalar(Scalar scalar, std::string_view text, void* value);

/// The shortest text that reads back exactly. `out` has room for `max_scalar_text` characters.
char* print_scalar(Scalar scalar, const void* value, char* out);
inline constexpr std::size_t max_scalar_text = 32;
std::string to_text(Scalar scalar, const void* value);

double to_double(Scalar scalar, const void* value);

}  // namespace lockstep::engine
