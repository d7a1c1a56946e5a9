// Each row tests a few candidates at once and branches only on a hit, which is what sparse worlds need.
#include "engine/search.hpp"

namespace lockstep {

u64 detail::place_of(const Hits& hits, const Hit& hit) {
  const u64 key = hits.geometry->key(*hit.rows, hits.columns[their_x_slot], hits.columns[their_y_slot], hit.row);
  return engine::Place::encode(hits.table, key);
}

namespace engine {
namespace {

constexpr u32 most_rows = 1024;
constexpr std::size_t most_hits = 1U << 15;
constexpr u32 lanes = 8;

}  // namespace

template <class T>
class NearSearch::Run {
 public:
  Run(NearSearch& room, const Quest& quest, std::span<const u32> rows)
      : room_(room),
        geometry_(*room.geometry_),
        quest_(quest),
        rows_(rows),
        metric_(geometry_.metric<T>(quest.radius)),
        own_x_(quest.own.rows.column<T>(quest.own_table.x_column())),
        own_y_(quest.own.rows.column<T>(quest.own_table.x_column() + 1)) {}

  /// Returns how many rows it has served.
  u32 search() {
    compute_covers();
    const i32* const strips = room_.strips_.data();
    u32 longest = most_rows;
    u32 first = 0;
    while (first < rows_.size() && room_.found_count_ < most_hits) {
      u32 end = first + 1;
      while (end < rows_.size() && end - first < longest && strips[end] == strips[first]) ++end;
      const std::size_t before = room_.found_count_;
      if (search_from_strip(first, end)) {
        first = end;
      } else {
        room_.found_count_ = before;
        longest = std::max((end - first) / 8, 1U);
      }
    }
    return first;
  }

 private:
  void compute_covers() {
    const std::size_t count = rows_.size();
    double* const along = room_.along_.reserve(count);
    double* const across = room_.across_.reserve(count);
    const bool swapped = geometry_.major_axis == 0;
    for (std::size_t turn = 0; turn < count; ++turn) {
      along[turn] = (swapped ? own_x_ : own_y_)[rows_[turn]];
      across[turn] = (swapped ? own_y_ : own_x_)[rows_[turn]];
    }
    const auto body = [=, major = geometry_.major(), minor = geometry_.minor(), reach = geometry_.reach(quest_.radius)](
                          i32* strip, i32* first_strip, i32* last_strip, i32* first_cell, i32* last_cell) {
      for (std::size_t turn = 0; turn < count; ++turn) {
        const Cover strips = major.cover(along[turn] - reach, along[turn] + reach);
        const Cover cells = minor.cover(across[turn] - reach, across[turn] + reach);
        strip[turn] = major.cell(along[turn]);
        first_strip[turn] = strips.first;
        last_strip[turn] = strips.last;
        first_cell[turn] = cells.first;
        last_cell[turn] = cells.last;
      }
    };
    vectorised(room_.simd_, body, room_.strips_.reserve(count), room_.first_strips_.reserve(count),
               room_.last_strips_.reserve(count), room_.first_cells_.reserve(count), room_.last_cells_.reserve(count));
  }

  /// Serves rows that share a strip. False if they have too many neighbours to take together.
  bool search_from_strip(u32 first, u32 end) {
    const Cover reached{extremes(room_.simd_, room_.first_strips_.data() + first, end - first).first,
                        extremes(room_.simd_, room_.last_strips_.data() + first, end - first).second};
    const bool seam = geometry_.major().crosses_seam(reached);
    for (const Cover& strips : geometry_.major().unwrap(reached)) {
      for (i32 strip = strips.first; strip <= strips.last; ++strip) {
        if (!scan_strip(strip, seam, first, end)) return false;
      }
    }
    return true;
  }

  bool scan_strip(i32 strip, bool seam, u32 first, u32 end) {
    const Chunk& chunk = quest_.theirs.holder(strip);
    prefetch_strip(strip + 1);
    const std::span<const Candidates> runs = list_candidates(chunk.index, strip, seam, first, end);
    const std::size_t limit = end - first > 1 ? 4 * most_hits : ~std::size_t{0};
    const bool careful = seam || runs_cross_seam_ || metric_.scale != 1;
    return vectorised(room_.simd_,
                      [&] { return careful ? test<true>(chunk, runs, limit) : test<false>(chunk, runs, limit); });
  }

  /// Searches skip through a strip too unevenly for the CPU to see what is coming.
  void prefetch_strip(i32 strip) {
    static constexpr std::size_t line = 64, most_bytes = 16 << 10;
    if (strip == room_.prefetched_ || strip + 1 == room_.prefetched_ || strip + 2 == room_.prefetched_ ||
        strip >= geometry_.major().cells)
      return;
    room_.prefetched_ = strip;
    const Chunk& chunk = quest_.theirs.holder(strip);
    const CellIndex::View cells = chunk.index.view();
    const u32* const first = cells.entry(geometry_.strip_key(strip));
    const u32* const last = cells.entry(geometry_.strip_key(strip + 1));
    const auto prefetch = [](const auto* begin, const auto* end) {
      const auto bytes = std::as_bytes(std::span(begin, end));
      for (std::size_t at = 0; at < std::min(bytes.size(), most_bytes); at += line)
        __builtin_prefetch(&bytes[at], 0, 2);
    };
    prefetch(first, last);
    for (const std::size_t slot : {detail::their_x_slot, detail::their_y_slot}) {
      const T* const values = chunk.rows.column<T>(quest_.search.their_columns[slot]);
      prefetch(values + *first, values + *last);
    }
  }

