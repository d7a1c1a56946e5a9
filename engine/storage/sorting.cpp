#include "engine/storage/sorting.hpp"

#include "engine/base/scalar.hpp"

namespace lockstep::engine {
namespace {

bool has_bucket_for_each(u64 keys, u32 rows) {
  constexpr u64 most_buckets_per_row = 16;
  return keys <= std::min<u64>(most_buckets_per_row * rows + 256, 1U << 31) &&
         (keys <= rows || may_take(Shortcut::cell_entries));
}

/// Each row's place is the number of rows before it, which can be counted without branching on the data. It reads
/// `Most` rows, some perhaps of the next bucket or of slack, and writes those past `count` back as they were.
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

/// Gives an edge's data to the next row, which repeats that edge, unless that row's is less.
void pass_on_least(const TableInfo& table, Rows& rows, u32 row) {
  std::strong_ordering order = std::strong_ordering::equal;
  for (u32 column = 2; std::is_eq(order) && column < table.presences_column(); ++column) {
    order = visit_scalar(table.columns[column].scalar, [&]<class T>(T) {
      return rank_of(rows.column<T>(column)[row]) <=> rank_of(rows.column<T>(column)[row + 1]);
    });
  }
  for (u32 column = 2; std::is_lt(order) && column < table.presences_column(); ++column) {
    visit_width(rows.layout().columns[column].width,
                [&]<class T>(T) { rows.column<T>(column)[row + 1] = rows.column<T>(column)[row]; });
  }
}

/// Nothing if they would hold too many cells, which a thin scatter of rows soon shows.
std::optional<Windows> find_windows(std::span<const u64> keys, u64 strips, u32 strip_cells) {
  constexpr std::size_t batch = 32;
  Windows windows{strip_cells};
  for (std::size_t done = 0; done < keys.size(); done += batch) {
    for (const u64 key : keys.subspan(done, std::min(batch, keys.size() - done))) windows.cover(key);
    if (!has_bucket_for_each(strips * windows.width(), static_cast<u32>(keys.size()))) return std::nullopt;
  }
  return windows;
}

}  // namespace

void Windows::cover(u64 key) {
  const auto cell = static_cast<u32>(key % strip_cells);
  Window& half = halves[cell < strip_cells / 2 ? 0 : 1];
  half = {half.end == 0 ? cell : std::min(half.first, cell), std::max(half.end, cell + 1)};
}

u32 CellIndex::search(u64 key) const {
  const u32* const bucket = &starts[entry_of(key)];
  if (shift == 0) return bucket[0];
  return static_cast<u32>(std::lower_bound(keys.data() + bucket[0], keys.data() + bucket[1], key) - keys.data());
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
  count_into_buckets(rows, columns, index);
  order_buckets(keys, ties, count, index);
  if (table.in_space() && index.shift != 0) {
    index.keys.resize(count);
    gather(keys, order_.data(), count, index.keys.data());
  }
  permute(rows, columns, ties == ids);
  if (table.is_network()) {
    const std::span<const u32> repeats = finder_(simd_, count - 1, repeats_or_falls);
    for (const u32 row : repeats) pass_on_least(table, rows, row);
    rows.remove_ordered(repeats, columns);
  }
  if (!table.in_space()) index_ids(table, rows, index);
}

void RowSorter::index_ids(const TableInfo& table, const Rows& rows, CellIndex& index) const {
  index = {};
  const std::span ids(rows.ids(), rows.size());
  if (!table.is_network() || ids.back() - ids.front() >= ids.size() || !may_take(Shortcut::network_index)) return;
  index.low = ids.front();
  index.high = ids.back() + 1;
  index.starts.resize(index.high - index.low + 1);
  for (const Id id : ids) ++index.starts[id - index.low + 1];
  CountingSort::running_sums(index.starts);
}

template <class Key>
void RowSorter::find_cells(const TableInfo& table, const Rows& rows, u64 first, Key* cells) const {
  table.geometry->with_keys(rows, table.x_column(), [&](auto key) {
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
  index.windows.reset();
  if (table.in_space()) {
    const Geometry& geometry = *table.geometry;
    const CellRange strips = geometry.visit([&]<class T>(T) {
      const auto [least, most] = extremes(simd_, rows.column<T>(table.x_column() + geometry.major_axis), count);
      // A NaN, which only damage can bring, counts as either extreme but lies in the first strip.
      if (!(least <= most)) return CellRange{0, geometry.major().cells - 1};
      return CellRange{geometry.major().cell(least), geometry.major().cell(most)};
    });
    index.low = geometry.strip_key(strips.first);
    index.high = geometry.strip_key(strips.last + 1);
    if (has_bucket_for_each(index.high - index.low, count)) {
      find_cells(table, rows, index.low, buckets);
      return nullptr;
    }
    find_cells(table, rows, 0, keys_.reserve(count));
    const std::span<const u64> keys(keys_.data(), count);
    index.windows = find_windows(keys, static_cast<u32>(strips.last - strips.first + 1), geometry.strip_cells);
    if (index.windows) {
      std::ranges::transform(keys, buckets, [&](u64 key) { return static_cast<u32>(index.entry_of(key)); });
      return nullptr;
    }
  }
  const u64* const keys = table.in_space() ? keys_.data() : rows.ids();
  std::tie(index.low, index.high) = extremes(simd_, keys, count);
  ++index.high;
  const u64 span = index.high - index.low;
  if (!has_bucket_for_each(span, count)) index.shift = static_cast<u32>(std::bit_width(span / count));
  const auto to_buckets = [=, low = index.low, shift = index.shift](u32* out) {
    for (std::size_t row = 0; row < count; ++row) out[row] = static_cast<u32>((keys[row] - low) >> shift);
  };
  vectorised(simd_, to_buckets, buckets);
  return index.shift == 0 ? nullptr : keys;
}

// The two passes of the sort barely touch memory, so they also fetch the columns that are about to be moved.
void RowSorter::count_into_buckets(const Rows& rows, u32 columns, CellIndex& index) {
  const u32 count = rows.size();
  const std::size_t row_bytes = std::min<std::size_t>((rows[columns - 1] - rows[0]) / count, detail::line_bytes);
  const std::size_t stride = may_take(Shortcut::sort_prefetch) ? row_bytes : 0;
  const u32* const buckets = buckets_.data();
  const auto put = [=, order = order_.reserve(count), sorted = sorted_buckets_.reserve(count)](std::size_t row,
                                                                                               u32 place) {
    const u32 bucket = buckets[row];
    order[place] = static_cast<u32>(row);
    sorted[place] = bucket;
  };
  const auto fetch = [ahead = rows[0], stride]() mutable {
    __builtin_prefetch(ahead, 1, 2);
    __builtin_prefetch(ahead + stride, 1, 2);
    ahead += CountingSort::batch / 2 * stride;
  };
  counting_sort_(
      count, index.entry_of(index.high) + 1, index.starts, [=](std::size_t row) { return buckets[row]; }, put, fetch);
}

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
  // A bucket that is listed twice is sorted once.
  u32* const buckets = buckets_.data();
  u32 listed = 0;
  u32 previous = none;
  for (const u32 place : disordered) {
    buckets[listed] = bucket[place];
    listed += previous != bucket[place] ? 1 : 0;
    previous = bucket[place];
  }
  vectorised(simd_, [=, starts = index.starts.data(), is_exact = index.shift == 0 && may_take(Shortcut::tiny_sorts)] {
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
    visit_width(rows.layout().columns[column].width, [&]<class T>(T) {
      std::copy_n(rows.column<T>(column), rows.size(), static_cast<T*>(spare));
      gather(static_cast<T*>(spare), order_.data(), rows.size(), rows.column<T>(column));
    });
  }
}

}  // namespace lockstep::engine
