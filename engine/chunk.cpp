#include "engine/chunk.hpp"

#include <utility>

#include "engine/partition.hpp"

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
  if (index.high != 0) return {index.rank(id), index.rank(id + 1)};
  const u32 first = rank_of(id);
  u32 end = first;
  while (end < rows.size() && rows.ids()[end] == id) ++end;
  return {first, end};
}

u32 Chunk::rank_of(Id id) const {
  const Id* const ids = rows.ids();
  if (rows.size() == 0 || id <= ids[0]) return 0;
  if (id > ids[rows.size() - 1]) return rows.size();
  // Ids tend to spread evenly, so guess where that would put this one, guess again from there, and widen the search.
  const double rows_per_id = (rows.size() - 1) / static_cast<double>(static_cast<i64>(ids[rows.size() - 1] - ids[0]));
  const auto guess_from = [&](u32 row) {
    return static_cast<u32>(std::clamp(row + 0.5 + static_cast<double>(static_cast<i64>(id - ids[row])) * rows_per_id,
                                       1.0, rows.size() - 1.0));
  };
  u32 begin = guess_from(0);
  if (ids[begin] == id && ids[begin - 1] != id) return begin;
  u32 end = begin = guess_from(begin);
  for (u32 stride = 8; ids[begin] >= id; stride *= 4) begin -= std::min(stride, begin);
  for (u32 stride = 8; ids[end] < id; stride *= 4) end += std::min(stride, rows.size() - 1 - end);
  return begin + 1 + Partition::interval_of({ids + begin, ids + end + 1}, id - 1);
}

void Chunk::find_recipients(std::span<detail::Delivery> letters, Simd simd) const {
  const Id* const ids = rows.ids();
  const u32 size = rows.size();
  if (!table_->in_space() && size != 0 && ids[size - 1] - ids[0] == size - 1) {
    for (const Id first = ids[0]; auto& [letter, row] : letters)
      row = letter->to - first < size ? static_cast<u32>(letter->to - first) : none;
    return;
  }
  if (!table_->in_space() || index.is_full) {
    for (auto& [letter, row] : letters) {
      row = index.is_full ? index.rank(Place::key(letter->to_place)) : rank_of(letter->to);
      row = row < size && ids[row] == letter->to ? row : none;
    }
    return;
  }
  // Finding a row takes two reads that miss the cache, so each is started for all letters before any is awaited.
  const CellIndex::View cells = index.view();
  for (const auto& [letter, row] : letters) __builtin_prefetch(cells.entry(Place::key(letter->to_place)));
  for (auto& [letter, row] : letters) {
    row = cells.rank(Place::key(letter->to_place));
    __builtin_prefetch(ids + row);
    __builtin_prefetch(ids + row + 3);
  }
  vectorised(simd, [&] {
    constexpr u32 few = 4;
    for (auto& [letter, row] : letters) {
      const Id id = letter->to;
      const u32 end = cells.rank(Place::key(letter->to_place) + 1);
      if (end - row - 1 < few) {
        u32 before = 0;
        for (u32 other = 0; other < few; ++other) before += (other < end - row) & ((ids + row)[other] < id);
        row += before;
      } else {
        row = static_cast<u32>(std::lower_bound(ids + row, ids + end, id) - ids);
      }
      row = row < end && ids[row] == id ? row : none;
    }
  });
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
