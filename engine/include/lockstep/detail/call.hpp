// What the engine hands to the compiled loop of a system.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/detail/row_state.hpp"
#include "lockstep/detail/rows.hpp"
#include "lockstep/detail/simd.hpp"

namespace lockstep::detail {

/// What one parameter of a system is bound to.
struct Binding {
  void* state = nullptr;
  u32 bit = 0;     ///< Of a presence table or an optional component.
  u32 rivals = 0;  ///< The presences that joining it clears.
};

// Every loop gets these columns first, then those of its parameters.
inline constexpr std::size_t ids_slot = 0, presences_slot = 1, toggles_slot = 2;
inline constexpr std::size_t mask_slot = 3;      ///< A byte for each row, which is 1 if a masked loop visits it.
inline constexpr std::size_t deferred_slot = 4;  ///< A byte for each row, all 0 until the loop defers one.
inline constexpr std::size_t fixed_slots = 5;

/// Set among a row's pending presences when it is to die. The other 31 bits are presence tables and optional
/// components.
inline constexpr u32 death_bit = 1U << 31;

struct RandomKey {
  u64 inner = 0;
  u64 outer = 0;
};

/// Which of the first `count` rows a loop visits.
enum class LoopKind : u8 {
  all,
  masked,    ///< Those whose mask is 1.
  listed,    ///< The `count` rows of a list instead.
  prescan,   ///< All, but one that would send or spawn is deferred. If the function names a presence, it is masked too.
  unmailed,  ///< The same, and one that has mail is deferred at once, so that no loop over letters is left.
};

constexpr bool is_prescan(LoopKind kind) { return kind == LoopKind::prescan || kind == LoopKind::unmailed; }

/// Whether a loop is compiled for each vector width. Such a loop may defer rows, and no other does.
constexpr bool is_vector_loop(LoopKind kind, bool function_vectorises) {
  return is_prescan(kind) || (kind != LoopKind::listed && function_vectorises);
}

/// An entity that joined two presence tables of one OneOf before a commit.
struct UndoneJoin {
  Id entity = 0;
  u32 undone = 0, next_presences = 0;
};

struct Call {
  std::byte* const* columns = nullptr;
  const Binding* bindings = nullptr;
  const u32* rows = nullptr;
  u32 count = 0;
  LoopKind kind = LoopKind::all;
  Simd simd = Simd::none;
  u32 strip_cells = 0;  ///< In a prescan of a lattice. Its rows are then whole strips.
  bool starts_at_edge = false, ends_at_edge = false;
  Clock clock;
  RandomKey key;
  const Id* next_id = nullptr;        ///< No id from this one up has been given out.
  UndoneJoin* undone_join = nullptr;  ///< If set, a scalar loop notes the first here.
  const char** report = nullptr;      ///< If set, a vector loop only leaves its report here.
};

/// Throws the exception that is being handled again, with the ordinal of the row that it came from. If the row had
/// already broken a precondition, that is the cause.
[[noreturn]] void rethrow_for_row(std::size_t ordinal, u32 broken);

/// Adds the bits of a value to a thread's part of a Sum, if there is one.
void add_to_sum(void* accumulator, u64 bits);

/// An exact sum of fewer than 2^32 integers. Each is raised by 2^63, so that its top half needs no signed shift, which
/// AVX2 lacks. The sum of the bottom halves is below 2^64, and so follows from the wrapped sum of the whole values.
struct IntegerSum {
  u64 wrapped = 0, raised_tops = 0;

