// What the engine hands to the compiled loop of a system.
#pragma once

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
/// Of the terms of a Mean.
void add_to_count(void* accumulator, u64 terms);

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

/// A network, as one slice holds it, and the index of the nodes that were last asked for.
struct Adjacency {
  const void* edges = nullptr;
  const void* lists = nullptr;  ///< Set instead, if they have been copied into a list for each node.
  u64 place = 0;                ///< Of every node.
  Id first = 0;
  u64 count = 0;
  const u32* starts = nullptr;
  const Id* targets = nullptr;
  const Rows* rows = nullptr;  ///< Those that `targets` is a column of.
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
