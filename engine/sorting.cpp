#include "engine/sorting.hpp"

#include "engine/scalar.hpp"

namespace lockstep::engine {
namespace {

bool has_bucket_for_each(u64 keys, u32 rows) {
  constexpr u64 most_buckets_per_row = 16;
  return keys <= std::min<u64>(most_buckets_per_row * rows + 256, 1U << 31);
}

/// Each row's place is the number of rows before it, which can be counted without branching on the data.
template <u32 Most>
[[gnu::always_inline]] inline void order_few(u64* ties, u32 count, u32* order) {
  std::array<u32, Most> rows{};
  std::array<u64, Most> values{};
  std::array<u32, Most> places{};
  std::copy_n(order, Most, rows.begin());
  std::copy_n(ties, Most, values.begin());
  for (u32 other = 0; other < Most; ++other) {
    LOCKSTEP_LANE_LOOP(Most)
    for (u32 row = 0; row < Most; ++row)
      places[row] += (other < count) & (values[other] < values[row] + (other < row ? 1 : 0));
  }
  for (u32 row = 0; row < Most; ++row) {
    const u32 place = row < count ? places[row] : row;
    order[place] = rows[row];
    ties[place] = values[row];
  }
}

[[gnu::noinline]] void order_many(const u64* keys, const u64* ties, std::span<u32> order, u64* sorted_ties) {
  std::ranges::sort(order, {}, [=](u32 row) { return std::pair(keys == nullptr ? 0 : keys[row], ties[row]); });
  std::ranges::transform(order, sorted_ties, [=](u32 row) { return ties[row]; });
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
  if (!table.in_space() && finder_(simd_, count - 1, repeats_or_falls).empty()) return index_ids(table, rows, index);

  const u64* const keys = choose_buckets(table, rows, index);
  count_into_buckets(rows, index);
  order_buckets(keys, ties, count, index);
  permutation_.prepare(simd_, {order_.data(), count});
  if (table.in_space() && index.shift != 0) {
    index.keys.resize(count);
    permutation_.apply(sizeof(u64), keys, index.keys.data());
  }
  permute(rows, columns, ties == ids);
  index.is_full = table.lattice && schema_->geometry->has_unit_cells && index.high - index.low == count;
  if (table.is_network()) rows.remove_ordered(finder_(simd_, count - 1, repeats_or_falls), columns, simd_);
  if (!table.in_space()) index_ids(table, rows, index);
}

// A node's contacts are as many as chance makes them, so guessing where they lie takes several tries.
void RowSorter::index_ids(const TableInfo& table, const Rows& rows, CellIndex& index) const {
  index = {};
  const std::span ids(rows.ids(), rows.size());
  if (!table.is_network() || ids.back() - ids.front() >= ids.size()) return;
  index.low = ids.front();
  index.high = ids.back() + 1;
  index.starts.resize(index.high - index.low + 1);
  for (const Id id : ids) ++index.starts[id - index.low + 1];
  running_sums(index.starts, simd_);
}

template <class Key>
void RowSorter::find_cells(const TableInfo& table, const Rows& rows, u64 first, Key* cells) const {
  schema_->geometry->with_keys(rows, table.x_column(), table.x_column() + 1, [&](auto key) {
    const auto body = [=, count = rows.size()](Key* out) {
      for (std::size_t row = 0; row < count; ++row) out[row] = static_cast<Key>(key(row) - first);
    };
    vectorised(simd_, body, cells);
  });
}

/// Returns the keys, unless each bucket is one key.
const u64* RowSorter::choose_buckets(const TableInfo& table, const Rows& rows, CellIndex& index) {
  const u32 count = rows.size();
  u32* const buckets = buckets_.reserve(count);
  index.shift = 0;
  if (table.in_space()) {
    const Geometry& geometry = *schema_->geometry;
    const Cover strips = geometry.visit([&]<class T>(T) {
      const auto [least, most] = extremes(simd_, rows.column<T>(table.x_column() + geometry.major_axis), count);
      // A NaN, which only damage can bring, counts as either extreme but lies in the first strip.
      if (!(least <= most)) return Cover{0, geometry.major().cells - 1};
      return Cover{geometry.major().cell(least), geometry.major().cell(most)};
    });
    index.low = geometry.strip_key(strips.first);
    index.high = geometry.strip_key(strips.last + 1);
    if (has_bucket_for_each(index.high - index.low, count)) {
      find_cells(table, rows, index.low, buckets);
      return nullptr;
    }
  }
  if (table.in_space()) find_cells(table, rows, 0, keys_.reserve(count));
  const u64* const keys = table.in_space() ? keys_.data() : rows.ids();
  std::tie(index.low, index.high) = extremes(simd_, keys, count);
  const u64 span = ++index.high - index.low;
  if (!has_bucket_for_each(span, count)) index.shift = static_cast<u32>(std::bit_width(span / count));
  const auto to_buckets = [=, low = index.low, shift = index.shift](u32* out) {
    for (std::size_t row = 0; row < count; ++row) out[row] = static_cast<u32>((keys[row] - low) >> shift);
  };
  vectorised(simd_, to_buckets, buckets);
  return index.shift == 0 ? nullptr : keys;
}

void RowSorter::count_into_buckets(const Rows& rows, CellIndex& index) {
  const u32 count = rows.size();
  const u32* const buckets = buckets_.data();
  const u64 span = index.high - index.low;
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
  // A bucket that is listed twice is sorted once.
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
        order_many(keys, ties, {order + begin, size}, tie + begin);
      }
    }
  });
}

// One column at a time through a spare that stays in cache, so that there is never a second copy of the world.
void RowSorter::permute(Rows& rows, u32 columns, bool ties_are_ids) {
  void* const spare = spare_.reserve(rows.size());
  if (ties_are_ids) std::copy_n(sorted_ties_.data(), rows.size(), rows.ids());
  for (u32 column = ties_are_ids ? 1 : 0; column < columns; ++column) {
    const u32 width = rows.layout().columns[column].width;
    std::memcpy(spare, rows[column], std::size_t{width} * rows.size());
    permutation_.apply(width, spare, rows[column]);
  }
}

}  // namespace lockstep::engine
