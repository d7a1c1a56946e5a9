#include "engine/sorting.hpp"

#include "engine/scalar.hpp"

namespace lockstep::engine {
namespace {

constexpr u64 most_buckets_per_row = 16;

template <class T>
void gather(const T* __restrict source, const u32* __restrict order, std::size_t count, T* __restrict target) {
  // Assembling whole vectors saves stores, which are what limits this loop.
  constexpr std::size_t together = 16 / sizeof(T);
  using Vector [[gnu::vector_size(16)]] = T;
  std::size_t done = 0;
  for (; done + together <= count; done += together) {
    Vector values;
    for (std::size_t lane = 0; lane < together; ++lane) values[lane] = source[order[done + lane]];
    std::memcpy(target + done, &values, sizeof values);
  }
  for (; done < count; ++done) target[done] = source[order[done]];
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
  if (table.in_space() && index.shift != 0) {
    index.keys.resize(count);
    gather(keys, order_.data(), count, index.keys.data());
  }
  permute(rows, columns);
  if (!table.in_space()) index = {};
  if (table.is_network()) rows.remove_ordered(finder_(simd_, count - 1, repeats_or_falls));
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
  const std::byte* ahead = rows[0];
  const std::size_t stride =
      std::min<std::size_t>(static_cast<std::size_t>(rows[rows.layout().carried - 1] - ahead) / count / 2, 64);
  for (u32 row = 0; row < count; ++row, ahead += stride) {
    __builtin_prefetch(ahead, 1, 2);
    ranks[row] = starts[buckets[row] + 1]++;
  }
  running_sums(index.starts);
  u32* const order = order_.reserve(count);
  u32* const sorted_buckets = sorted_buckets_.reserve(count);
  for (u32 row = 0; row < count; ++row, ahead += stride) {
    __builtin_prefetch(ahead, 1, 2);
    const u32 bucket = buckets[row];
    const u32 place = starts[bucket] + ranks[row];
    order[place] = row;
    sorted_buckets[place] = bucket;
  }
}

// Rows keep their old order within a bucket, so only the few buckets that gained a row need sorting.
void RowSorter::order_buckets(const u64* keys, const u64* ties, u32 count, const CellIndex& index) {
  u32* const order = order_.data();
  const u32* const bucket = sorted_buckets_.data();
  u64* const tie = sorted_ties_.reserve(count);
  gather(ties, order, count, tie);
  std::span<const u32> disordered;
  if (index.shift == 0) {
    disordered =
        finder_(simd_, count - 1, [=](std::size_t i) { return (bucket[i] == bucket[i + 1]) & (tie[i] > tie[i + 1]); });
  } else {
    u64* const key = sorted_keys_.reserve(count);
    gather(keys, order, count, key);
    disordered = finder_(simd_, count - 1, [=](std::size_t i) {
      return (key[i] > key[i + 1]) | ((key[i] == key[i + 1]) & (tie[i] > tie[i + 1]));
    });
  }
  u32 end = 0;
  for (const u32 place : disordered) {
    if (place < end) continue;
    const u32 begin = index.starts[bucket[place]];
    end = index.starts[bucket[place] + 1];
    if (index.shift == 0 && end - begin <= 16) {
      // Each row's place is the number of rows before it, which can be counted without branching on the data.
      std::array<u32, 16> rows{};
      std::copy_n(order + begin, rows.size(), rows.begin());
      for (u32 i = begin; i < end; ++i) {
        u32 before = 0;
        for (u32 j = begin; j < end; ++j) before += (tie[j] < tie[i]) | ((tie[j] == tie[i]) & (j < i));
        order[begin + before] = rows[i - begin];
      }
    } else {
      std::sort(order + begin, order + end,
                [=](u32 a, u32 b) { return std::tie(keys[a], ties[a]) < std::tie(keys[b], ties[b]); });
    }
  }
}

// One column at a time through a spare that stays in cache, so that there is never a second copy of the world.
void RowSorter::permute(Rows& rows, u32 columns) {
  void* const spare = spare_.reserve(rows.size());
  for (u32 column = 0; column < columns; ++column) {
    visit_width(rows.layout().columns[column].width, [&]<class T>(T) {
      std::memcpy(spare, rows[column], sizeof(T) * rows.size());
      gather(static_cast<const T*>(spare), order_.data(), rows.size(), rows.column<T>(column));
    });
  }
}

}  // namespace lockstep::engine
