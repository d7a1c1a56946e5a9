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

/// The head of a letter or event. Its packed fields follow, padded with zeros to whole words.
struct Envelope {
  Id to;
  u64 to_place;
  Id from;
  u64 from_place;  ///< The sender's row, until the engine stamps the letter.
  u64 tick;
  u64 order;  ///< The step of the tick that sent it, then how many letters its sender had written in that step.
};

inline constexpr u32 envelope_words = sizeof(Envelope) / sizeof(u64);
/// The place of a letter that is addressed by id alone.
inline constexpr u64 no_place = ~u64{0};
/// The place of a letter to its own sender, until the engine stamps it.
inline constexpr u64 own_place = no_place - 1;

inline const std::byte* body_of(const Envelope* letter) { return reinterpret_cast<const std::byte*>(letter + 1); }

/// Letters of one type, end to end.
class LetterBuffer {
 public:
  explicit LetterBuffer(u32 words_per_letter) : stride_(words_per_letter) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] u32 stride() const { return stride_; }
  [[nodiscard]] Envelope* operator[](std::size_t index) const {
    return reinterpret_cast<Envelope*>(words_.get() + index * stride_);
  }
  /// Adds letters with no contents yet, and returns the first.
  Envelope* extend(std::size_t count) {
    if (size_ + count > capacity_) reallocate(size_ + count);
    size_ += count;
    return (*this)[size_ - count];
  }
  void truncate(std::size_t size) { size_ = size; }

 private:
  void reallocate(std::size_t letters);

  std::unique_ptr<u64[]> words_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  u32 stride_;
};

/// A letter and the row that it is for.
struct Delivery {
  const Envelope* letter;
  u32 row;
};

/// One chunk's letters of one type, by row.
struct InboxIndex {
  struct Range {
    u32 begin, end;
  };
  const Delivery* letters = nullptr;
  const Range* ranges = nullptr;  ///< Valid for the rows that are visited.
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

/// A network, as one slice holds it.
struct Adjacency {
  const void* edges = nullptr;
  u64 place = 0;  ///< Of every node.
};

std::span<const Id> contacts_of(const Adjacency& network, Id node);

/// A line of a model's output.
struct OutputLine {
  u64 order;
  Id entity;
  std::string text;
};

}  // namespace lockstep::detail
