// Finds the rows that pass a test, quickly when few do.
#pragma once

#include "engine/base/cpu.hpp"

namespace lockstep::engine {

class RowFinder {
 public:
  std::span<const u32> operator()(Simd simd, std::size_t count, const auto& test) {
    const auto flag = [count, test](u8* flags) {
      for (std::size_t row = 0; row < count; ++row) flags[row] = test(row) ? 1 : 0;
    };
    vectorised(simd, flag, flags_.reserve(count));
    return collect(simd, flags_.data(), count);
  }

  /// The rows whose flags are 1, and not 0. It overwrites the slack after them.
  std::span<const u32> collect(Simd simd, u8* flags, std::size_t count);

 private:
  Scratch<u8> flags_;
  Scratch<u32> rows_;
};

/// Drops the rows that fail a test, with no branch on it.
void keep_if(std::vector<u32>& rows, auto test) {
  u32* out = rows.data();
  for (const u32 row : rows) {
    *out = row;
    out += test(row) ? 1 : 0;
  }
  rows.resize(static_cast<std::size_t>(out - rows.data()));
}

}  // namespace lockstep::engine
