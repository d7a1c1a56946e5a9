// Lists candidates and then tests them, both without branching on the data, which is what sparse worlds need.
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
constexpr std::size_t most_candidates = 2048;
constexpr u32 written_blindly = 4;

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
    const CellIndex& index = chunk.index;
    const u64 base = geometry_.strip_key(strip);
    const Axis& minor = geometry_.minor();
    const i32* const first_strips = room_.first_strips_.data();
    const i32* const last_strips = room_.last_strips_.data();
    const i32* const first_cells = room_.first_cells_.data();
    const i32* const last_cells = room_.last_cells_.data();
    Candidate* const candidates = room_.candidates_.reserve(most_candidates + chunk.rows.size());
    Candidate* out = candidates;
    const auto list = [&](u32 turn, Cover cells, bool wanted) {
      const u32 begin = index.rank(base + static_cast<u32>(cells.first));
      const u32 count = (index.rank(base + static_cast<u32>(cells.last + 1)) - begin) * (wanted ? 1 : 0);
      for (u32 i = 0; i < written_blindly; ++i) out[i] = {turn, begin + i};
      if (count > written_blindly) [[unlikely]] {
        for (u32 i = written_blindly; i < count; ++i) out[i] = {turn, begin + i};
      }
      out += count;
    };
    for (u32 turn = first; turn < end; ++turn) {
      const Cover cells{first_cells[turn], last_cells[turn]};
      const bool wanted = seam | ((strip >= first_strips[turn]) & (strip <= last_strips[turn]));
      if (minor.crosses_seam(cells)) [[unlikely]] {
        for (const Cover& part : minor.unwrap(cells)) list(turn, part, wanted);
      } else {
        list(turn, cells, wanted);
      }
      if (out < candidates + most_candidates && turn + 1 < end) continue;
      test(chunk, {candidates, std::exchange(out, candidates)});
      if (room_.found_count_ > 4 * most_hits && end - first > 1) return false;
    }
    return true;
  }

  void test(const Chunk& chunk, std::span<const Candidate> candidates) {
    const T* const their_x = chunk.rows.column<T>(quest_.search.their_columns[detail::their_x_slot]);
    const T* const their_y = chunk.rows.column<T>(quest_.search.their_columns[detail::their_y_slot]);
    const u32 foreign = &chunk == &quest_.own ? 0 : 1U << 31;
    const detail::Metric<T> metric = metric_;
    const T* const own_x = own_x_;
    const T* const own_y = own_y_;
    const u32* const rows = rows_.data();
    detail::Hit* const found = room_.found_.reserve(room_.found_count_ + candidates.size());
    detail::Hit* out = found + room_.found_count_;
    for (const auto [turn, row] : candidates) {
      const u32 own = rows[turn];
      const Offset<T> offset = metric.template offset<true>(own_x[own], own_y[own], their_x[row], their_y[row]);
      *out = {&chunk.rows, row, turn, {static_cast<double>(offset.x), static_cast<double>(offset.y)}};
      out += metric.template reaches<true>(offset) & (own != (row | foreign));
    }
    room_.found_count_ = static_cast<std::size_t>(out - found);
  }

  NearSearch& room_;
  const Geometry& geometry_;
  const Quest& quest_;
  std::span<const u32> rows_;
  detail::Metric<T> metric_;
  const T* own_x_;
  const T* own_y_;
};

u32 NearSearch::find(const Quest& quest, std::span<const u32> rows) {
  rows = rows.first(std::min<std::size_t>(rows.size(), most_rows));
  found_count_ = 0;
  const u32 served = geometry_->visit([&]<class T>(T) { return Run<T>(*this, quest, rows).search(); });

  // Hits came strip by strip, so a stable sort by who found them leaves each row's in canonical order.
  const std::span<const detail::Hit> found(found_.data(), found_count_);
  starts_.assign(served + 2, 0);
  for (const detail::Hit& hit : found) ++starts_[hit.turn + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  detail::Hit* const sorted = sorted_.reserve(found.size());
  for (const detail::Hit& hit : found) sorted[starts_[hit.turn + 1]++] = hit;
  result_ = {sorted, starts_.data(), quest.search.their_columns.data(), geometry_, quest.search.table};
  return served;
}

}  // namespace engine
}  // namespace lockstep
