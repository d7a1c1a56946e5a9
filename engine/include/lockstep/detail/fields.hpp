// Takes a plain struct apart into its scalar fields, which is how a component becomes columns.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <memory>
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

inline constexpr std::size_t max_members = 32;
/// In a component, where each element is a column. Rules, globals and mail have no such limit.
inline constexpr std::size_t max_array_columns = 256;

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
    static_assert(std::tuple_size_v<Plain> <= max_array_columns,
                  "lockstep: an array in a component has at most 256 elements, since each is a column");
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
  LOCKSTEP_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  LOCKSTEP_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  LOCKSTEP_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  LOCKSTEP_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  LOCKSTEP_MEMBERS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  LOCKSTEP_MEMBERS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  LOCKSTEP_MEMBERS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  LOCKSTEP_MEMBERS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
  LOCKSTEP_MEMBERS(25, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y)
  LOCKSTEP_MEMBERS(26, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z)
  LOCKSTEP_MEMBERS(27, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A)
  LOCKSTEP_MEMBERS(28, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B)
  LOCKSTEP_MEMBERS(29, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C)
  LOCKSTEP_MEMBERS(30, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D)
  LOCKSTEP_MEMBERS(31, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E)
  LOCKSTEP_MEMBERS(32, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E, F)
#undef LOCKSTEP_MEMBERS
}

template <class T>
using MemberRefs = decltype(members(std::declval<T&>()));
template <class T, std::size_t I>
using Member = std::remove_cvref_t<std::tuple_element_t<I, MemberRefs<T>>>;

/// Calls `visit.template operator()<I...>()` with the indices below N.
template <std::size_t N>
constexpr decltype(auto) with_indices(auto&& visit) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) -> decltype(auto) {
    return visit.template operator()<I...>();
  }(std::make_index_sequence<N>());
}

template <std::size_t>
using AnythingFor = Anything;

/// A built-in array takes one value for each element, but only one pair of braces, and so upsets the count of members.
template <class T, std::size_t Place>
constexpr bool starts_built_in_array() {
  return
      []<std::size_t... Before, std::size_t... After>(std::index_sequence<Before...>, std::index_sequence<After...>) {
        return !requires { T{AnythingFor<Before>{}..., {}, AnythingFor<After>{}...}; };
      }(std::make_index_sequence<Place>(), std::make_index_sequence<member_count<T>() - Place - 1>());
}

/// Whether `members` can take T apart.
template <class T>
constexpr bool has_known_members() {
  if constexpr (!std::is_class_v<T> || !std::is_aggregate_v<T> || !std::is_trivially_copyable_v<T>) {
    return std::is_same_v<T, Ref>;
  } else if constexpr (member_count<T>() > max_members) {
    return false;
  } else {
    return with_indices<member_count<T>()>([]<std::size_t... I>() { return !(starts_built_in_array<T, I>() || ...); });
  }
}

