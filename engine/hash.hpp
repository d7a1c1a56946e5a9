// The 128-bit world hash: a sum of the hashes of rows, so that neither order nor slicing can change it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/schema.hpp"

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

/// The sum over rows of the state columns.
Hash hash_rows(Simd simd, const TableInfo& table, const Rows& rows);

/// The hash of each row.
std::vector<Hash> row_hashes(const TableInfo& table, const Rows& rows);

/// The sum over rows of their ids and what awaits the next commit.
Hash hash_pending(Simd simd, const TableInfo& table, const Rows& rows);

}  // namespace lockstep::engine
