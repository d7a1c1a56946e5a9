// Each row tests a few candidates at once, which is what sparse worlds need.
#include "engine/space/search.hpp"

namespace lockstep {

u64 detail::locate(const Hits& search, const std::byte* x, const std::byte* y, const std::byte* z,
                   std::size_t row) noexcept {
  return engine::Place::encode(search.table, search.geometry->with_keys({x, y, z}, [&](auto key) { return key(row); }));
}

namespace engine {
namespace {

constexpr u32 most_rows = 2048;
constexpr u32 tested_at_once = 8;
/// The low bit of each of the first so many bytes.
constexpr std::array<u64, tested_at_once + 1> first_lanes{
    0, 0x01, 0x0101, 0x010101, 0x01010101, 0x0101010101, 0x010101010101, 0x01010101010101, 0x0101010101010101};

}  // namespace

template <class T>
class NearSearch::Run {
 public:
  Run(NearSearch& search, const SearchRequest& request, std::span<const u32> rows)
      : search_(search),
        geometry_(*search.geometry_),
        request_(request),
        rows_(rows),
        metric_(geometry_.metric<T>(request.radius)),
        own_x_(positions(0)),
        own_y_(positions(1)) {}

  /// Returns how many rows it has served.
  u32 search() {
    compute_cell_ranges();
    const i32* const strips = search_.strips_.data();
    u32 longest = most_rows;
    u32 first = 0;
    while (first < rows_.size() && search_.found_count_ < most_hits) {
      const auto end = static_cast<u32>(std::upper_bound(strips + first,
                                                         strips + std::min<std::size_t>(rows_.size(), first + longest),
                                                         strips[first]) -
                                        strips);
      const std::size_t before = search_.found_count_;
      if (search_from_strip(first, end)) {
        first = end;
      } else {
        search_.found_count_ = before;
        longest = std::max((end - first) / 8, 1U);
      }
    }
    return first;
  }

 private:
  /// One coordinate of each searcher, by turn.
  const T* positions(u32 axis) {
    const T* const column = request_.own.rows.column<T>(request_.own_table.x_column() + axis);
    if (rows_.back() - rows_.front() + 1 == rows_.size()) return column + rows_.front();
    T* const values = reinterpret_cast<T*>(search_.positions_[axis].reserve(rows_.size()));
    std::ranges::transform(rows_, values, [=](u32 row) { return column[row]; });
    return values;
  }

  void compute_cell_ranges() {
    const std::size_t count = rows_.size();
    const bool swapped = geometry_.major_axis == 0;
    const auto body = [count, along = swapped ? own_x_ : own_y_, across = swapped ? own_y_ : own_x_,
                       major = geometry_.major(), minor = geometry_.minor(), reach = geometry_.reach(request_.radius)](
                          i32* strip, i32* first_strip, i32* last_strip, i32* first_cell, i32* last_cell) {
      for (std::size_t ordinal = 0; ordinal < count; ++ordinal) {
        const CellRange strips = major.cell_range(along[ordinal] - reach, along[ordinal] + reach);
        const CellRange cells = minor.cell_range(across[ordinal] - reach, across[ordinal] + reach);
        strip[ordinal] = major.cell(along[ordinal]);
        first_strip[ordinal] = strips.first;
        last_strip[ordinal] = strips.last;
        first_cell[ordinal] = cells.first;
        last_cell[ordinal] = cells.last;
      }
    };
    vectorised(search_.simd_, body, search_.strips_.reserve(count), search_.first_strips_.reserve(count),
               search_.last_strips_.reserve(count), search_.first_cells_.reserve(count),
               search_.last_cells_.reserve(count));
  }

