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

const std::vector<NearSearch::Step>& NearSearch::steps_from(i32 cell, i32 reach) {
  const Axis& minor = geometry_->minor();
  std::vector<Step>& steps = steps_[{reach, cell >= reach && cell < minor.cells - reach ? reach : cell}];
  if (steps.empty())
    minor.for_each_within(cell, reach, [&](i32 met, i32 offset) { steps.push_back({met - cell, 1.0 * offset}); });
  return steps;
}

/// The rows of its hits count from the cell.
void NearSearch::add_square(const SearchRequest& request, i32 cell, i32 reach) {
  const std::vector<Step>& steps = steps_from(cell, reach);
  const bool is_own_table = &request.own_table == &request.theirs.table();
  const bool is_transposed = result_.is_transposed;
  const detail::Metric<i32> metric = geometry_->metric<i32>(reach);
  detail::Hit* out = found_.reserve(found_count_ + lines_.size() * steps.size()) + found_count_;
  for (const auto [start, along] : lines_) {
    for (const Step across : steps) {
      *out = {
          start.columns, start.row + across.places,
          is_transposed ? Offset<double>{along.offset, across.offset} : Offset<double>{across.offset, along.offset}};
      const bool is_itself = is_own_table && along.places == 0 && across.places == 0;
      out += !is_itself && metric.reaches<true>(detail::each_axis<i32, 2>(std::identity(), out->offset)) ? 1 : 0;
    }
  }
  found_count_ = static_cast<std::size_t>(out - found_.data());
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
    bool is_whole = true;
    major.for_each_within(strip, reach, [&](i32 other, i32 offset) {
      const std::optional<detail::Hit> start = start_of(request, other);
      is_whole = is_whole && start;
      if (start) lines_.push_back({*start, {other - strip, 1.0 * offset}});
    });
    return is_whole;
  };
  u32 served = 0;
  while (served < rows.size() && found_count_ < most_hits) {
    const i32 position = along[rows[served]], strip = position - major.first;
    if (!find_lines(strip)) break;
    const u64 origin = Place::encode(request.search.table, geometry_->strip_key(strip));
    std::optional<std::pair<u32, u32>> shared;
    const u32 first = served;
    for (; served < rows.size() && along[rows[served]] == position; ++served) {
      const i32 cell = across[rows[served]] - minor.first;
      const bool is_inner = static_cast<u32>(cell - reach) < inner_cells;
      if (is_inner && shared) [[likely]] {
        std::tie(starts[served], ends[served]) = *shared;
      } else if (found_count_ < most_hits) {
        starts[served] = static_cast<u32>(found_count_);
        add_square(request, cell, reach);
        ends[served] = static_cast<u32>(found_count_);
        if (is_inner) shared = {starts[served], ends[served]};
      } else {
        break;
      }
      shifts[served] = static_cast<u32>(cell);
      places[served] = origin + static_cast<u32>(cell);
    }
    // Rows of another table are scattered over the strip, so what they will read of it is not in cache.
    if (reach == 0 && may_take(Shortcut::row_prefetch)) {
      const detail::Hit start = lines_.front().start;
      for (std::size_t slot = detail::their_ids_slot; slot < request.search.their_columns.size(); ++slot) {
        const std::size_t width = request.theirs.table().layout.columns[request.search.their_columns[slot]].width;
        for (u32 ordinal = first; ordinal < served; ++ordinal)
          touch(start.columns[slot] + (start.row + shifts[ordinal]) * width);
      }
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
