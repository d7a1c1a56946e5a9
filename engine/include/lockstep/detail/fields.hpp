// Takes a plain struct apart into its scalar fields, which is how a component becomes columns.
#pragma once

#include <array>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "lockstep/detail/simd.hpp"

namespace lockstep::detail {

enum class Scalar : u8 { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

constexpr u32 width_of(Scalar scalar) {
  constexpr std::array<u32, 11> widths{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return widths[static_cast<std::size_t>(scalar)];
}

// Plain char and long double are left out because they differ between CPUs.
template <class T>
concept Leaf = (std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= 8 && !std::is_same_v<T, char> &&
               !std::is_same_v<T, wchar_t>;

template <Leaf T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_enum_v<T>) return scalar_of<std::underlying_type_t<T>>();
  if (std::is_same_v<T, bool>) return Scalar::boolean;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Scalar::f32 : Scalar::f64;
  const int signed_kind = sizeof(T) == 1 ? 1 : sizeof(T) == 2 ? 3 : sizeof(T) == 4 ? 5 : 7;
  return static_cast<Scalar>(signed_kind + (std::is_unsigned_v<T> ? 1 : 0));
}

template <class T>
inline constexpr bool is_array = false;
template <class T, std::size_t N>
inline constexpr bool is_array<std::array<T, N>> = true;

struct Anything {
  template <class T>
  operator T() const;
};

inline constexpr std::size_t max_members = 16;

template <class T, class... Given>
constexpr std::size_t member_count() {
  if constexpr (sizeof...(Given) <= max_members && requires { T{Given{}..., Anything{}}; }) {
    return member_count<T, Given..., Anything>();
  } else {
    return sizeof...(Given);
  }
}

LOCKSTEP_BEGIN_INLINED

/// A tuple of references to the direct members of a struct, array or Ref.
template <class T>
constexpr auto members(T& value) {
  using Plain = std::remove_const_t<T>;
#define LOCKSTEP_MEMBERS(count, ...)                     \
  else if constexpr (member_count<Plain>() == (count)) { \
    auto& [__VA_ARGS__] = value;                         \
    return std::tie(__VA_ARGS__);                        \
  }
  if constexpr (std::is_same_v<Plain, Ref>) {
    return std::tie(Access::id(value), Access::place(value));
  } else if constexpr (is_array<Plain>) {
    return std::apply([](auto&... elements) { return std::tie(elements...); }, value);
  } else if constexpr (std::is_empty_v<Plain>) {
    return std::tuple<>();
  }
  LOCKSTEP_MEMBERS(1, a)
  LOCKSTEP_MEMBERS(2, a, b)
  LOCKSTEP_MEMBERS(3, a, b, c)
  LOCKSTEP_MEMBERS(4, a, b, c, d)
  LOCKSTEP_MEMBERS(5, a, b, c, d, e)
  LOCKSTEP_MEMBERS(6, a, b, c, d, e, f)
  LOCKSTEP_MEMBERS(7, a, b, c, d, e, f, g)
  LOCKSTEP_MEMBERS(8, a, b, c, d, e, f, g, h)
  LOCKSTEP_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  LOCKSTEP_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  LOCKSTEP_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  LOCKSTEP_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  LOCKSTEP_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  LOCKSTEP_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  LOCKSTEP_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  LOCKSTEP_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
#undef LOCKSTEP_MEMBERS
}

template <class T>
using Members = decltype(members(std::declval<T&>()));
template <class T, std::size_t I>
using Member = std::remove_cvref_t<std::tuple_element_t<I, Members<T>>>;

/// Calls `visit.template operator()<I...>()` with the indices below N.
template <std::size_t N>
constexpr decltype(auto) with_indices(auto&& visit) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
    return visit.template operator()<I...>();
  }(std::make_index_sequence<N>());
}

/// Whether T is made of numbers, enums and bools alone, and perhaps of Refs.
template <class T, bool RefsAllowed>
constexpr bool is_plain() {
  if constexpr (Leaf<T> || std::is_same_v<T, Ref>) {
    return Leaf<T> || RefsAllowed;
  } else if constexpr (!std::is_class_v<T> || !std::is_aggregate_v<T> || !std::is_trivially_copyable_v<T>) {
    return false;
  } else if constexpr (is_array<T>) {
    return is_plain<typename T::value_type, RefsAllowed>();
  } else if constexpr (member_count<T>() > max_members) {
    return false;
  } else {
    return with_indices<std::tuple_size_v<Members<T>>>(
        []<std::size_t... I>() { return (is_plain<Member<T, I>, RefsAllowed>() && ...); });
  }
}

/// A struct that can be stored in a table.
template <class T>
concept Storable = std::is_class_v<T> && is_plain<T, false>();

/// A struct that can be mailed.
template <class T>
concept Mailable = std::is_class_v<T> && is_plain<T, true>();

