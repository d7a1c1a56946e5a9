#include "engine/storage/recipients.hpp"

namespace lockstep::engine {
namespace {

u32 search_ids(const Id* ids, u32 first, u32 end, Id id, u32 missing) {
  const u32 row = first + Partition::interval_of({ids + first, ids + end + 1}, id);
  return ((row < end) & (ids[row] == id)) != 0 ? row : missing;
}

void find_by_id(const Rows& chunk, const Id* to, std::span<u32> rows, ThreadScratch& scratch) {
  const Id* const ids = chunk.ids();
  const u32 size = chunk.size();
  const u64 span = ids[size - 1] - ids[0] + 1;
  constexpr u64 most_gaps_per_row = 16, most_rows_per_letter = 16;
  const bool has_table = span <= most_gaps_per_row * size && size <= most_rows_per_letter * rows.size();
  if ((span != size && !has_table) || !may_take(Shortcut::dense_ids)) {
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = search_ids(ids, 0, size, to[i], size);
    return;
  }
  const auto offsets = [=, first = ids[0], count = rows.size()](u32* out) {
    for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<u32>(std::min(to[i] - first, span));
  };
  vectorised(scratch.simd, offsets, rows.data());
  if (span == size) return;
  scratch.rows.assign(span + 1, size);
  u32* const row_at = scratch.rows.data();
  for (u32 row = 0; row < size; ++row) row_at[ids[row] - ids[0]] = row;
  for (u32& row : rows) row = row_at[row];
}

void find_by_cell(const Chunk& chunk, const Id* to, const u64* places, std::span<u32> rows, Simd simd) {
  const Id* const ids = chunk.rows.ids();
  const u32 size = chunk.rows.size();
  const CellIndex::View cells = chunk.index.view();
  if (!may_take(Shortcut::cell_scan)) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i] = search_ids(ids, cells.rank(Place::key(places[i])), cells.rank(Place::key(places[i]) + 1), to[i], size);
    return;
  }
  // Finding a row takes two reads that miss the cache, so each is started for all letters before any is awaited.
  for (std::size_t i = 0; i < rows.size(); ++i) touch(cells.entry(Place::key(places[i])));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = cells.rank(Place::key(places[i]));
    touch(ids + rows[i]);
    touch(ids + rows[i] + 3);
  }
  vectorised(simd, [=] {
    constexpr u32 few = 4;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Id id = to[i];
      const u32 end = cells.rank(Place::key(places[i]) + 1);
      u32 row = rows[i];
      if (end - row - 1 < few) {
        u32 before = 0;
        for (u32 other = 0; other < few; ++other) before += (other < end - row) & ((ids + row)[other] < id);
        row += before;
      } else {
        row = static_cast<u32>(std::lower_bound(ids + row, ids + end, id) - ids);
      }
      rows[i] = ((row < end) & (ids[row] == id)) != 0 ? row : size;
    }
  });
}

}  // namespace

void find_recipients(const Chunk& chunk, const Id* to, const u64* places, std::span<u32> rows, ThreadScratch& scratch) {
  LOCKSTEP_ASSERT(chunk.settled && !chunk.is_unordered && chunk.rows.size() != 0);
  if (rows.empty()) return;
  if (chunk.table().in_space()) return find_by_cell(chunk, to, places, rows, scratch.simd);
  find_by_id(chunk.rows, to, rows, scratch);
}

}  // namespace lockstep::engine
