// Numbers some rows from 0, and finds a row's number from its key.
#pragma once

#include "engine/base/cpu.hpp"
#include "engine/base/key_index.hpp"
#include "lockstep/detail/view.hpp"

namespace lockstep::engine {

/// Keys that follow each other need no index, keys with a few gaps get an array, and others a hash table.
class Numbering {
 public:
  /// For the keys from `low` on, in blocks of these sizes.
  Numbering(u64 low, std::span<const u32> sizes);
  /// For blocks of keys, end to end. No key appears twice.
  Numbering(std::span<const std::span<const u64>> blocks, Simd simd);
  Numbering(const Numbering&) = delete;
  Numbering& operator=(const Numbering&) = delete;

  /// It is also the number of any key that is not among them.
  [[nodiscard]] i32 size() const { return range_.blank; }
  [[nodiscard]] i32 find(u64 key) const {
    if (!is_hashed()) return range_.row_of(key);
    const i32 row = hashed_.find(key);
    return row == KeyIndex::absent ? size() : row;
  }

  /// It holds no keys if they are hashed.
  [[nodiscard]] const detail::KeyRange& range() const { return range_; }
  [[nodiscard]] bool is_hashed() const { return hashed_.size() != 0; }
  /// The first number of each block, and then `size`.
  [[nodiscard]] const std::vector<u32>& starts() const { return starts_; }

  /// Finds the block of a number, from a table that has that of every so many.
  class Blocks {
   public:
    explicit Blocks(const Numbering& numbering);
    /// It gives the block, and the place in that.
    [[nodiscard]] auto finder() const {
      return [starts = starts_, likely = likely_.data(), shift = shift_](u32 number) {
        u32 block = likely[number >> shift];
        block += number >= starts[block + 1] ? 1 : 0;
        while (number >= starts[block + 1]) ++block;
        return std::pair(block, number - starts[block]);
      };
    }

   private:
    const u32* starts_;
    int shift_;
    std::vector<u32> likely_;
  };

 private:
  void add_block(std::size_t size);

  detail::KeyRange range_;
  std::vector<i32> rows_;
  KeyIndex hashed_;
  std::vector<u32> starts_{0};
};

}  // namespace lockstep::engine
