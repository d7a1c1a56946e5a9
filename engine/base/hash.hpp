// Hashes of bytes. They add up, so that a sum of them needs no order.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lockstep/types.hpp"

namespace lockstep::engine {

struct Hash {
  u64 low = 0, high = 0;

  Hash& operator+=(Hash other) {
    low += other.low;
    high += other.high;
    return *this;
  }
  friend Hash operator+(Hash left, Hash right) { return left += right; }
  bool operator==(const Hash&) const = default;
  [[nodiscard]] std::string hex() const;
};

u64 hash_text(std::string_view text);
Hash hash_bytes(std::span<const std::byte> bytes, u64 salt);

}  // namespace lockstep::engine
