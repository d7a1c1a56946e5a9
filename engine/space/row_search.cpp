// A search for one row at a time. It serves three dimensions, a radius for each entity, and the nearest few.
#include "engine/base/scalar.hpp"
#include "engine/space/search.hpp"

namespace lockstep::engine {

template <class T>
class NearSearch::RowRun {
 public:
  RowRun(NearSearch& search, const SearchRequest& request)
      : search_(search), geometry_(*search.geometry_), request_(request), candidates_(search.candidates_) {}

  /// Leaves a row's neighbours in the candidates, in the order in which it meets them.
  void search(u32 row) {
    row_ = row;
    here_ = position_of(request_.own.rows, request_.search.own_columns, row);
    const double radius = radius_of(row);
    if (radius != radius_) metric_ = geometry_.metric<T>(radius);
    radius_ = radius;
    if (request_.search.nearest == 0) return collect(metric_, radius);
    find_nearest(request_.search.nearest);
  }

 private:
  [[nodiscard]] Offset<T, 3> position_of(const Rows& rows, const std::vector<u32>& columns, u32 row) const {
    return {rows.column<T>(columns[0])[row], rows.column<T>(columns[1])[row],
            geometry_.dimensions == 3 ? rows.column<T>(columns[2])[row] : T{}};
  }

  // A radius out of range is an error in a row that the function runs for, and that has been checked.
  [[nodiscard]] double radius_of(u32 row) const {
    const u32 column = request_.search.radius_column;
    if (column == none) return request_.radius;
    const TableInfo& table = request_.own_table;
    const double radius = to_double(table.columns[column].scalar, table.cell(request_.own.rows, column, row));
    return radius > 0 ? std::min(radius, request_.radius) : 0;
  }

  // Whatever is nearer than something in reach is in reach too. So any radius that finds enough finds the nearest.
  void find_nearest(u32 count) {
    const double least = std::max(radius_ * 0x1p-24, geometry_.is_grid() ? 1 : geometry_.cell_size / 16);
    double radius = std::min(std::max(search_.likely_radius_, least), radius_);
    for (;; radius = std::min(2 * radius, radius_)) {
      detail::Metric<T> metric = metric_;
      const T scaled = static_cast<T>(radius) * metric.scale;
      if (radius != radius_) metric.limit = std::is_integral_v<T> ? scaled : scaled * scaled;
      collect(metric, radius);
      if (candidates_.size() >= count || radius == radius_) break;
    }
    search_.likely_radius_ = radius * (candidates_.size() > std::size_t{2} * count + 4 ? 0.8 : 1);
    const auto end = candidates_.begin() + std::min<std::ptrdiff_t>(count, std::ssize(candidates_));
    std::ranges::partial_sort(candidates_, end, {},
                              [](const Candidate& each) { return std::tie(each.distance, each.length, each.id); });
    candidates_.erase(end, candidates_.end());
  }

  void collect(const detail::Metric<T>& metric, double radius) {
    candidates_.clear();
    const double reach = geometry_.reach(radius);
    const auto reached = [&](u32 axis) {
      const double position = std::array{here_.x, here_.y, here_.z}[axis];
      return geometry_.axes[axis].cell_range(position - reach, position + reach);
    };
    const CellRange lines = reached(geometry_.middle_axis);
    const std::array<CellRange, 2> parts = geometry_.minor().unwrap(reached(geometry_.minor_axis));
    geometry_.major().for_each_in(reached(geometry_.major_axis), [&](i32 strip) {
      const Chunk& chunk = request_.theirs.holder(strip);
      geometry_.middle().for_each_in(lines, [&](i32 line) {
        const u64 key = geometry_.line_key(strip, line);
        for (const auto [first, last] : parts) {
          if (first > last) continue;
          test(metric, chunk, chunk.index.rank(key + static_cast<u32>(first)),
               chunk.index.rank(key + static_cast<u32>(last) + 1));
        }
      });
    });
  }

  void test(const detail::Metric<T>& metric, const Chunk& chunk, u32 begin, u32 end) {
    if (begin == end) return;
    const std::byte* const* const columns = search_.columns_of(request_, chunk);
    for (u32 other = begin; other < end; ++other) {
      auto there = detail::load_row<Offset<T, 3>>(columns, other);
      if (geometry_.dimensions == 2) there.z = 0;
      const Offset<T, 3> way = metric.template offset<true>(here_, there);
      if (!metric.template reaches<true>(way) || (other == row_ && &chunk == &request_.own)) continue;
      const auto wide = detail::each_axis<double, 3>(std::identity(), way);
      candidates_.push_back({static_cast<double>(metric.template distance<true>(way)),
                             wide.distance_squared(),
                             chunk.rows.ids()[other],
                             {columns, other, {wide.x, wide.y}},
                             wide.z});
    }
  }

  NearSearch& search_;
  const Geometry& geometry_;
  const SearchRequest& request_;
  std::vector<Candidate>& candidates_;
  u32 row_ = 0;
  Offset<T, 3> here_{};
  double radius_ = -1;
  detail::Metric<T> metric_{};
};

u32 NearSearch::find_row_by_row(const SearchRequest& request, std::span<const u32> rows) {
  starts_.assign(1, 0);
  geometry_->visit([&]<class T>(T) {
    RowRun<T> run(*this, request);
    for (std::size_t ordinal = 0; ordinal < rows.size() && found_count_ < most_hits; ++ordinal) {
      run.search(rows[ordinal]);
      const std::size_t count = found_count_ + candidates_.size();
      std::ranges::transform(candidates_, found_.reserve(count) + found_count_, &Candidate::hit);
      std::ranges::transform(candidates_, depths_.reserve(count) + found_count_, &Candidate::depth);
      found_count_ = count;
      starts_.push_back(static_cast<u32>(count));
    }
  });
  result_.hits = found_.data();
  result_.depths = geometry_->dimensions == 3 ? depths_.data() : nullptr;
  result_.starts = starts_.data();
  result_.ends = starts_.data() + 1;
  return count_of(starts_) - 1;
}

}  // namespace lockstep::engine