  /// Serves rows that share a strip. False if they have too many neighbours to take together.
  bool search_from_strip(u32 first, u32 end) {
    const CellRange reached{extremes(search_.simd_, search_.first_strips_.data() + first, end - first).first,
                            extremes(search_.simd_, search_.last_strips_.data() + first, end - first).second};
    const bool seam = geometry_.major().crosses_seam(reached);
    for (const CellRange& strips : geometry_.major().unwrap(reached)) {
      for (i32 strip = strips.first; strip <= strips.last; ++strip) {
        if (!scan_strip(strip, seam, first, end)) return false;
      }
    }
    return true;
  }

  /// False once there are too many hits.
  bool scan_strip(i32 strip, bool seam, u32 first, u32 end) {
    const Chunk& chunk = request_.theirs.holder(strip);
    // Whole vectors, which reach into slack, are quicker to test than the odd rows at the end.
    auto places =
        search_.finder_(search_.simd_, (end - first + 63) / 64 * 64,
                        [=, from = search_.first_strips_.data() + first, to = search_.last_strips_.data() + first](
                            std::size_t place) { return seam | ((strip >= from[place]) & (strip <= to[place])); });
    places = {places.begin(), std::ranges::lower_bound(places, end - first)};
    const std::size_t limit = end - first > 1 ? 4 * most_hits : ~std::size_t{0};
    const std::optional<std::size_t> batches = vectorised(search_.simd_, [&] {
      return seam || metric_.needs_care() ? test<true>(chunk, strip, first, places, limit)
                                          : test<false>(chunk, strip, first, places, limit);
    });
    return batches && list_hits(chunk, *batches, limit);
  }

  // It branches on nothing that it finds, since the answer comes too late for a wrong guess to be cheap.
  template <bool Careful>
  [[gnu::always_inline]] std::optional<std::size_t> test(const Chunk& chunk, i32 strip, u32 first,
                                                         std::span<const u32> places, std::size_t limit) {
    const T* const their_x = chunk.rows.column<T>(request_.search.their_columns[detail::their_x_slot]);
    const T* const their_y = chunk.rows.column<T>(request_.search.their_columns[detail::their_y_slot]);
    const detail::Metric<T> metric = metric_;
    Batch* batches = search_.batches_.reserve(places.size());
    u64* within = search_.within_.reserve(places.size());
    std::size_t made = 0;
    const auto test_some = [&, own_x = own_x_, own_y = own_y_]<bool Wraps>(u32 ordinal, u32 row,
                                                                           u32 left) __attribute__((always_inline)) {
      std::array<u8, tested_at_once> flags;
      LOCKSTEP_LANE_LOOP(tested_at_once)
      for (u32 lane = 0; lane < tested_at_once; ++lane) {
        const std::size_t other = std::size_t{row} + lane;
        const Offset<T> offset =
            metric.template offset<Wraps, 2>({own_x[ordinal], own_y[ordinal]}, {their_x[other], their_y[other]});
        flags[lane] = metric.template reaches<Wraps>(offset) ? 0xFF : 0;
      }
      within[made] = std::bit_cast<u64>(flags) & first_lanes[left];
      batches[made++] = {ordinal, row};
    };
    const u64 base = geometry_.strip_key(strip);
    const Axis minor = geometry_.minor();
    const i32* const first_cells = search_.first_cells_.data();
    const i32* const last_cells = search_.last_cells_.data();
    const CellIndex::View cells = chunk.index.view();
    // Most cell ranges lie within the part of the strip that has an entry for each cell, and have few candidates.
    const auto cell_of = [&](u64 key) {
      return static_cast<i32>(std::clamp(key, base, base + static_cast<u32>(minor.cells)) - base);
    };
    const CellRange indexed =
        cells.sparse == nullptr ? CellRange{cell_of(cells.low), cell_of(cells.high) - 1} : CellRange{0, -1};
    const u32* const starts =
        cells.starts + (indexed.last < indexed.first ? 0 : base + static_cast<u32>(indexed.first) - cells.low);
    for (const u32 place : places) {
      const u32 ordinal = first + place;
      const CellRange cell_range{first_cells[ordinal], last_cells[ordinal]};
      if (cell_range.first >= indexed.first && cell_range.last <= indexed.last) [[likely]] {
        const u32 begin = starts[cell_range.first - indexed.first];
        if (const u32 count = starts[cell_range.last - indexed.first + 1] - begin; count <= tested_at_once) [[likely]] {
          test_some.template operator()<Careful>(ordinal, begin, count);
          continue;
        }
      }
      for (const CellRange& part : minor.unwrap(cell_range)) {
        if (part.last < part.first) continue;
        const u32 begin = cells.rank(base + static_cast<u32>(part.first));
        const u32 end = cells.rank(base + static_cast<u32>(part.last + 1));
        if (made > limit) return std::nullopt;
        batches = search_.batches_.reserve(made + places.size() + (end - begin) / tested_at_once);
        within = search_.within_.reserve(made + places.size() + (end - begin) / tested_at_once);
        for (u32 row = begin; row < end; row += tested_at_once) {
          test_some.template operator()<true>(ordinal, row, std::min(end - row, tested_at_once));
          made -= within[made - 1] == 0 ? 1 : 0;
        }
      }
    }
    return made;
  }

