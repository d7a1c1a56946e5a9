// Puts rows in groups, one to a vector lane, and lists the candidates that each group walks together.
#include "engine/space/search.hpp"

namespace lockstep::engine {

template <class T>
class FoldSearch::Run {
 public:
  Run(FoldSearch& search, const SearchRequest& request, void (*loop)(const detail::FoldCall&), detail::FoldCall call)
      : search_(search),
        geometry_(*search.geometry_),
        request_(request),
        loop_(loop),
        call_(call),
        metric_(geometry_.metric<T>(request.radius)),
        reach_(geometry_.reach(request.radius)),
        along_(request.own.rows.column<T>(request.own_table.x_column() + geometry_.major_axis)),
        between_(request.own.rows.column<T>(request.search.own_columns[geometry_.middle_axis])),
        across_(request.own.rows.column<T>(request.own_table.x_column() + geometry_.minor_axis)) {
    search.own_columns_.clear();
    for (const u32 column : request.search.own_columns) search.own_columns_.push_back(request.own.rows[column]);
    call_.own = search.own_columns_.data();
    search.groups_.clear();  // A step may have thrown.
    search.ranges_.clear();
    call_.metric = &metric_;
    call_.simd = search.simd_;
  }

  void fold(const std::span<const u32>* listed) {
    const u32 lanes = detail::lane_count(search_.simd_, sizeof(T));
    const u32 size = request_.own.rows.size();
    std::size_t place = 0;
    const auto next_wanted = [&](u32 row) {
      if (listed == nullptr) return row;
      while (place < listed->size() && (*listed)[place] < row) ++place;
      return place < listed->size() ? (*listed)[place] : size;
    };
    for (u32 row = next_wanted(0); row < size;) {
      const i32 line = geometry_.dimensions == 2 ? 0 : geometry_.middle().cell(between_[row]);
      const u32 end = request_.own.index.rank(geometry_.line_key(geometry_.major().cell(along_[row]), line + 1));
      const bool careful = find_lines(row, end) || metric_.needs_care();
      while (row < end) {
        const u32 count = count_together(row, std::min(lanes, end - row));
        add_group(row, count, careful);
        row = next_wanted(row + count);
        if (search_.ranges_.size() > most_ranges) flush();
      }
      flush();
    }
  }

  void fold_hits(std::span<const u32> rows, const detail::Hits& hits) {
    call_.simd = Simd::none;
    for (u32 ordinal = 0; ordinal < rows.size(); ++ordinal) {
      const std::span met(hits.hits + hits.starts[ordinal], hits.hits + hits.ends[ordinal]);
      for (const detail::Hit& hit : met)
        search_.ranges_.push_back({hit.columns, static_cast<u32>(hit.row), static_cast<u32>(hit.row + 1), false});
      search_.groups_.push_back({rows[ordinal], 1, count_of(met), true});
    }
    flush();
  }

 private:
  static constexpr std::size_t most_ranges = 512;
  static constexpr double group_cost = 64;  ///< About what one more group costs, in candidates.

  /// Lists the lines of cells within reach of some rows, and returns whether a seam is.
  bool find_lines(u32 first, u32 end) {
    const auto reached = [&](const Axis& axis, const T* positions) {
      const auto [low, high] = extremes(search_.simd_, positions + first, end - first);
      return axis.cell_range(low - reach_, high + reach_);
    };
    const CellRange strips = reached(geometry_.major(), along_);
    const CellRange lines = geometry_.dimensions == 2 ? CellRange{0, 0} : reached(geometry_.middle(), between_);
    search_.lines_.clear();
    search_.their_columns_.clear();
    const Axis& minor = geometry_.minor();
    double candidates = 0;  // In a cell of each line, of those that any row is in.
    geometry_.major().for_each_in(strips, [&](i32 strip) {
      const Chunk& chunk = request_.theirs.holder(strip);
      const u64 cells = std::min<u64>(chunk.index.windows ? chunk.index.windows->width() : minor.cells, minor.cells);
      geometry_.middle().for_each_in(lines, [&](i32 line) {
        const u64 key = geometry_.line_key(strip, line);
        const u32 count = chunk.index.rank(geometry_.line_key(strip, line + 1)) - chunk.index.rank(key);
        if (count == 0) return;
        candidates += count / static_cast<double>(cells);
        search_.lines_.push_back({&chunk, key});
        for (const u32 column : request_.columns_in(chunk)) search_.their_columns_.push_back(chunk.rows[column]);
      });
    });
    candidates_per_length_ = candidates * minor.cells / (minor.high - minor.low);
    return geometry_.major().crosses_seam(strips) || geometry_.middle().crosses_seam(lines);
  }

  /// A group walks all candidates between its first row and its last. So rows that lie far apart share one only where
  /// there are few of those, or a sparse table would walk the whole of a dense one.
  [[nodiscard]] u32 count_together(u32 first, u32 most) const {
    const auto between = [&](u32 from, u32 to) {
      return candidates_per_length_ * (static_cast<double>(across_[to]) - static_cast<double>(across_[from]));
    };
    if (between(first, first + most - 1) <= most * group_cost) return most;
    u32 count = 1;
    while (count < most && between(first + count - 1, first + count) <= group_cost) ++count;
    return count;
  }

  void add_group(u32 first, u32 count, bool careful) {
    T low = across_[first];
    T high = low;
    for (const T position : std::span(across_ + first, count)) {
      low = std::min(low, position);
      high = std::max(high, position);
    }
    const Axis& minor = geometry_.minor();
    const CellRange reached = minor.cell_range(low - reach_, high + reach_);
    const std::array<CellRange, 2> parts = minor.unwrap(reached);
    const std::size_t before = search_.ranges_.size();
    const std::byte* const* columns = search_.their_columns_.data();
    for (const auto& [chunk, key] : search_.lines_) {
      for (const CellRange& cells : parts) {
        if (cells.last < cells.first) continue;
        search_.ranges_.push_back({columns, chunk->index.rank(key + static_cast<u32>(cells.first)),
                                   chunk->index.rank(key + static_cast<u32>(cells.last) + 1), chunk == &request_.own});
      }
      columns += request_.search.their_columns.size();
    }
    const auto ranges = static_cast<u32>(search_.ranges_.size() - before);
    search_.groups_.push_back({first, count, ranges, careful || minor.crosses_seam(reached)});
  }

  void flush() {
    call_.groups = search_.groups_;
    call_.ranges = search_.ranges_.data();
    loop_(call_);
    search_.groups_.clear();
    search_.ranges_.clear();
  }

  FoldSearch& search_;
  const Geometry& geometry_;
  const SearchRequest& request_;
  void (*loop_)(const detail::FoldCall&);
  detail::FoldCall call_;
  detail::Metric<T> metric_;
  double reach_;
  const T* along_;
  const T* between_;
  const T* across_;
  double candidates_per_length_ = 0;  ///< In the lines within reach, on average.
};

void FoldSearch::fold(const SearchRequest& request, const std::span<const u32>* listed,
                      void (*loop)(const detail::FoldCall&), detail::FoldCall call) {
  geometry_->visit([&]<class T>(T) { Run<T>(*this, request, loop, call).fold(listed); });
}

void FoldSearch::fold_hits(const SearchRequest& request, std::span<const u32> rows, const detail::Hits& hits,
                           void (*loop)(const detail::FoldCall&), detail::FoldCall call) {
  geometry_->visit([&]<class T>(T) { Run<T>(*this, request, loop, call).fold_hits(rows, hits); });
}

}  // namespace lockstep::engine
