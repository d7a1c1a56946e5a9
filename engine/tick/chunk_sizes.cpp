#include "engine/tick/chunk_sizes.hpp"

namespace lockstep::engine {

u32 usual_chunk_rows(const SliceState& state, u32 table) {
  constexpr u32 chunk_bytes = 512 << 10;
  if (state.options.chunk_rows != 0) return state.options.chunk_rows;
  const TableInfo& info = state.schema.tables[table];
  // A network that never changes is only looked up, so it gains nothing from fitting the cache.
  if (info.is_network() && !info.grows) return 1U << 18;
  const u64 fitting = std::clamp(chunk_bytes / info.layout.row_bytes, 512U, 16384U);
  // Mail to anyone goes from each chunk to each, and must not be cut into ever smaller runs as a table grows.
  constexpr double letters_in_a_run = 64, most_rows = 1 << 18;
  if (!info.in_space() && info.reads_mail) {
    const double rows = std::sqrt(letters_in_a_run * static_cast<double>(std::max(info.count / state.partition.slices(),
                                                                                  state.stores[table].row_count())));
    return static_cast<u32>(std::clamp(rows, static_cast<double>(fitting), most_rows));
  }
  // Where strips are long, a chunk takes several all the same, or every step across one would leave it.
  constexpr u64 least_strips = 4;
  const u64 strip = info.in_space() ? info.count / static_cast<u64>(info.geometry->major().cells) : 0;
  return static_cast<u32>(std::clamp(least_strips * strip, fitting, least_strips * fitting));
}

void resize_chunks(SliceState& state, ThreadScratch& scratch, double busy_seconds, bool merges) {
  // A small table that takes long is split finer than usual, so that every thread has a share.
  constexpr double shortest_chunk_seconds = 100e-6;
  const double pieces = std::min(busy_seconds / shortest_chunk_seconds, 24.0 * state.options.threads);
  for (u32 table = 0; table < state.stores.size(); ++table) {
    Store& store = state.stores[table];
    u32 target = usual_chunk_rows(state, table);
    if (pieces > 1 && state.options.chunk_rows == 0 && may_take(Shortcut::timed_chunks))
      target = static_cast<u32>(std::clamp<double>(static_cast<double>(store.row_count()) / pieces, 1, target));
    store.split_large(target, scratch);
    if (merges) store.merge_small(target, scratch);
  }
}

}  // namespace lockstep::engine
