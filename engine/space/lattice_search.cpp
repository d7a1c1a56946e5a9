// Near on a lattice. A cell's row follows from its place, so there is nothing to search: all cells of a strip that are
// clear of the edges have the same hits, but for a shift.
#include "engine/space/search.hpp"

namespace lockstep::engine {

std::optional<detail::Hit> NearSearch::start_of(const SearchRequest& request, i32 strip) {
  const Chunk& chunk = request.theirs.holder(strip);
  const u32 first = chunk.index.rank(geometry_->strip_key(strip));
  const u32 count = chunk.index.rank(geometry_->strip_key(strip + 1)) - first;
  if (count != static_cast<u32>(geometry_->minor().cells)) return std::nullopt;
  return detail::Hit{columns_of(request, chunk), first, {}};
}

bool NearSearch::find_strips(const SearchRequest& request) {
  const Axis& major = geometry_->major();
  begin(request);
  const i32* const along = request.own.rows.column<i32>(request.own_table.x_column() + geometry_->major_axis);
  const i32 first = along[0] - major.first, last = along[request.own.rows.size() - 1] - major.first;
  detail::Hit* const starts = found_.reserve(static_cast<u32>(last - first) + 3);
  for (i32 strip = first - 1; strip <= last + 1; ++strip) {
    const std::optional<detail::Hit> start = start_of(request, std::clamp(strip, 0, major.cells - 1));
    if (!start) return false;
    starts[strip - first + 1] = *start;
  }
  result_.hits = starts;
  return true;
}

/// The rows of its hits count from the cell.
void NearSearch::add_square(const SearchRequest& request, i32 strip, i32 cell) {
  const Axis& minor = geometry_->minor();
  const double reach = geometry_->reach(request.radius);
  const std::array<CellRange, 2> parts =
      minor.unwrap(minor.cell_range(minor.low + cell - reach, minor.low + cell + reach));
  const detail::Metric<i32> metric = geometry_->metric<i32>(request.radius);
  const bool is_own_table = &request.own_table == &request.theirs.table();
  for (const auto& [other, start] : lines_) {
    for (const CellRange& cells : parts) {
      detail::Hit* const hits = found_.reserve(found_count_ + static_cast<u32>(cells.last - cells.first + 1));
      for (i32 met = cells.first; met <= cells.last; ++met) {
        const Offset<i32> offset = result_.is_transposed ? metric.offset<true>(strip, cell, other, met)
                                                         : metric.offset<true>(cell, strip, met, other);
        hits[found_count_] = {
            start.columns, start.row + met - cell, {static_cast<double>(offset.x), static_cast<double>(offset.y)}};
        found_count_ += is_own_table && other == strip && met == cell ? 0 : 1;
      }
    }
  }
}

u32 NearSearch::find_on_lattice(const SearchRequest& request, std::span<const u32> rows) {
  const Axis &major = geometry_->major(), &minor = geometry_->minor();
  const u32 x_column = request.own_table.x_column();
  const i32* const along = request.own.rows.column<i32>(x_column + geometry_->major_axis);
  const i32* const across = request.own.rows.column<i32>(x_column + 1 - geometry_->major_axis);
  const auto reach = static_cast<i32>(std::min(request.radius, 0x1p30));
  const auto inner_cells = static_cast<u32>(std::max<i64>(minor.cells - 2 * i64{reach}, 0));
  starts_.resize(rows.size());
  u32* const starts = starts_.data();
  u32* const ends = ends_.reserve(rows.size());
  u32* const shifts = shifts_.reserve(rows.size());
  u64* const places = places_.reserve(rows.size());
  const auto find_lines = [&](i32 strip) {
    lines_.clear();
    for (const CellRange& strips :
         major.unwrap(major.cell_range(major.low + strip - reach, major.low + strip + reach))) {
      for (i32 other = strips.first; other <= strips.last; ++other) {
        const std::optional<detail::Hit> start = start_of(request, other);
        if (!start) return false;
        lines_.emplace_back(other, *start);
      }
    }
    return true;
  };
  u32 served = 0;
  while (served < rows.size() && found_count_ < most_hits) {
    const i32 position = along[rows[served]], strip = position - major.first;
    if (!find_lines(strip)) break;
    const u64 origin = Place::encode(request.search.table, geometry_->strip_key(strip));
    std::optional<std::pair<u32, u32>> shared;
    for (; served < rows.size() && along[rows[served]] == position; ++served) {
      const i32 cell = across[rows[served]] - minor.first;
      const bool is_inner = static_cast<u32>(cell - reach) < inner_cells;
      if (is_inner && shared) [[likely]] {
        std::tie(starts[served], ends[served]) = *shared;
      } else if (found_count_ < most_hits) {
        starts[served] = static_cast<u32>(found_count_);
        add_square(request, strip, cell);
        ends[served] = static_cast<u32>(found_count_);
        if (is_inner) shared = {starts[served], ends[served]};
      } else {
        break;
      }
      shifts[served] = static_cast<u32>(cell);
      places[served] = origin + static_cast<u32>(cell);
    }
  }
  result_.hits = found_.data();
  result_.starts = starts;
  result_.ends = ends;
  result_.shifts = shifts;
  result_.places = reach == 0 ? places : nullptr;
  return served;
}

}  // namespace lockstep::engine
