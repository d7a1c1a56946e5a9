#include "engine/hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include "engine/scalar.hpp"

namespace lockstep::engine {
namespace {

constexpr std::size_t lanes = 16;

/// A column, and the value above which its bits, with the sign shifted out, are a NaN's.
template <class Bits>
struct Source {
  const Bits* values;
  Bits largest = static_cast<Bits>(-1);

  [[nodiscard]] [[gnu::always_inline]] Bits operator[](std::size_t row) const {
    const Bits bits = values[row];
    if constexpr (sizeof(Bits) < 4) return bits;
    return static_cast<Bits>(bits << 1) > largest ? largest / 2 + 1 : bits;
  }
};

/// A table's columns by width. Those of four bytes go in pairs, to halve the work.
struct Sources {
  std::vector<Source<u64>> eights;
  std::vector<Source<u32>> fours;
  std::vector<Source<u16>> twos;
  std::vector<Source<u8>> ones;
};

/// The hashes of a few rows, which stay in vector registers while the columns go by. Every step is one to one, so a
/// change to one field always shows.
template <std::size_t Count>
class RowHashes {
 public:
  [[gnu::always_inline]] RowHashes(const Sources& sources, u64 salt, std::size_t first) {
    chain_.fill(salt);
    for (const auto column : sources.eights) {
      fetch_ahead(column.values + first);
      absorb([&](std::size_t lane) { return column[first + lane]; });
    }
    for (std::size_t pair = 0; pair < sources.fours.size(); pair += 2) {
      const auto low = sources.fours[pair];
      const auto high = sources.fours[std::min(pair + 1, sources.fours.size() - 1)];
      fetch_ahead(low.values + first);
      fetch_ahead(high.values + first);
      absorb([&](std::size_t lane) { return u64{high[first + lane]} << 32 | low[first + lane]; });
    }
    for (const auto column : sources.twos) absorb([&](std::size_t lane) { return column[first + lane]; });
    for (const auto column : sources.ones) absorb([&](std::size_t lane) { return column[first + lane]; });
  }

  [[nodiscard]] [[gnu::always_inline]] Hash operator[](std::size_t lane) const {
    const u64 low = scramble(scramble(chain_[lane]));
    return {low, scramble(trail_[lane] ^ low)};
  }

 private:
  static u64 scramble(u64 word) {
    word *= 0x9FB21C651E98DF25;
    return word ^ (word >> 32);
  }

  template <class Bits>
  static void fetch_ahead(const Bits* values) {
    constexpr std::size_t rows_ahead = 256;
    for (std::size_t row = 0; row + 64 / sizeof(Bits) <= Count; row += 64 / sizeof(Bits))
      __builtin_prefetch(values + rows_ahead + row);
  }

  [[gnu::always_inline]] void absorb(auto word_of) {
    LOCKSTEP_LANE_LOOP(Count)
    for (std::size_t lane = 0; lane < Count; ++lane) {
      trail_[lane] += chain_[lane];
      chain_[lane] = scramble(chain_[lane] ^ word_of(lane));
    }
  }

  std::array<u64, Count> chain_, trail_{};
};

/// The type of a column, which for a staged value is that of the column it is staged for.
Scalar scalar_of(const TableInfo& table, u32 column) {
  for (const ComponentInfo& component : table.components) {
    if (column == component.staged) return Scalar::boolean;
    if (column > component.staged && column <= component.staged + component.count) {
      return table.columns[component.first + (column - component.staged - 1)].scalar;
    }
  }
  return table.columns[std::min(column, table.marks_column())].scalar;
}

Sources sources_of(const TableInfo& table, const Rows& rows, u32 first_column, u32 end_column) {
  Sources sources{.eights = {{rows.ids()}}, .fours = {}, .twos = {}, .ones = {}};
  for (u32 column = first_column; column < end_column; ++column) {
    const u32 width = rows.layout().columns[column].width;
    if (width == 8) sources.eights.push_back({rows.column<u64>(column)});
    if (width == 4) sources.fours.push_back({rows.column<u32>(column)});
    if (width == 2) sources.twos.push_back({rows.column<u16>(column)});
    if (width == 1) sources.ones.push_back({rows.column<u8>(column)});
    if (scalar_of(table, column) == Scalar::f64) sources.eights.back().largest = u64{0x7FF} << 53;
    if (scalar_of(table, column) == Scalar::f32) sources.fours.back().largest = 0xFFU << 24;
  }
  return sources;
}

Hash hash_columns(Simd simd, const TableInfo& table, const Rows& rows, u32 first_column, u32 end_column) {
  const Sources sources = sources_of(table, rows, first_column, end_column);
  return vectorised(simd, [&sources, salt = table.salt + first_column, count = rows.size()] {
    std::array<u64, lanes> lows{};
    std::array<u64, lanes> highs{};
    std::size_t first = 0;
    for (; first + lanes <= count; first += lanes) {
      const RowHashes<lanes> hashes(sources, salt, first);
      LOCKSTEP_LANE_LOOP(lanes)
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        lows[lane] += hashes[lane].low;
        highs[lane] += hashes[lane].high;
      }
    }
    Hash total;
    for (std::size_t lane = 0; lane < lanes; ++lane) total += {lows[lane], highs[lane]};
    for (; first < count; ++first) total += RowHashes<1>(sources, salt, first)[0];
    return total;
  });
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

std::vector<Hash> row_hashes(const TableInfo& table, const Rows& rows) {
  const Sources sources = sources_of(table, rows, 1, table.state_layout.carried);
  std::vector<Hash> hashes(rows.size());
  for (u32 row = 0; row < rows.size(); ++row) hashes[row] = RowHashes<1>(sources, table.salt + 1, row)[0];
  return hashes;
}

Hash hash_pending(Simd simd, const TableInfo& table, const Rows& rows) {
  return hash_columns(simd, table, rows, table.state_layout.carried, table.layout.carried);
}

}  // namespace lockstep::engine
