#include "engine/chunk.hpp"

#include <utility>

namespace lockstep::engine {

u32 Chunk::count(Selection selection, Simd simd) const {
  return vectorised(simd, [selection, marks = rows.column<u32>(table_->marks_column()), size = rows.size()] {
    u32 total = 0;
    for (std::size_t row = 0; row < size; ++row) total += (marks[row] & selection.tested) == selection.wanted ? 1 : 0;
    return total;
  });
}

const Chunk::Selected& Chunk::select(u32 which, Simd simd) {
  Query& query = queries_[which];
  if (std::exchange(query.is_current, true)) return query;
  query.flags.resize(rows.size() + RowFinder::slack);
  query.rows.reset();
  const auto flag = [selection = table_->selections[which], marks = rows.column<u32>(table_->marks_column()),
                     size = rows.size()](u8* flags) {
    u32 total = 0;
    for (std::size_t row = 0; row < size; ++row) {
      const bool is_selected = (marks[row] & selection.tested) == selection.wanted;
      flags[row] = is_selected ? 1 : 0;
      total += is_selected ? 1 : 0;
    }
    return total;
  };
  query.count = vectorised(simd, flag, query.flags.data());
  return query;
}

std::span<const u32> Chunk::list(u32 which, Simd simd, RowFinder& finder) {
  Query& query = queries_[which];
  if (!select(which, simd).rows) {
    const auto found = finder.collect(simd, query.flags.data(), rows.size());
    query.rows.emplace(found.begin(), found.end());
  }
  return *query.rows;
}

const std::vector<u32>& Chunk::mark_counts(Simd simd) {
  if (mark_counts_.empty()) {
    for (const MarkInfo& mark : table_->marks) mark_counts_.push_back(count({mark.bit, mark.bit}, simd));
  }
  return mark_counts_;
}

void Chunk::measure(Simd simd, bool hashing) {
  mark_counts(simd);
  if (hashing && !hash) hash = hash_rows(simd, *table_, rows);
}

void Chunk::snapshot(u32 index_of_component) {
  const ComponentInfo& component = table_->components[index_of_component];
  for (u32 field = 0; field < component.count; ++field) {
    const std::size_t width = rows.layout().columns[component.first + field].width;
    std::copy_n(rows[component.first + field], width * rows.size(), rows[component.snapshot + field]);
  }
}

void Chunk::forget_queries() {
  hash.reset();
  for (Query& query : queries_) query.is_current = false;
  mark_counts_.clear();
}

std::pair<u32, u32> Chunk::rows_with_id(Id id) const {
  const Id* const ids = rows.ids();
  if (rows.size() == 0 || id < ids[0] || id > ids[rows.size() - 1]) return {0, 0};
  // Ids tend to spread evenly, so start where that would put this one and widen the search.
  const double fraction = static_cast<double>(id - ids[0]) / static_cast<double>(ids[rows.size() - 1] - ids[0] + 1);
  const u32 guess = std::min(static_cast<u32>(fraction * (rows.size() + 1)), rows.size() - 1);
  u32 begin = guess;
  u32 end = guess + 1;
  for (u32 stride = 1; begin > 0 && ids[begin - 1] >= id; stride *= 4) begin -= std::min(stride, begin);
  for (u32 stride = 1; end < rows.size() && ids[end] <= id; stride *= 4) end += std::min(stride, rows.size() - end);
  const auto [first, last] = std::equal_range(ids + begin, ids + end, id);
  return {static_cast<u32>(first - ids), static_cast<u32>(last - ids)};
}

u32 Chunk::find(u64 key, Id id) const {
  const auto [begin, end] = table_->in_space() ? std::pair(index.rank(key), index.rank(key + 1)) : rows_with_id(id);
  const Id* const found = std::lower_bound(rows.ids() + begin, rows.ids() + end, id);
  return found != rows.ids() + end && *found == id ? static_cast<u32>(found - rows.ids()) : none;
}

void Chunk::expect(Segment segment) {
  const std::scoped_lock lock(mutex_);
  expected_.push_back(segment);
}

void Chunk::admit() {
  if (expected_.empty()) return;
  std::size_t total = rows.size();
  for (const Segment& segment : expected_) total += segment.count;
  rows.reserve(total);
  for (const Segment& segment : expected_) rows.append(*segment.rows, segment.first, segment.count);
  expected_.clear();
  settled = false;
  forget_queries();
}

}  // namespace lockstep::engine
