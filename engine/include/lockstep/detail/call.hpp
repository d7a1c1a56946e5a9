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
  masked,   ///< Those whose mask is 1.
  listed,   ///< The `count` rows of a list instead.
  prescan,  ///< All, but one that would send or spawn is deferred.
};

/// Whether a loop is compiled for each vector width. Such a loop may defer rows, and no other does.
constexpr bool is_vector_loop(LoopKind kind, bool function_vectorises) {
  return kind == LoopKind::prescan || (kind != LoopKind::listed && function_vectorises);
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
  Clock clock;
  RandomKey key;
  const Id* next_id = nullptr;        ///< No id from this one up has been given out.
  UndoneJoin* undone_join = nullptr;  ///< If set, a scalar loop notes the first here.
};

/// Throws the exception that is being handled again, with the ordinal of the row that it came from. If the row had
/// already broken a precondition, that is the cause.
[[noreturn]] void rethrow_for_row(std::size_t ordinal, u32 broken);

/// Adds the bits of a value to a thread's part of a Sum, if there is one.
void add_to_sum(void* accumulator, u64 bits);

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

/// A neighbour within reach.
struct Hit {
  const Rows* rows;
  u32 row;
  u32 ordinal;  ///< Who found it.
  Offset<double> offset;
};

class Geometry;

/// The neighbours of each row of one call: those of the n-th row are `hits[starts[n]]` to `hits[starts[n + 1]]`.
struct Hits {
  const Hit* hits = nullptr;
  const u32* starts = nullptr;
  const u32* columns = nullptr;    ///< Of the neighbours' table: x, y, presences, then the components that are read.
  const u32* presences = nullptr;  ///< For each of those components, the bit of having it, or 0 if all have it.
  const Geometry* geometry = nullptr;
  u32 table = 0;
  const u64* places = nullptr;  ///< Of each row's neighbours, if they all share its cell.
};

inline constexpr std::size_t their_x_slot = 0, their_y_slot = 1, their_presences_slot = 2, their_fixed_slots = 3;

u64 locate(const Hits& hits, const Hit& hit);

inline u64 place_of(const Hits& hits, const Hit& hit) {
  return hits.places != nullptr ? hits.places[hit.ordinal] : locate(hits, hit);
}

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
};

/// In place of x, a raster has a byte that is 1 where the cell holds a row and otherwise 0.
inline constexpr std::size_t occupied_slot = their_x_slot;

/// It has either groups of rows, or the stencils of one strip of a raster.
struct FoldCall {
  std::span<const LaneGroup> groups{};
  const CandidateRange* ranges = nullptr;
  std::span<const StencilRun> runs{};
  const StencilPoint* points = nullptr;
  std::byte* const* theirs = nullptr;
  std::size_t origin = 0;           ///< Where the strip starts in `own` and `theirs`.
  std::byte* const* own = nullptr;  ///< x, y, presences, then the searcher's components that the step reads.
  std::byte* const* results = nullptr;
  const Binding* bindings = nullptr;
  const void* metric = nullptr;
  u32 required_presences = 0;  ///< Of the optional components that the step takes. It skips a neighbour that lacks one.
  Simd simd = Simd::none;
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