  bool list_hits(const Chunk& chunk, std::size_t batch_count, std::size_t limit) {
    const T* const their_x = chunk.rows.column<T>(request_.search.their_columns[detail::their_x_slot]);
    const T* const their_y = chunk.rows.column<T>(request_.search.their_columns[detail::their_y_slot]);
    const u32 foreign = &chunk == &request_.own ? 0 : 1U << 31;
    const detail::Metric<T> metric = metric_;
    const std::byte* const* const columns = search_.columns_of(request_, chunk);
    std::size_t count = search_.found_count_;
    const std::span<const u32> lanes = search_.finder_.collect(
        search_.simd_, reinterpret_cast<u8*>(search_.within_.data()), batch_count * tested_at_once);
    if (count + lanes.size() > limit) return false;
    detail::Hit* const found = search_.found_.reserve(count + lanes.size());
    u32* const finders = search_.finders_.reserve(count + lanes.size());
    const Batch* const batches = search_.batches_.data();
    const T *const own_x = own_x_, *const own_y = own_y_;
    const u32* const rows = rows_.data();
    for (const u32 lane : lanes) {
      const u32 ordinal = batches[lane / tested_at_once].ordinal;
      const u32 other = batches[lane / tested_at_once].row + lane % tested_at_once;
      const Offset<T> offset =
          metric.template offset<true, 2>({own_x[ordinal], own_y[ordinal]}, {their_x[other], their_y[other]});
      found[count] = {columns, other, {static_cast<double>(offset.x), static_cast<double>(offset.y)}};
      finders[count] = ordinal;
      count += rows[ordinal] != (other | foreign) ? 1 : 0;
    }
    search_.found_count_ = count;
    return true;
  }

