#include "engine/sorting.hpp"

#include "engine/scalar.hpp"

namespace lockstep::engine {
namespace {

constexpr u64 most_buckets_per_row = 16;

/// Each row's place is the number of rows before it, which can be counted without branching on the data.
template <u32 Most>
[[gnu::always_inline]] inline void order_few(const u64* ties, u32 count, u32* order) {
  std::array<u32, Most> rows{};
  std::array<u32, Most> places{};
  std::copy_n(order, Most, rows.begin());
  for (u32 other = 0; other < Most; ++other) {
    LOCKSTEP_LANE_LOOP(Most)
    for (u32 row = 0; row < Most; ++row)
      places[row] += (other < count) & (ties[other] < ties[row] + (other < row ? 1 : 0));
  }
  for (u32 row = 0; row < Most; ++row) order[row < count ? places[row] : row] = rows[row];
}

[[gnu::noinline]] void order_many(const u64* keys, const u64* ties, u32 count, u32* order) {
  std::sort(order, order + count,
            [=](u32 a, u32 b) { return std::tie(keys[a], ties[a]) < std::tie(keys[b], ties[b]); });
}

}  // namespace

u32 CellIndex::search(const u32* bucket, const u64* keys, u64 key) {
  return static_cast<u32>(std::lower_bound(keys + bucket[0], keys + bucket[1], key) - keys);
}

void RowSorter::sort(const TableInfo& table, Rows& rows, u32 columns, CellIndex& index) {
  const u32 count = rows.size();
  const Id* const ids = rows.ids();
  if (count == 0) {
    index = {};
    return;
  }
  const u64* const ties = table.is_network() ? rows.column<u64>(1) : ids;
  const auto repeats_or_falls = [=](std::size_t i) {
    return (ids[i] > ids[i + 1]) | ((ids[i] == ids[i + 1]) & (ties[i] >= ties[i + 1]));
  };
  if (!table.in_space() && finder_(simd_, count - 1, repeats_or_falls).empty()) return;

  const u64* const keys = compute_keys(table, rows);
  count_into_buckets(keys, rows, index);
  order_buckets(keys, ties, count, index);
  permutation_.prepare(simd_, {order_.data(), count});
  if (table.in_space() && index.shift != 0) {
    index.keys.resize(count);
    permutation_.apply(sizeof(u64), keys, index.keys.data());
  }
  permute(rows, columns);
  if (!table.in_space()) index = {};
  if (table.is_network()) rows.remove_ordered(finder_(simd_, count - 1, repeats_or_falls), columns, simd_);
}

const u64* RowSorter::compute_keys(const TableInfo& table, const Rows& rows) {
  if (!table.in_space()) return rows.ids();
  const Geometry& geometry = *schema_->geometry;
  u64* const keys = keys_.reserve(rows.size());
  geometry.visit([&]<class T>(T) {
    const T* along = rows.column<T>(table.x_column() + geometry.major_axis);
    const T* across = rows.column<T>(table.x_column() + 1 - geometry.major_axis);
    const auto body = [=, major = geometry.major(), minor = geometry.minor(), count = rows.size()](u64* out) {
      for (std::size_t row = 0; row < count; ++row) {
        out[row] = u64{static_cast<u32>(major.cell(along[row]))} * static_cast<u32>(minor.cells) +
                   static_cast<u32>(minor.cell(across[row]));
      }
    };
    vectorised(simd_, body, keys);
  });
  return keys;
}

void RowSorter::count_into_buckets(const u64* keys, const Rows& rows, CellIndex& index) {
  const u32 count = rows.size();
  std::tie(index.low, index.high) = extremes(simd_, keys, count);
  ++index.high;
  const u64 span = index.high - index.low;
  index.shift = 0;
  if (span > std::min<u64>(most_buckets_per_row * count + 256, 1U << 31)) {
    index.shift = static_cast<u32>(std::bit_width(span / count));
  }
  u32* const buckets = buckets_.reserve(count);
  const auto to_buckets = [=, low = index.low, shift = index.shift](u32* out) {
    for (std::size_t row = 0; row < count; ++row) out[row] = static_cast<u32>((keys[row] - low) >> shift);
  };
  vectorised(simd_, to_buckets, buckets);

  index.starts.clear();
  index.starts.resize((span >> index.shift) + 2);
  u32* const starts = index.starts.data();
  u32* const ranks = ranks_.reserve(count);
  // These two loops barely touch memory, so they fetch the columns that are about to be moved.
  constexpr u32 together = 4;
  const std::byte* ahead = rows[0];
  const std::size_t stride =
      std::min<std::size_t>(static_cast<std::size_t>(rows[rows.layout().carried - 1] - ahead) / count, 64);
  const auto for_each_row = [&](auto visit) {
    std::size_t row = 0;
    for (; row + together <= count; row += together, ahead += 2 * stride) {
      __builtin_prefetch(ahead, 1, 2);
      __builtin_prefetch(ahead + stride, 1, 2);
      for (u32 next = 0; next < together; ++next) visit(row + next);
    }
    for (; row < count; ++row) visit(row);
  };
  for_each_row([=](std::size_t row) { ranks[row] = (starts + 1)[buckets[row]]++; });
  running_sums(index.starts, simd_);
  for_each_row([=, order = order_.reserve(count), sorted_buckets = sorted_buckets_.reserve(count)](std::size_t row) {
    const u32 bucket = buckets[row];
    const u32 place = starts[bucket] + ranks[row];
    order[place] = static_cast<u32>(row);
    sorted_buckets[place] = bucket;
  });
}

// Rows keep their old order within a bucket, so only the few buckets that gained a row need sorting.
void RowSorter::order_buckets(const u64* keys, const u64* ties, u32 count, const CellIndex& index) {
  u32* const order = order_.data();
  const u32* const bucket = sorted_buckets_.data();
  u64* const tie = sorted_ties_.reserve(count);
  permutation_.prepare(simd_, {order, count});
  permutation_.apply(sizeof(u64), ties, tie);
  std::span<const u32> disordered;
  if (index.shift == 0) {
    disordered =
        finder_(simd_, count - 1, [=](std::size_t i) { return (bucket[i] == bucket[i + 1]) & (tie[i] > tie[i + 1]); });
  } else {
    u64* const key = sorted_keys_.reserve(count);
    permutation_.apply(sizeof(u64), keys, key);
    disordered = finder_(simd_, count - 1, [=](std::size_t i) {
      return (key[i] > key[i + 1]) | ((key[i] == key[i + 1]) & (tie[i] > tie[i + 1]));
    });
  }
  // A bucket that is listed twice is sorted once, since its ties no longer line up after that.
  u32* const buckets = buckets_.data();
  u32 listed = 0;
  u32 previous = none;
  for (const u32 place : disordered) {
    buckets[listed] = bucket[place];
    listed += std::exchange(previous, bucket[place]) != bucket[place] ? 1 : 0;
  }
  vectorised(simd_, [=, starts = index.starts.data(), is_exact = index.shift == 0] {
    for (const u32 number : std::span(buckets, listed)) {
      const u32 begin = starts[number];
      const u32 size = starts[number + 1] - begin;
      if (is_exact && size <= 4) {
        order_few<4>(tie + begin, size, order + begin);
      } else if (is_exact && size <= 8) {
        order_few<8>(tie + begin, size, order + begin);
      } else {
        order_many(keys, ties, size, order + begin);
      }
    }
  });
}

// One column at a time through a spare that stays in cache, so that there is never a second copy of the world.
void RowSorter::permute(Rows& rows, u32 columns) {
  void* const spare = spare_.reserve(rows.size());
  for (u32 column = 0; column < columns; ++column) {
    const u32 width = rows.layout().columns[column].width;
    std::memcpy(spare, rows[column], std::size_t{width} * rows.size());
    permutation_.apply(width, spare, rows[column]);
  }
}

}  // namespace lockstep::engine
