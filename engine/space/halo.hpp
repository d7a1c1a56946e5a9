// A slice's halo: copies, called ghosts, of the rows of other slices that lie within reach of it. `collect` chooses
// them.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "engine/storage/store.hpp"

namespace lockstep::engine {

class Halo {
 public:
  Halo(const Store& store, u32 table, const Partition& partition, u32 slice);

  /// Copies out the rows that another slice will see once the table has settled. It goes by where each row is now,
  /// so migrants and halos cross at the same barrier. Any thread may call this.
  void collect(u32 chunk, double radius, ThreadScratch& scratch);
  void export_ghosts(std::vector<Parcel>& parcels);
  void import_ghosts(std::span<const Parcel> parcels, ThreadScratch& scratch);

  /// Runs of this slice's chunks that hold all that a search could read from between two keys.
  [[nodiscard]] std::array<CellRange, 2> chunks_in_reach(u64 low, u64 high, double radius) const;

  [[nodiscard]] const TableInfo& table() const { return store_->table(); }
  /// The chunk or the ghosts that hold a strip.
  [[nodiscard]] const Chunk& holder(i32 strip) const {
    const u64 key = table().geometry->strip_key(strip);
    return store_->owns(key) ? (*store_)[store_->chunk_for(key)] : ghosts_[side_of(strip)];
  }

 private:
  [[nodiscard]] u32 side_of(i32 strip) const;

  const Store* store_;
  const Partition* partition_;
  u32 table_, slice_;
  std::mutex mutex_;
  std::vector<Rows> outgoing_;   // For each slice, this one too: it will see rows that are leaving it.
  std::array<Chunk, 2> ghosts_;  // Below and above, apart so that the gap between them needs no index.
};

}  // namespace lockstep::engine
