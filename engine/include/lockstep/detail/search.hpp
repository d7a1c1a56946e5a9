// What the engine hands to the loops that meet neighbours in space.
#pragma once

#include <array>
#include <cmath>

#include "lockstep/detail/call.hpp"

namespace lockstep::detail {

// The columns of a searched table begin with these. Near also has the ids, and then come the components that are read.
// In two dimensions, z stands for x again.
inline constexpr std::size_t their_x_slot = 0, their_y_slot = 1, their_z_slot = 2, their_presences_slot = 3;
inline constexpr std::size_t their_fixed_slots = 4, their_ids_slot = 4, near_fixed_slots = 5;

/// A neighbour within reach.
struct Hit {
  const std::byte* const* columns;
  std::ptrdiff_t row;
  Offset<double> offset;
};

class Geometry;

/// The neighbours of each row of one call: those of the n-th row are `hits[starts[n]]` to `hits[ends[n]]`. On a
/// lattice many rows share their hits, and each adds its own shift to the hits' rows.
///
/// In a prescan there is instead a hit for the first cell of each strip, from the one before the call's rows.
struct Hits {
  const Hit* hits = nullptr;
  const u32 *starts = nullptr, *ends = nullptr, *shifts = nullptr;
  const double* depths = nullptr;  ///< In three dimensions, the z of each hit's offset.
  const u64* places = nullptr;     ///< Of each row's neighbours, if they all share its cell.
  const u32* presences = nullptr;  ///< For each component that is read, the bit of having it, or 0 if all have it.
  const Geometry* geometry = nullptr;
  u32 table = 0;
  bool is_transposed = false;  ///< Strips run along y.
};

/// The neighbours of one row: a list of hits, or else the eight cells around it.
struct NeighbourList {
  const Hits* search;
  bool may_lack;  ///< Some component that is read is optional.
  std::size_t size, shift;
  u64 place = no_place;
  bool is_square = false;
  const Hit* hits = nullptr;
  const double* depths = nullptr;
  // For a square, three strips: their columns end to end, and their first rows.
  const std::byte* const* columns = nullptr;
  const std::ptrdiff_t* starts = nullptr;
  std::size_t column_count = 0;
  bool is_transposed = false;

  [[gnu::always_inline]] Hit operator[](std::size_t index) const {
    if (!is_square) return hits[index];
    const std::size_t square = index + (index >= 4 ? 1 : 0), strip = square / 3;
    const auto along = static_cast<std::ptrdiff_t>(strip) - 1, across = static_cast<std::ptrdiff_t>(square % 3) - 1;
    const auto x = static_cast<double>(across), y = static_cast<double>(along);
    return {columns + strip * column_count, starts[strip] + across, {is_transposed ? y : x, is_transposed ? x : y}};
  }
};

/// The place of a row, from its table's columns of coordinates.
[[gnu::pure]] u64 locate(const Hits& search, const std::byte* x, const std::byte* y, const std::byte* z,
                         std::size_t row) noexcept;

LOCKSTEP_BEGIN_INLINED
/// The one definition of offset and range that every search uses.
template <class T>
struct Metric {
  Offset<T, 3> extent;
  Offset<T, 3> half;  ///< Along an axis with walls, beyond any offset.
  T scale;            ///< A power of two that keeps the square of an extreme radius finite and normal.
  T limit;            ///< The scaled radius squared, or on a grid the radius.
  /// All ones on a grid that has no diagonal steps, or on one of hexagons.
  u32 straight = 0, hexagonal = 0;

  [[nodiscard]] bool needs_care() const { return scale != 1 || straight != 0 || hexagonal != 0; }

  // Without `Careful`, the caller knows that no seam is in reach and that nothing else needs care.
  template <bool Careful, std::size_t N>
  [[nodiscard]] Offset<T, N> offset(Offset<T, N> from, Offset<T, N> to) const {
    const auto shortest = [](T start, T end, T lap, T most) {
      const T d = end - start;
      return !Careful ? d : d > most ? d - lap : d < -most ? d + lap : d;
    };
    return each_axis<T, N>(shortest, from, to, extent, half);
  }

  /// What `limit` bounds.
  template <bool Careful, std::size_t N>
  [[nodiscard]] auto distance(Offset<T, N> d) const {
    if constexpr (std::is_integral_v<T>) {
      const auto size = each_axis<u32, N>([](T along) { return std::abs(along); }, d);
      u32 longest = std::max(size.x, size.y), steps = size.x + size.y;
      if constexpr (N == 3) {
        longest = std::max(longest, size.z);
        steps += size.z;
      }
      const u32 slanted = (d.x ^ d.y) < 0 ? 0 : steps;
      return Careful ? std::max(longest, (steps & straight) | (slanted & hexagonal)) : longest;
    } else {
      return (Careful ? d * scale : d).distance_squared();
    }
  }

  template <bool Careful, std::size_t N>
  [[nodiscard]] bool reaches(Offset<T, N> d) const {
    return distance<Careful>(d) <= static_cast<decltype(distance<Careful>(d))>(limit);
  }
};
LOCKSTEP_END_INLINED

/// Candidates that lie together in memory.
struct CandidateRange {
  const std::byte* const* columns;
  u32 begin, end;
  bool own;  ///< They lie in the searching rows' own block, so one of them may be the searcher.
};

/// Rows that walk the same candidates, one to a vector lane.
struct LaneGroup {
  u32 first, count;
  u32 ranges;
  bool careful;
};

/// A cell within reach of another, and how many places on from that it lies in a raster.
struct StencilPoint {
  i64 step;
  Offset<i32, 3> offset;
};

/// Cells of one strip that have the same stencil.
struct StencilRun {
  u32 first, count;
  u32 points;
  bool is_square = false;  ///< The points are the eight or four cells around, in order, and all cells are taken.
};

/// The most cells that are folded at once, and the least count of a square run.
inline constexpr u32 square_lanes = 64;

/// In place of x, a raster has a byte that is 1 where the cell holds a row and otherwise 0.
inline constexpr std::size_t occupied_slot = their_x_slot;

/// It has either groups of rows, or the stencils that some strips of a raster share.
struct FoldCall {
  std::span<const LaneGroup> groups{};
  const CandidateRange* ranges = nullptr;
  std::span<const StencilRun> runs{};
  const StencilPoint* points = nullptr;
  std::byte* const* theirs = nullptr;
  std::size_t origin = 0;  ///< Where the first strip starts in `own` and `theirs`.
  u32 strips = 0, strip_cells = 0;
  bool is_transposed = false;       ///< Strips run along y.
  bool is_cross = false;            ///< A square has no corners.
  std::byte* const* own = nullptr;  ///< x, y, z, presences, then the searcher's components that the step reads.
  std::byte* const* results = nullptr;
  const Binding* bindings = nullptr;
  const void* metric = nullptr;
  u32 required_presences = 0;  ///< Of the optional components that the step takes. It skips a neighbour that lacks one.
  Simd simd = Simd::none;
  const char** report = nullptr;  ///< As in Call.
};

}  // namespace lockstep::detail