  [[gnu::always_inline]] void add(u64 bits) {
    wrapped += bits;
    raised_tops += (bits ^ id_limit) >> 32;
  }
};

void add_to_sum(void* accumulator, IntegerSum sum, std::size_t terms);

/// The place of a letter that is addressed by id alone.
inline constexpr u64 no_place = ~u64{0};
/// The place of a letter to its own sender, until the engine stamps it.
inline constexpr u64 own_place = no_place - 1;

/// The body of a letter is its packed fields, padded with zeros to one word of 4 bytes or to whole words of 8.
constexpr std::size_t body_bytes(std::size_t packed) { return packed != 0 && packed <= 4 ? 4 : (packed + 7) / 8 * 8; }

/// The letters or events of one type that the current call has written.
struct Outbox {
  Id* to = nullptr;
  u64* to_places = nullptr;
  u32* senders = nullptr;  ///< Rows.
  std::byte* bodies = nullptr;
  std::size_t size = 0, capacity = 0;
};

void grow(Outbox& outbox);

/// In a prescan, each row may leave one posted letter in temporary columns: a flag, the id, and each word of the body.
constexpr u32 post_columns(std::size_t body) { return body > 32 ? 0 : 2 + static_cast<u32>((body + 7) / 8); }

/// Letters or events as their reader sees them. The n-th in order is at index `order[n]` of the columns.
struct LetterColumns {
  const u32* order = nullptr;
  const Id* from = nullptr;
  const u64* from_places = nullptr;
  const std::byte* bodies = nullptr;
  u32 size = 0;
};

/// One chunk's letters of one type. If the reader only counts them, there are only `counts`.
struct InboxIndex {
  LetterColumns letters;
  const u32 *counts = nullptr, *starts = nullptr;  ///< For each row.
};

// The columns of a searched table begin with these. Near also has the ids, and then come the components that are read.
inline constexpr std::size_t their_x_slot = 0, their_y_slot = 1, their_presences_slot = 2, their_fixed_slots = 3;
inline constexpr std::size_t their_ids_slot = 3, near_fixed_slots = 4;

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

/// The place of a row, from its table's columns of x and y.
[[gnu::pure]] u64 locate(const Hits& search, const std::byte* x, const std::byte* y, std::size_t row) noexcept;

/// The one definition of offset and range that every search uses.
template <class T>
struct Metric {
  T width, height;
  T half_width, half_height;  ///< Beyond any offset in a bounded space.
  T scale;                    ///< A power of two that keeps the square of an extreme radius finite and normal.
  T limit;                    ///< The scaled radius squared, or on a grid the radius.

  // Without `Careful`, the caller knows that no seam is in reach and that the scale is 1.
  template <bool Careful>
  [[nodiscard]] Offset<T> offset(T from_x, T from_y, T to_x, T to_y) const {
    Offset<T> d{to_x - from_x, to_y - from_y};
    if constexpr (Careful) {
      d.x = d.x > half_width ? d.x - width : d.x < -half_width ? d.x + width : d.x;
      d.y = d.y > half_height ? d.y - height : d.y < -half_height ? d.y + height : d.y;
    }
    return d;
  }

  template <bool Careful>
  [[nodiscard]] bool reaches(Offset<T> d) const {
    if constexpr (std::is_integral_v<T>) {
      return std::max(std::abs(d.x), std::abs(d.y)) <= limit;
    } else {
      return (Careful ? Offset<T>{d.x * scale, d.y * scale} : d).distance_squared() <= limit;
    }
  }
};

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
  Offset<i32> offset;
};

/// Cells of one strip that have the same stencil.
struct StencilRun {
  u32 first, count;
  u32 points;
  bool is_square = false;  ///< The points are the eight cells around, in order, and all cells are taken.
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
  std::byte* const* own = nullptr;  ///< x, y, presences, then the searcher's components that the step reads.
  std::byte* const* results = nullptr;
  const Binding* bindings = nullptr;
  const void* metric = nullptr;
  u32 required_presences = 0;  ///< Of the optional components that the step takes. It skips a neighbour that lacks one.
  Simd simd = Simd::none;
  const char** report = nullptr;  ///< As in Call.
};

/// A network, as one slice holds it, and the index of the nodes that were last asked for.
struct Adjacency {
  const void* edges = nullptr;
  u64 place = 0;  ///< Of every node.
  Id first = 0;
  u64 count = 0;
  const u32* starts = nullptr;
  const Id* targets = nullptr;
};

/// Also moves the index to that node, if it can.
std::span<const Id> find_contacts(Adjacency& network, Id node);

inline std::span<const Id> contacts_of(Adjacency& network, Id node) {
  const u64 place = node - network.first;
  if (place >= network.count) return find_contacts(network, node);
  return {network.targets + network.starts[place], network.targets + network.starts[place + 1]};
}

/// A line of a model's output.
struct OutputLine {
  u64 order;
  Id entity;
  std::string text;
};

}  // namespace lockstep::detail
