// Groups rows into gangs, one to a vector lane, and lists the candidates that each gang walks together.
#include "engine/search.hpp"

namespace lockstep::engine {

template <class T>
class FoldSearch::Run {
 public:
  Run(FoldSearch& room, const Quest& quest, void (*loop)(const detail::FoldCall&), detail::FoldCall call)
      : room_(room),
        geometry_(*room.geometry_),
        quest_(quest),
        loop_(loop),
        call_(call),
        metric_(geometry_.metric<T>(quest.radius)),
        reach_(geometry_.reach(quest.radius)),
        along_(quest.own.rows.column<T>(quest.own_table.x_column() + geometry_.major_axis)),
        across_(quest.own.rows.column<T>(quest.own_table.x_column() + 1 - geometry_.major_axis)) {
    room.own_columns_.clear();
    for (const u32 column : quest.search.own_columns) room.own_columns_.push_back(quest.own.rows[column]);
    call_.own = room.own_columns_.data();
    call_.metric = &metric_;
    call_.simd = room.simd_;
  }

  void fold(const std::span<const u32>* listed) {
    const u32 lanes = detail::lane_count(room_.simd_, sizeof(T));
    const u32 size = quest_.own.rows.size();
    std::size_t place = 0;
    const auto next_wanted = [&](u32 row) {
      if (listed == nullptr) return row;
      while (place < listed->size() && (*listed)[place] < row) ++place;
      return place < listed->size() ? (*listed)[place] : size;
    };
    for (u32 row = next_wanted(0); row < size;) {
      const u32 end = quest_.own.index.rank(geometry_.strip_key(geometry_.major().cell(along_[row]) + 1));
      const bool careful = find_strips(row, end) || metric_.scale != 1;
      while (row < end) {
        const u32 count = std::min(lanes, end - row);
        add_gang(row, count, careful);
        row = next_wanted(row + count);
        if (room_.stretches_.size() > most_stretches) flush();
      }
      flush();
    }
  }

 private:
  static constexpr std::size_t most_stretches = 512;

  /// Lists the strips within reach of some rows, and returns whether the seam is.
  bool find_strips(u32 first, u32 end) {
    const auto [low, high] = extremes(room_.simd_, along_ + first, end - first);
    const Cover reached = geometry_.major().cover(low - reach_, high + reach_);
    room_.strips_.clear();
    room_.their_columns_.clear();
    for (const Cover& strips : geometry_.major().unwrap(reached)) {
      for (i32 strip = strips.first; strip <= strips.last; ++strip) {
        const Chunk& chunk = quest_.theirs.holder(strip);
        const u64 key = geometry_.strip_key(strip);
        if (chunk.index.rank(key) == chunk.index.rank(geometry_.strip_key(strip + 1))) continue;
        room_.strips_.push_back({&chunk, key});
        for (const u32 column : quest_.search.their_columns) room_.their_columns_.push_back(chunk.rows[column]);
      }
    }
    return geometry_.major().crosses_seam(reached);
  }

  void add_gang(u32 first, u32 count, bool careful) {
    T low = across_[first];
    T high = low;
    for (const T position : std::span(across_ + first, count)) {
      low = std::min(low, position);
      high = std::max(high, position);
    }
    const Axis& minor = geometry_.minor();
    const Cover reached = minor.cover(low - reach_, high + reach_);
    const std::array<Cover, 2> parts = minor.unwrap(reached);
    const std::size_t before = room_.stretches_.size();
    const std::byte* const* columns = room_.their_columns_.data();
    for (const auto& [chunk, key] : room_.strips_) {
      for (const Cover& cells : parts) {
        if (cells.last < cells.first) continue;
        room_.stretches_.push_back({columns, chunk->index.rank(key + static_cast<u32>(cells.first)),
                                    chunk->index.rank(key + static_cast<u32>(cells.last) + 1), chunk == &quest_.own});
      }
      columns += quest_.search.their_columns.size();
    }
    const auto stretches = static_cast<u32>(room_.stretches_.size() - before);
    room_.gangs_.push_back({first, count, stretches, careful || minor.crosses_seam(reached)});
  }

  void flush() {
    call_.gangs = room_.gangs_;
    call_.stretches = room_.stretches_.data();
    loop_(call_);
    room_.gangs_.clear();
    room_.stretches_.clear();
  }

  FoldSearch& room_;
  const Geometry& geometry_;
  const Quest& quest_;
  void (*loop_)(const detail::FoldCall&);
  detail::FoldCall call_;
  detail::Metric<T> metric_;
  double reach_;
  const T* along_;
  const T* across_;
};

void FoldSearch::fold(const Quest& quest, const std::span<const u32>* listed, void (*loop)(const detail::FoldCall&),
                      detail::FoldCall call) {
  geometry_->visit([&]<class T>(T) { Run<T>(*this, quest, loop, call).fold(listed); });
}

}  // namespace lockstep::engine
