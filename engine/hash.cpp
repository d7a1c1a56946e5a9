#include "engine/hash.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "engine/scalar.hpp"

namespace lockstep::engine {
namespace {

constexpr std::size_t block_rows = 512;

/// Two words for each row of a block. Every step is one to one, so a change to one field always shows.
class Block {
 public:
  Block(Simd simd, u64 salt, std::size_t count) : simd_(simd), count_(count) {
    std::fill_n(chain_.begin(), count, salt);
    std::fill_n(trail_.begin(), count, 0);
  }

  template <class T>
  void absorb(const T* values) {
    using Bits =
        std::conditional_t<std::is_same_v<T, float>, u32, std::conditional_t<std::is_same_v<T, double>, u64, T>>;
    const auto body = [values, count = count_](u64* chain, u64* trail) {
      for (std::size_t row = 0; row < count; ++row) {
        const u64 product = (chain[row] ^ std::bit_cast<Bits>(detail::canonical(values[row]))) * 0x9FB21C651E98DF25;
        chain[row] = product ^ (product >> 29);
        trail[row] = std::rotl(trail[row], 23) + chain[row];
      }
    };
    vectorised(simd_, body, chain_.data(), trail_.data());
  }

  [[nodiscard]] std::size_t size() const { return count_; }

  [[nodiscard]] Hash of_row(std::size_t row) const {
    const u64 low = detail::mix(trail_[row] ^ std::rotl(chain_[row], 32));
    return {low, detail::mix(chain_[row] + low)};
  }

  [[nodiscard]] Hash sum() const {
    return vectorised(simd_, [this] {
      Hash total;
      for (std::size_t row = 0; row < count_; ++row) total += of_row(row);
      return total;
    });
  }

 private:
  alignas(64) std::array<u64, block_rows> chain_;
  alignas(64) std::array<u64, block_rows> trail_;
  Simd simd_;
  std::size_t count_;
};

/// The type of a column, which for a staged value is that of the column it is staged for.
Scalar scalar_of(const TableInfo& table, u32 column) {
  for (const ComponentInfo& component : table.components) {
    if (component.staged != none && column > component.staged && column <= component.staged + component.count) {
      column = component.first + (column - component.staged - 1);
    }
  }
  return column < table.columns.size() ? table.columns[column].scalar : Scalar::u64;
}

void for_each_block(Simd simd, const TableInfo& table, const Rows& rows, u32 first_column, u32 end_column, auto take) {
  for (std::size_t first = 0; first < rows.size(); first += block_rows) {
    Block block(simd, table.salt + first_column, std::min(block_rows, rows.size() - first));
    block.absorb(rows.ids() + first);
    for (u32 column = first_column; column < end_column; ++column) {
      const auto absorb = [&]<class T>(T) { block.absorb(rows.column<T>(column) + first); };
      const Scalar scalar = scalar_of(table, column);
      if (scalar == Scalar::f32) {
        absorb(float{});
      } else if (scalar == Scalar::f64) {
        absorb(double{});
      } else {
        visit_width(rows.layout().columns[column].width, absorb);
      }
    }
    take(block);
  }
}

Hash hash_columns(Simd simd, const TableInfo& table, const Rows& rows, u32 first_column, u32 end_column) {
  Hash total;
  for_each_block(simd, table, rows, first_column, end_column, [&](const Block& block) { total += block.sum(); });
  return total;
}

}  // namespace

std::string Hash::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

u64 hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

Hash hash_bytes(std::span<const std::byte> bytes, u64 salt) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), salt);
  return {hash.low64, hash.high64};
}

Hash hash_rows(Simd simd, const TableInfo& table, const Rows& rows) {
  return hash_columns(simd, table, rows, 1, table.state_layout.carried);
}

std::vector<Hash> row_hashes(Simd simd, const TableInfo& table, const Rows& rows) {
  std::vector<Hash> hashes;
  hashes.reserve(rows.size());
  for_each_block(simd, table, rows, 1, table.state_layout.carried, [&](const Block& block) {
    for (std::size_t row = 0; row < block.size(); ++row) hashes.push_back(block.of_row(row));
  });
  return hashes;
}

Hash hash_pending(Simd simd, const TableInfo& table, const Rows& rows) {
  return hash_columns(simd, table, rows, table.state_layout.carried, table.layout.carried);
}

}  // namespace lockstep::engine
