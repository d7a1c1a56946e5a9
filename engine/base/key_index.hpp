// A hash table from keys to row numbers.
#pragma once

#include <bit>
#include <utility>
#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::engine {

class KeyIndex {
 public:
  static constexpr i32 absent = -1;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] i32 find(u64 key) const { return slots_[place_of(key)].row; }

  /// Gives the key this row unless it has one, and returns its row.
  i32& insert(u64 key, i32 row) {
    if (2 * size_ + 2 > slots_.size()) reserve(2 * size_ + 2);
    Slot& slot = slots_[place_of(key)];
    if (slot.row != absent) return slot.row;
    ++size_;
    slot = {key, row};
    return slot.row;
  }

  void reserve(std::size_t keys) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(std::bit_ceil(2 * std::max(keys, size_) + 2)))) {
      if (slot.row != absent) slots_[place_of(slot.key)] = slot;
    }
  }

 private:
  struct Slot {
    u64 key = 0;
    i32 row = absent;
  };

  /// Where the key is, or else would be put.
  [[nodiscard]] std::size_t place_of(u64 key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = detail::mix(key) & mask;
    while (slots_[place].row != absent && slots_[place].key != key) place = (place + 1) & mask;
    return place;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1);
  std::size_t size_ = 0;
};

}  // namespace lockstep::engine
