// What the handles of one row share while a function runs on it, and how they report a broken precondition.
//
// A throw would keep a loop from being vectorised. So a handle that vector code may use only notes what was broken, and
// goes on with a harmless value. A vector loop then leaves that row as it was and defers it: the engine runs it again
// by itself, and that run throws.
#pragma once

#include "lockstep/types.hpp"

namespace lockstep::detail {

enum class Precondition : u8 {
  positive_count,
  ordered_integers,
  ordered_reals,
  known_chance,
  non_negative_spread,
  present_component,
  positive_shape,
  finite_position,
  some_members,
  known_value,
};

struct RowState {
  u64 draws = 0;           ///< The counter of its random stream.
  u32 next_presences = 0;  ///< As they will be after the next commit.
  u32 undone = 0;          ///< PresenceBits that it had joined, until it joined a rival before the commit.
  u32 broken = 0;          ///< A bit for each Precondition.

  [[gnu::always_inline]] void require(bool holds, Precondition precondition) {
    broken |= holds ? 0 : 1U << static_cast<u32>(precondition);
  }
};

/// In a loop that can defer rows, defers this one and returns true. `deferred` is null in any other loop.
[[gnu::always_inline]] inline bool defer(bool* deferred) {
  if (deferred != nullptr) *deferred = true;
  return deferred != nullptr;
}

/// Ends the work of a row that needs something from another slice.
struct Unfetched {};

// These throw. They are out of line, so that a check costs its caller only a branch.
[[noreturn]] void throw_broken(u32 preconditions);
[[noreturn]] void throw_bad_index(std::size_t index, std::size_t size);
[[noreturn]] void throw_unknown_id(Id id);
[[noreturn]] void throw_misuse(const char* what);

}  // namespace lockstep::detail