/// Whether T is made of numbers, enums and bools alone, and perhaps of Refs.
template <class T, bool RefsAllowed>
constexpr bool is_plain() {
  if constexpr (Leaf<T> || std::is_same_v<T, Ref>) {
    return Leaf<T> || RefsAllowed;
  } else if constexpr (is_array<T>) {
    return is_plain<typename T::value_type, RefsAllowed>();
  } else if constexpr (has_known_members<T>()) {
    return with_indices<std::tuple_size_v<MemberRefs<T>>>(
        []<std::size_t... I>() { return (is_plain<Member<T, I>, RefsAllowed>() && ...); });
  } else {
    return false;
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
  } else if constexpr (is_array<T>) {
    return std::min(Limit, std::tuple_size_v<T>) * field_count<typename T::value_type>();
  } else {
    return with_indices<std::min(Limit, std::tuple_size_v<MemberRefs<T>>)>(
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
    with_indices<std::tuple_size_v<MemberRefs<T>>>(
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

/// Calls `visit(field)` for each scalar field, and passes over what is not made of numbers. An array is a loop here,
/// so its length costs the compiler nothing.
template <class T>
constexpr void for_each_number(T& value, auto&& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (Leaf<Plain>) {
    visit(value);
  } else if constexpr (is_array<Plain>) {
    for (auto& element : value) for_each_number(element, visit);
  } else if constexpr (has_known_members<Plain>()) {
    std::apply([&](auto&... member) { (for_each_number(member, visit), ...); }, members(value));
  }
}

/// Writes the fields end to end, without padding, and returns their end.
std::byte* pack(const auto& value, std::byte* out) {
  for_each_number(value, [&](const auto& field) {
    const auto bits = canonical(field);
    std::memcpy(out, &bits, sizeof bits);
    out += sizeof bits;
  });
  return out;
}

void unpack_into(auto& value, const std::byte* in) {
  for_each_number(value, [&](auto& field) {
    std::memcpy(&field, in, sizeof field);
    in += sizeof field;
  });
}

template <class T>
T unpack(const std::byte* in) {
  T value;
  unpack_into(value, in);
  return value;
}

/// The bytes that `pack` writes.
template <class T>
constexpr std::size_t packed_size() {
  if constexpr (Leaf<T>) {
    return sizeof(T);
  } else if constexpr (is_array<T>) {
    return std::tuple_size_v<T> * packed_size<typename T::value_type>();
  } else {
    return with_indices<std::tuple_size_v<MemberRefs<T>>>(
        []<std::size_t... I>() { return (packed_size<Member<T, I>>() + ... + 0); });
  }
}

LOCKSTEP_END_INLINED

/// Tells types apart within one process. It never reaches a hash, a file or the wire.
using TypeId = const void*;
template <class T>
inline char type_tag = 0;
template <class T>
inline constexpr TypeId type_id = &type_tag<T>;

struct Enumerator {
  i64 value = 0;
  std::string name;
};

struct Field {
  /// What its numbers stand for in a file.
  enum class Meaning : u8 { number, label, day };

  std::string name;
  Scalar scalar = Scalar::u64;
  u64 initial = 0;                        ///< The bytes of its default value.
  std::vector<Enumerator> enumerators{};  ///< If it is an enum, those that lie in the range below.
  Meaning meaning = Meaning::number;
  bool has_default = false;  ///< Its struct gives it one in so many words.
  std::string label_kind{};
};

inline constexpr int least_enumerator = -16, greatest_enumerator = 127;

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

/// Whether the compiler spelt a value by a name, and not as a cast of a number.
bool spells_a_name(std::string_view signature);

template <class Enum>
std::vector<Enumerator> enumerators_of() {
  using Number = std::underlying_type_t<Enum>;
  constexpr int least = std::is_signed_v<Number> ? least_enumerator : 0;
  constexpr int greatest = std::is_same_v<Number, bool> ? 1 : greatest_enumerator;
  const auto spellings = with_indices<greatest - least + 1>([]<std::size_t... I>() {
    return std::array{spell<std::bit_cast<Enum>(static_cast<Number>(least + static_cast<int>(I)))>()...};
  });
  std::vector<Enumerator> named;
  for (int value = least; value <= greatest; ++value) {
    const char* const spelling = spellings[value - least];
    if (spells_a_name(spelling)) named.push_back({value, last_identifier(spelling)});
  }
  return named;
}

template <class T, std::size_t I>
std::string member_name() {
  if constexpr (std::is_same_v<T, Ref>) {
    return I == 0 ? "id" : "place";
  } else {
    return last_identifier(spell<Pointer<Member<T, I>>{&std::get<I>(members(specimen<T>))}>());
  }
}

/// It is a constant only if default initialisation leaves no number of the member without a value.
template <class T, std::size_t I>
constexpr bool read_default() {
  T value;
  for_each_number(std::get<I>(members(value)), [](auto number) { static_cast<void>(number); });
  return true;
}

template <class T, std::size_t I>
concept HasDefault = requires { typename std::bool_constant<read_default<T, I>()>; };

template <class T, bool FindsDefaults>
void list_fields(const T& value, const std::string& path, bool has_default, std::vector<Field>& out) {
  [[maybe_unused]] const std::string prefix = path.empty() ? path : path + '_';
  if constexpr (Leaf<T>) {
    Field& field = out.emplace_back(Field{.name = path, .scalar = scalar_of<T>(), .has_default = has_default});
    std::memcpy(&field.initial, &value, sizeof value);
    if constexpr (std::is_same_v<T, Day>) {
      field.meaning = Field::Meaning::day;
    } else if constexpr (requires { lockstep_label_kind(value); }) {
      field.meaning = Field::Meaning::label;
      field.label_kind = lockstep_label_kind(value);
    } else if constexpr (std::is_enum_v<T>) {
      field.enumerators = enumerators_of<T>();
    }
  } else if constexpr (is_array<T>) {
    for (std::size_t index = 0; index < value.size(); ++index)
      list_fields<typename T::value_type, FindsDefaults>(value[index], prefix + std::to_string(index), has_default,
                                                         out);
  } else {
    const auto list = [&]<std::size_t I>() {
      bool is_given = has_default;
      if constexpr (FindsDefaults) is_given |= HasDefault<T, I>;
      list_fields<Member<T, I>, FindsDefaults>(std::get<I>(members(value)), prefix + member_name<T, I>(), is_given,
                                               out);
    };
    with_indices<std::tuple_size_v<MemberRefs<T>>>([&]<std::size_t... I>() { (list.template operator()<I>(), ...); });
  }
}

/// A shape without its fields.
template <class T>
Shape bare_shape_of() {
  if constexpr (requires { T::lockstep_name; }) {
    return {type_id<T>, T::lockstep_name, {}};
  } else {
    return {type_id<T>, type_identifier(spell<T>()), {}};
  }
}

/// Defaults are found only for the parts of a table, since large arrays would take the compiler long.
template <class T, bool FindsDefaults = false>
Shape shape_of() {
  Shape shape = bare_shape_of<T>();
  // On the heap, since a global may be larger than a stack.
  if constexpr (!requires { T::lockstep_name; } && Mailable<T>)
    list_fields<T, FindsDefaults>(*std::make_unique<T>(), "", false, shape.fields);
  return shape;
}

}  // namespace lockstep::detail
