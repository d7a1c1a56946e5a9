#include "engine/storage/row_hash.hpp"

#include "engine/base/scalar.hpp"

namespace lockstep::engine {
namespace {

/// Sums up to 65,536 numbers of 64 bits in parts of 32, of which twice as many fit a vector.
struct WideSum {
  [[gnu::always_inline]] void add(u64 number) {
    bottom += static_cast<u32>(number) & 0xFFFF;
    middle += static_cast<u32>(number) >> 16;
    top += static_cast<u32>(number >> 32);
  }
  [[nodiscard]] u64 total() const { return (u64{top} << 32) + (u64{middle} << 16) + bottom; }

  u32 bottom = 0, middle = 0, top = 0;
};

/// The hashes of a block of rows, which stay in the nearest cache while the columns go by. A row has four words of 32
/// bits, which every vector unit can multiply. Every step is one to one, so a change to one field always shows.
class RowHashes {
 public:
  static constexpr std::size_t most_rows = 256;

  RowHashes(Simd simd, u64 salt, std::span<const Id> ids) : simd_(simd), count_(ids.size()) {
    fetch_next_block(ids.data());
    const auto start = [=](u32* a, u32* b, u32* c, u32* d) {
      for (std::size_t row = 0; row < ids.size(); ++row) {
        a[row] = static_cast<u32>(ids[row]);
        b[row] = static_cast<u32>(ids[row] >> 32);
        c[row] = static_cast<u32>(salt);
        d[row] = static_cast<u32>(salt >> 32);
        step(a[row], b[row], c[row]);
        step(b[row], c[row], d[row]);
      }
    };
    vectorised(simd_, start, words(0), words(1), words(2), words(3));
    steps_ = 2;
  }

  template <class T>
  void add(const T* values) {
    fetch_next_block(values);
    const auto bits = [=](std::size_t row) {
      if constexpr (std::is_floating_point_v<T>) {
        return std::bit_cast<std::conditional_t<sizeof(T) == 8, u64, u32>>(detail::canonical(values[row]));
      } else {
        return values[row];
      }
    };
    const auto absorb = [=, count = count_](u32* a, u32* b, [[maybe_unused]] u32* c) {
      for (std::size_t row = 0; row < count; ++row) {
        const auto value = bits(row);
        step(a[row], b[row], static_cast<u32>(value));
        if constexpr (sizeof(T) == 8) step(b[row], c[row], static_cast<u32>(value >> 32));
      }
    };
    vectorised(simd_, absorb, words(0), words(1), words(2));
    steps_ += sizeof(T) == 8 ? 2 : 1;
  }

  [[nodiscard]] Hash of(std::size_t row) { return finish(words(0)[row], words(1)[row], words(2)[row], words(3)[row]); }

  [[nodiscard]] Hash sum() {
    return vectorised(simd_, [count = count_, a = words(0), b = words(1), c = words(2), d = words(3)] {
      WideSum low;
      WideSum high;
      for (std::size_t row = 0; row < count; ++row) {
        const Hash hash = finish(a[row], b[row], c[row], d[row]);
        low.add(hash.low);
        high.add(hash.high);
      }
      return Hash{low.total(), high.total()};
    });
  }

 private:
  /// The words take turns to mix in a value, and each hands on to the next.
  [[gnu::always_inline]] static void step(u32& word, u32& next, u32 value) {
    const u32 product = (word ^ value) * 0x9E3779B1U;
    word = product ^ (product >> 15);
    next += word;
  }

  [[gnu::always_inline]] static Hash finish(u32 a, u32 b, u32 c, u32 d) {
    step(a, b, 1);
    step(b, c, 2);
    step(c, d, 3);
    step(d, a, 4);
    return {u64{b} << 32 | a, u64{d} << 32 | c};
  }

  template <class T>
  static void fetch_next_block(const T* values) {
    for (std::size_t row = 0; row < most_rows; row += 64 / sizeof(T)) __builtin_prefetch(values + most_rows + row);
  }

  /// Counted from the word whose turn is next.
  u32* words(u32 word) { return words_[(steps_ + word) % 4].data(); }

  Simd simd_;
  std::size_t count_;
  u32 steps_ = 0;
  alignas(64) std::array<std::array<u32, most_rows>, 4> words_;
};

/// The type of a column, which for a staged value is that of the column it is staged for.
Scalar scalar_of(const TableInfo& table, u32 column) {
  for (const ComponentInfo& component : table.components) {
    if (column == component.staged) return Scalar::boolean;
    if (column > component.staged && column <= component.staged + component.count) {
      return table.columns[component.first + (column - component.staged - 1)].scalar;
    }
  }
  return table.columns[std::min(column, table.presences_column())].scalar;
}

/// Calls `take(hashes, count)` for each block of rows, with their ids and these columns added.
void hash_blocks(Simd simd, const TableInfo& table, const Rows& rows, u32 first_column, u32 end_column, auto take) {
  for (std::size_t first = 0; first < rows.size(); first += RowHashes::most_rows) {
    const std::size_t count = std::min(RowHashes::most_rows, rows.size() - first);
    RowHashes hashes(simd, table.salt + first_column, {rows.ids() + first, count});
    for (u32 column = first_column; column < end_column; ++column) {
      const auto add = [&]<class T>(T) { hashes.add(rows.column<T>(column) + first); };
      const Scalar scalar = scalar_of(table, column);
      if (scalar == Scalar::f64) {
        add(double{});
      } else if (scalar == Scalar::f32) {
        add(float{});
      } else {
        visit_width(rows.layout().columns[column].width, add);
      }
    }
    take(hashes, count);
  }
}

Hash hash_columns(Simd simd, const TableInfo& table, const Rows& rows, u32 first_column, u32 end_column) {
  Hash total;
  hash_blocks(simd, table, rows, first_column, end_column,
              [&](RowHashes& hashes, std::size_t /*count*/) { total += hashes.sum(); });
  return total;
}

}  // namespace

Hash hash_rows(Simd simd, const TableInfo& table, const Rows& rows) {
  return hash_columns(simd, table, rows, 1, table.state_layout.carried);
}

std::vector<Hash> row_hashes(const TableInfo& table, const Rows& rows) {
  std::vector<Hash> all;
  hash_blocks(Simd::none, table, rows, 1, table.state_layout.carried, [&](RowHashes& hashes, std::size_t count) {
    for (std::size_t row = 0; row < count; ++row) all.push_back(hashes.of(row));
  });
  return all;
}

Hash hash_pending(Simd simd, const TableInfo& table, const Rows& rows) {
  return hash_columns(simd, table, rows, table.state_layout.carried, table.layout.carried);
}

}  // namespace lockstep::engine