  NearSearch& search_;
  const Geometry& geometry_;
  const SearchRequest& request_;
  std::span<const u32> rows_;
  detail::Metric<T> metric_;
  const T* own_x_;
  const T* own_y_;
};

// All who share a cell are neighbours, so there is nothing to test.
u32 NearSearch::find_in_own_cells(const SearchRequest& request, std::span<const u32> rows) {
  constexpr u32 usual = 2;
  const u32 x_column = request.own_table.x_column();
  const i32* const along = request.own.rows.column<i32>(x_column + geometry_->major_axis);
  const i32* const across = request.own.rows.column<i32>(x_column + 1 - geometry_->major_axis);
  starts_.resize(rows.size() + 1);
  u64* const places = places_.reserve(rows.size());
  u32 served = 0;
  u32 found = 0;
  starts_[0] = 0;
  detail::Hit* hits = found_.reserve(usual * rows.size());
  while (served < rows.size() && found < most_hits) {
    const i32 strip = along[rows[served]];
    const Chunk& chunk = request.theirs.holder(strip - geometry_->major().first);
    const std::byte* const* const columns = columns_of(request, chunk);
    const CellIndex::View cells = chunk.index.view();
    const u64 origin =
        geometry_->strip_key(strip - geometry_->major().first) - static_cast<u64>(geometry_->minor().first);
    for (; served < rows.size() && found < most_hits && along[rows[served]] == strip; starts_[++served] = found) {
      const u32 own = rows[served];
      const u64 key = origin + static_cast<u64>(across[own]);
      const u32 begin = cells.rank(key);
      const u32 count = cells.rank(key + 1) - begin;
      places[served] = Place::encode(request.search.table, key);
      if (count <= usual && &chunk != &request.own) {
        // These are written whether they exist or not, which spares a mispredicted branch.
        for (u32 place = 0; place < usual; ++place) hits[found + place] = {columns, begin + place, {}};
        found += count;
        __builtin_prefetch(chunk.rows.ids() + begin);  // There may be no rows at all.
        continue;
      }
      hits = found_.reserve(std::size_t{found} + count + usual * rows.size());
      for (u32 other = begin; other < begin + count; ++other) {
        if (other != own || &chunk != &request.own) hits[found++] = {columns, other, {}};
      }
    }
  }
  result_.hits = hits;
  result_.places = places;
  result_.starts = starts_.data();
  result_.ends = starts_.data() + 1;
  return served;
}

void NearSearch::begin(const SearchRequest& request) {
  found_count_ = 0;
  chunks_.clear();
  result_ = {.presences = request.search.presences.data(),
             .geometry = geometry_,
             .table = request.search.table,
             .is_transposed = geometry_->major_axis == 0};
}

const std::byte* const* NearSearch::columns_of(const SearchRequest& request, const Chunk& chunk) {
  const std::size_t known = chunks_.size();
  const u32 place = intern(chunks_, &chunk);
  if (place == columns_.size()) columns_.emplace_back();
  std::vector<const std::byte*>& columns = columns_[place];
  if (place < known) return columns.data();
  columns.clear();
  for (const u32 column : request.columns_in(chunk)) columns.push_back(chunk.rows[column]);
  return columns.data();
}

u32 NearSearch::find(const SearchRequest& request, std::span<const u32> rows) {
  rows = rows.first(std::min<std::size_t>(rows.size(), most_rows));
  begin(request);
  if (geometry_->dimensions == 3 || request.search.goes_row_by_row()) return find_row_by_row(request, rows);
  if (request.theirs.table().is_lattice() && geometry_->has_unit_cells && may_take(Shortcut::lattice_near)) {
    if (const u32 served = find_on_lattice(request, rows); served != 0) return served;
    begin(request);
  }
  if (geometry_->has_unit_cells && request.radius < 1 && may_take(Shortcut::own_cell))
    return find_in_own_cells(request, rows);
  const u32 served = geometry_->visit([&]<class T>(T) { return Run<T>(*this, request, rows).search(); });

  // Hits came strip by strip, so a stable sort by who found them leaves each row's in canonical order.
  const std::span<const detail::Hit> found(found_.data(), found_count_);
  // Rare hits are far apart, so what the system will read of them is not in cache.
  if (found.size() < served && may_take(Shortcut::row_prefetch)) {
    const std::vector<u32>& columns = request.search.their_columns;
    for (std::size_t slot = detail::their_ids_slot; slot < columns.size(); ++slot) {
      const u32 width = request.theirs.table().layout.columns[columns[slot]].width;
      for (const detail::Hit& hit : found) touch(hit.columns[slot] + hit.row * width);
    }
  }
  detail::Hit* const sorted = sorted_.reserve(found.size());
  counting_sort_(
      found.size(), served, starts_, [finders = finders_.data()](std::size_t hit) { return finders[hit]; },
      [=](std::size_t hit, u32 place) { sorted[place] = found[hit]; });
  result_.hits = sorted;
  result_.starts = starts_.data();
  result_.ends = starts_.data() + 1;
  return served;
}

}  // namespace engine
}  // namespace lockstep