/// The number of scalar fields in the first `Limit` members of T.
template <class T, std::size_t Limit = ~std::size_t{0}>
constexpr std::size_t field_count() {
  if constexpr (Leaf<T>) {
    return 1;
  } else {
    return with_indices<std::min(Limit, std::tuple_size_v<Members<T>>)>(
        []<std::size_t... I>() { return (field_count<Member<T, I>>() + ... + 0); });
  }
}

/// Calls `visit(field, index)` for each scalar field; the index is a constant that counts from `First`.
template <std::size_t First = 0, class T>
constexpr void for_each_field(T& value, auto&& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (Leaf<Plain>) {
    visit(value, std::integral_constant<std::size_t, First>());
  } else {
    [[maybe_unused]] const auto all = members(value);
    with_indices<std::tuple_size_v<Members<T>>>(
        [&]<std::size_t... I>() { (for_each_field<First + field_count<Plain, I>()>(std::get<I>(all), visit), ...); });
  }
}

template <std::size_t First>
void load_into(auto& value, const auto& columns, std::size_t row) {
  for_each_field<First>(value, [&]<class F>(F& field, auto c) { field = reinterpret_cast<const F*>(columns[c])[row]; });
}

template <class T, std::size_t First = 0>
T load_row(const auto& columns, std::size_t row) {
  T value;
  load_into<First>(value, columns, row);
  return value;
}

template <std::size_t First = 0>
void store_row(const auto& value, const auto& columns, std::size_t row) {
  for_each_field<First>(value, [&]<class F>(const F& field, auto c) { reinterpret_cast<F*>(columns[c])[row] = field; });
}

/// CPUs disagree on the sign and payload of a NaN, so there is only one wherever bits are compared.
template <class T>
constexpr T canonical(T value) {
  if constexpr (std::is_floating_point_v<T>) return value == value ? value : std::numeric_limits<T>::quiet_NaN();
  return value;
}

/// Writes the fields end to end, without padding.
void pack(const auto& value, std::byte* out) {
  for_each_field(value, [&](const auto& field, auto) {
    const auto bits = canonical(field);
    std::memcpy(out, &bits, sizeof bits);
    out += sizeof bits;
  });
}

template <class T>
T unpack(const std::byte* in) {
  T value;
  for_each_field(value, [&](auto& field, auto) {
    std::memcpy(&field, in, sizeof field);
    in += sizeof field;
  });
  return value;
}

LOCKSTEP_END_INLINED

/// Tells types apart within one process. It never reaches a hash, a file or the wire.
using TypeId = const void*;
template <class T>
inline char type_tag = 0;
template <class T>
inline constexpr TypeId type_id = &type_tag<T>;

struct Field {
  std::string name;
  Scalar scalar = Scalar::u64;
  u64 initial = 0;  ///< The bytes of its default value.
};

/// What the engine knows of a type.
struct Shape {
  TypeId type = nullptr;
  std::string name;
  std::vector<Field> fields;
};

// Every compiler spells the last identifier of a type or member alike, whatever it puts around it.
std::string last_identifier(std::string_view signature);
std::string type_identifier(std::string_view signature);

template <class T>
inline constexpr T specimen{};
template <class T>
struct Pointer {
  const T* target;
};
template <auto Subject>
const char* spell() {
  return __PRETTY_FUNCTION__;
}
template <class Subject>
const char* spell() {
  return __PRETTY_FUNCTION__;
}

template <class T, std::size_t I>
std::string member_name() {
  if constexpr (std::is_same_v<T, Ref>) {
    return I == 0 ? "id" : "place";
  } else if constexpr (is_array<T>) {
    return std::to_string(I);
  } else {
    return last_identifier(spell<Pointer<Member<T, I>>{&std::get<I>(members(specimen<T>))}>());
  }
}

template <class T>
void list_fields(const T& value, const std::string& path, std::vector<Field>& out) {
  if constexpr (Leaf<T>) {
    out.push_back({path, scalar_of<T>()});
    std::memcpy(&out.back().initial, &value, sizeof value);
  } else {
    [[maybe_unused]] const std::string prefix = path.empty() ? path : path + '_';
    with_indices<std::tuple_size_v<Members<T>>>([&]<std::size_t... I>() {
      (list_fields(std::get<I>(members(value)), prefix + member_name<T, I>(), out), ...);
    });
  }
}

template <class T>
Shape shape_of() {
  Shape shape{type_id<T>, {}, {}};
  if constexpr (requires { T::lockstep_name; }) {
    shape.name = T::lockstep_name;
  } else {
    shape.name = type_identifier(spell<T>());
    if constexpr (Mailable<T>) list_fields(T{}, "", shape.fields);
  }
  return shape;
}

}  // namespace lockstep::detail
