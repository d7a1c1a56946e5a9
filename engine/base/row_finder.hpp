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

}  // namespace lockstep::engine
