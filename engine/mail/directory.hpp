// Finds where the recipients of some letters live now, from their ids alone.
#pragma once

#include "engine/mail/letters.hpp"
#include "engine/storage/store.hpp"

namespace lockstep::engine {

/// It has a slot for each id that is asked for. The rows of a table then leave their places in those.
class Directory {
 public:
  /// The place of an id that no row has.
  static constexpr u64 nowhere = detail::no_place;

  void ask_for(std::span<const LetterBatch> batches, Simd simd);
  /// Forgets any other table.
  void enter(u32 table, const Store& store);
  /// Gives each letter's place in the entered table. One that is addressed to another table gets none.
  void look_up(const LetterBlock& letters, u64* places) const;

 private:
  /// One past the last if there is none.
  [[nodiscard]] std::size_t slot_of(Id id) const;
  /// Where the id is, or else would be put.
  [[nodiscard]] std::size_t probe(Id id) const;

  Id low_ = 0;
  std::size_t slots_ = 0;
  std::vector<Id> ids_;  // Open addressing; or empty, if the slots are just the ids from `low_` on.
  std::vector<u64> places_;
  u32 table_ = none;
};

}  // namespace lockstep::engine
