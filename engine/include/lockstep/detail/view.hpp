// What the engine hands to the loops that read other tables' rows, or add to them.
#pragma once

#include <array>
#include <cmath>

#include "lockstep/detail/call.hpp"
#include "lockstep/detail/fields.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail {

/// The rows of the keys from `low` on. Any key that has no row here gets `blank`, a row of zeros.
struct KeyRange {
  u64 low = 0, span = 0;
  const i32* rows = nullptr;  ///< One more than `span`. Null if the keys are in order and have no gaps.
  i32 blank = 0;

  [[nodiscard]] i32 row_of(u64 key) const {
    const auto offset = static_cast<i32>(std::min(key - low, span));
    return rows == nullptr ? offset : rows[offset];
  }
};

/// How one coordinate maps to the cells of a field.
struct FieldAxis {
  double origin = 0, cells_per_unit = 1, cells = 1;
  double laps_per_cell = 0;  ///< 0 between walls.
  u32 stride = 0;

  /// Cell n runs from n to n + 1. A position on a grid is the middle of its own cell.
  template <class Real, class T>
  [[nodiscard]] Real locate(T position) const {
    const Real middle = static_cast<Real>(position) + (std::is_integral_v<T> ? Real{0.5} : Real{0});
    return (middle - static_cast<Real>(origin)) * static_cast<Real>(cells_per_unit);
  }

  /// Wraps a place, or stops it at a wall, and gives its cell's part of a key. In scalar code `floor` is a call, and a
  /// branch is quicker.
  template <class Real>
  [[nodiscard]] u64 key_of(Real place, bool may_branch) const {
    const auto count = static_cast<Real>(cells);
    if (may_branch && place >= 0 && place < std::min(count, Real{0x1p20}))
      return u64{static_cast<u32>(static_cast<i32>(place))} * stride;
    Real cell = std::floor(place);
    cell -= count * std::floor((cell + Real{0.5}) * static_cast<Real>(laps_per_cell));
    cell = cell > 0 ? cell : 0;
    return u64{static_cast<u32>(static_cast<i32>(cell < count - 1 ? cell : count - 1))} * stride;
  }
};

/// From a field's own cells, and from the space that it lies over.
struct FieldMap {
  std::array<FieldAxis, 3> own, covered;
};

inline constexpr std::size_t most_key_fields = 4;

/// How many values each field of a key takes. Groups are numbered with the last field changing fastest.
struct GroupShape {
  std::array<u64, most_key_fields> counts{};
  const void* owner = nullptr;  ///< For a message.
};

struct Bins {
  double low = 0, width = 0, count = 0;
};

/// A view is a copy of some columns of a table, taken before a function runs.
struct ViewBinding {
  KeyRange keys;
  const std::byte* const* columns = nullptr;  ///< The presences, and then those that were asked for.
  const u32* bits = nullptr;                  ///< For each thing that is read: its presence bit, or 0.
  u32 required = 0;                           ///< The bits of the optional components among those.
  bool is_whole = false;                      ///< A key that `keys` lacks has no row at all.
  u64 size = 0;                               ///< On all slices.
  FieldMap map{};
  GroupShape groups{};
  const u64* group_starts = nullptr;  ///< The rank of each group's first member, and then the count of all.
};

/// Terms are the keys and values that a function adds. They wait in a list until it ends.
struct TermBinding {
  Rows* rows = nullptr;
  u64 origin = 0;  ///< The table and chunk of the call, above the 32 bits of a row.
  FieldMap map{};
  GroupShape groups{};
  Bins bins{};
};

/// The value of a term that an entity brings to a choice.
struct Candidate {
  double priority;
  i64 count;
  Id id;
  u64 place;  ///< Its table, chunk and row.
};

struct ResultBinding {
  const std::byte* values = nullptr;
  GroupShape groups{};
};

/// Appends a field to the key of a lookup table, so that keys compare as their fields do.
template <class T>
constexpr u64 append_key(u64 key, T field) {
  if constexpr (std::is_enum_v<T>) {
    return append_key(key, static_cast<std::underlying_type_t<T>>(field));
  } else {
    constexpr u64 top = u64{1} << (8 * sizeof(T) - 1);
    return key * top * 2 | ((static_cast<u64>(field) + (std::is_signed_v<T> ? top : 0)) & (top * 2 - 1));
  }
}

}  // namespace lockstep::detail
LOCKSTEP_END_INLINED

namespace lockstep::detail {

/// The row of a key that lies on another slice, and has not been fetched.
inline constexpr i32 unfetched = -1;

/// For a key that a view's range lacks. If it gives `unfetched`, the call will be undone and made again.
i32 find_row(ViewBinding& view, u64 key);
/// The row with the greatest key up to this one, of those that differ only in their last so many bits.
[[gnu::pure]] i32 find_latest(const ViewBinding& view, u64 key, u32 bits) noexcept;

[[noreturn]] void throw_missing(const ViewBinding& view, u64 key);
[[noreturn]] void throw_bad_group(const void* owner, std::size_t field, i64 value);

}  // namespace lockstep::detail
