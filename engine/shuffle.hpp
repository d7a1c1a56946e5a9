// Moves the values of columns about. AVX-512 has instructions for this that no compiler picks by itself.
#pragma once

#include "engine/cpu.hpp"

namespace lockstep::engine {

/// One order, to be applied to several columns.
class Permutation {
 public:
  /// `order` must last until the next call, and have a Scratch's slack.
  void prepare(Simd simd, std::span<const u32> order);
  /// Sets `target[i]` to `source[order[i]]`, for values of `width` bytes. Both need a Scratch's slack.
  void apply(u32 width, const void* source, void* target) const;

 private:
  std::span<const u32> order_;
  // When rows have moved little, each block of the target is picked from one window of the source.
  bool has_windows_ = false;
  std::vector<u32> windows_;
  Scratch<u8> picks_;
  Scratch<u32> strays_, stray_sources_;  // Places whose source is outside their block's window.
  std::span<const u32> stray_places_;
};

/// Closes the gaps that `rows`, which ascends, leave in columns of `size` values.
class Compaction {
 public:
  Compaction(Simd simd, std::span<const u32> rows, u32 size);
  /// The column needs room for a multiple of 16 values.
  void apply(u32 width, void* column) const;

 private:
  std::span<const u32> rows_;
  u32 size_;
  std::vector<u16> kept_;  // A bit for each value from the first gap's block on, if gaps are many.
};

/// Writes the places of the bytes that are 1, given that the rest are 0, and returns the end. Both need slack.
u32* list_flagged(Simd simd, u8* flags, std::size_t count, u32* out);

}  // namespace lockstep::engine