  std::span<const Candidates> list_candidates(const CellIndex& index, i32 strip, bool seam, u32 first, u32 end) {
    const std::span<const u32> turns =
        room_.finder_(room_.simd_, end - first,
                      [=, from = room_.first_strips_.data() + first, to = room_.last_strips_.data() + first](
                          std::size_t turn) { return seam | ((strip >= from[turn]) & (strip <= to[turn])); });
    const u64 base = geometry_.strip_key(strip);
    const Axis minor = geometry_.minor();
    const i32* const first_cells = room_.first_cells_.data();
    const i32* const last_cells = room_.last_cells_.data();
    const CellIndex::View cells = index.view();
    // Most covers lie within the part of the strip that has an entry for each cell.
    const auto indexed = [&](u64 key) {
      return static_cast<i32>(std::clamp(key, base, base + static_cast<u32>(minor.cells)) - base);
    };
    const Cover plain = cells.shift == 0 ? Cover{indexed(cells.low), indexed(cells.high) - 1} : Cover{0, -1};
    const u64 origin = base - cells.low;
    Candidates* const runs = room_.candidates_.reserve(std::size_t{2} * (end - first));
    Candidates* out = runs;
    runs_cross_seam_ = false;
    for (const u32 place : turns) {
      const u32 turn = first + place;
      const Cover cover{first_cells[turn], last_cells[turn]};
      if (cover.first >= plain.first && cover.last <= plain.last) [[likely]] {
        const u32 begin = cells.starts[origin + static_cast<u32>(cover.first)];
        const u32 stop = cells.starts[origin + static_cast<u32>(cover.last) + 1];
        *out = {turn, begin, stop};
        out += begin != stop ? 1 : 0;
        continue;
      }
      runs_cross_seam_ |= minor.crosses_seam(cover);
      for (const Cover& part : minor.unwrap(cover)) {
        if (part.last < part.first) continue;
        *out = {turn, cells.rank(base + static_cast<u32>(part.first)),
                cells.rank(base + static_cast<u32>(part.last + 1))};
        out += out->begin != out->end ? 1 : 0;
      }
    }
    return {runs, out};
  }

  /// False once there are more hits than `limit`.
  template <bool Careful>
  [[gnu::always_inline]] bool test(const Chunk& chunk, std::span<const Candidates> runs, std::size_t limit) {
    const T* const their_x = chunk.rows.column<T>(quest_.search.their_columns[detail::their_x_slot]);
    const T* const their_y = chunk.rows.column<T>(quest_.search.their_columns[detail::their_y_slot]);
    const u32 foreign = &chunk == &quest_.own ? 0 : 1U << 31;
    const detail::Metric<T> metric = metric_;
    for (const auto [turn, begin, end] : runs) {
      const u32 own = rows_[turn];
      const T x = own_x_[own];
      const T y = own_y_[own];
      for (std::size_t row = begin; row < end; row += lanes) {
        std::array<u8, lanes> flags;
        LOCKSTEP_LANE_LOOP(lanes)
        for (u32 lane = 0; lane < lanes; ++lane) {
          const Offset<T> offset = metric.template offset<Careful>(x, y, their_x[row + lane], their_y[row + lane]);
          flags[lane] = metric.template reaches<Careful>(offset) ? 0xFF : 0;
        }
        u64 within =
            std::bit_cast<u64>(flags) & (0x0101010101010101 >> (8 * (lanes - std::min<std::size_t>(end - row, lanes))));
        if (within == 0) continue;
        detail::Hit* const found = room_.found_.reserve(room_.found_count_);
        for (; within != 0; within &= within - 1) {
          const u32 other = static_cast<u32>(row) + static_cast<u32>(std::countr_zero(within)) / 8;
          const Offset<T> offset = metric.template offset<Careful>(x, y, their_x[other], their_y[other]);
          found[room_.found_count_] = {
              &chunk.rows, other, turn, {static_cast<double>(offset.x), static_cast<double>(offset.y)}};
          room_.found_count_ += own != (other | foreign) ? 1 : 0;
        }
        if (room_.found_count_ > limit) return false;
      }
    }
    return true;
  }

  NearSearch& room_;
  const Geometry& geometry_;
  const Quest& quest_;
  std::span<const u32> rows_;
  detail::Metric<T> metric_;
  const T* own_x_;
  const T* own_y_;
  bool runs_cross_seam_ = false;
};

u32 NearSearch::find(const Quest& quest, std::span<const u32> rows) {
  rows = rows.first(std::min<std::size_t>(rows.size(), most_rows));
  found_count_ = 0;
  const u32 served = geometry_->visit([&]<class T>(T) { return Run<T>(*this, quest, rows).search(); });

  // Hits came strip by strip, so a stable sort by who found them leaves each row's in canonical order.
  const std::span<const detail::Hit> found(found_.data(), found_count_);
  starts_.assign(served + 2, 0);
  for (const detail::Hit& hit : found) ++starts_[hit.turn + 2];
  if (found.size() < served) {  // Rare hits are far apart, so what the system will read of them is not in cache.
    for (const detail::Hit& hit : found) {
      hit.rows->prefetch(0, hit.row);
      for (const u32 column : std::span(quest.search.their_columns).subspan(detail::their_fixed_slots))
        hit.rows->prefetch(column, hit.row);
    }
  }
  running_sums(starts_, simd_);
  detail::Hit* const sorted = sorted_.reserve(found.size());
  for (const detail::Hit& hit : found) sorted[starts_[hit.turn + 1]++] = hit;
  result_ = {sorted, starts_.data(), quest.search.their_columns.data(), geometry_, quest.search.table};
  return served;
}

}  // namespace engine
}  // namespace lockstep
