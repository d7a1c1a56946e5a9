// One slice's share of a table: its chunks, and the movement of rows between them and other slices.
#pragma once

#include <memory>
#include <vector>

#include "engine/base/exchange.hpp"
#include "engine/storage/chunk.hpp"
#include "engine/storage/numbering.hpp"
#include "engine/storage/partition.hpp"
#include "engine/storage/routes.hpp"

namespace lockstep::engine {

/// One thread's buffers for work on chunks.
struct ThreadScratch {
  explicit ThreadScratch(Simd chosen) : simd(chosen), sorter(chosen) {}

  Simd simd;
  RowSorter sorter;
  RowFinder finder;
  CountingSort counting_sort;
  std::vector<u32> rows, found, toggles;
  Routes routes;
};

/// Where a row lies, until its table next changes.
struct RowPlace {
  u32 table, chunk, row;

  [[nodiscard]] u64 encode() const { return u64{table} << 52 | u64{chunk} << 32 | row; }
  static RowPlace decode(u64 bits) {
    return {static_cast<u32>(bits >> 52), static_cast<u32>(bits >> 32 & 0xFFFFF), static_cast<u32>(bits)};
  }
};

/// Brings some values of a column into the cache.
void touch(const Rows& rows, u32 column, std::span<const u32> listed);

u32 rows_per_parcel(const Rows& rows);

/// Splits the rows of a block into parcels of bounded size.
void add_parcels(const Rows& rows, Parcel::Kind kind, u32 to, u32 table, std::vector<Parcel>& parcels);

class Store {
 public:
  /// What to do with a row that belongs to another slice.
  enum class Strays : u8 { send, keep, drop };

  Store(const Schema& schema, u32 table, const Partition& partition, u32 slice);

  [[nodiscard]] const TableInfo& table() const { return *table_; }
  [[nodiscard]] u32 chunk_count() const { return count_of(chunks_); }
  [[nodiscard]] Chunk& operator[](u32 chunk) const { return *chunks_[chunk]; }
  [[nodiscard]] u64 row_count() const;
  [[nodiscard]] const std::vector<u64>& bounds() const { return bounds_; }
  [[nodiscard]] bool owns(u64 key) const { return key >= bounds_.front() && key < bounds_.back(); }
  /// The chunk for a key, or the nearest if the key is another slice's.
  [[nodiscard]] u32 chunk_for(u64 key) const { return Partition::interval_of(bounds_, key); }
  /// The same for many keys.
  [[nodiscard]] IntervalGuide::Finder chunk_finder() const { return guide_.finder(bounds_); }

  /// Of the rows of all chunks, end to end: by id, or for a settled field by cell. It is kept until they move.
  const std::shared_ptr<const Numbering>& numbering(Simd simd);

  /// Divides an empty store at these keys.
  void divide(std::span<const u64> cuts);
  // These two bring chunks that are far from `target` rows nearer to it. No result depends on that.
  void split_large(u32 target, ThreadScratch& scratch);
  void merge_small(u32 target, ThreadScratch& scratch);
  /// Follows a change of the partition. Rows that now lie outside leave when the table next settles.
  void follow_partition();

  /// Sorts an unordered chunk, and keeps it in order from then on.
  void keep_in_order(u32 chunk, ThreadScratch& scratch);

  /// Copies a component for neighbours to read: all of a sorted chunk, or what other chunks can see within a radius.
  void snapshot(u32 chunk, u32 component, std::optional<double> radius);

  /// Appends the rows of a parcel, and throws if one has a bool that is not one, or lies off a grid, whose keys are not
  /// clamped.
  void unpack(const Parcel& parcel, Rows& rows, Simd simd) const;
  /// Copies rows to `staging`, and tells the chunks that they belong in to expect them. Without a list, all rows.
  /// With one, none is dropped.
  void dispatch(const Rows& from, const std::span<const u32>* listed, Rows& staging, Strays strays,
                ThreadScratch& scratch);

  // Settling takes these four steps, with a barrier between the middle two.
  void depart(u32 chunk, ThreadScratch& scratch);
  void export_migrants(std::vector<Parcel>& parcels);
  void import_migrants(std::span<const Parcel> parcels, ThreadScratch& scratch);
  void arrive(u32 chunk, bool has_pending, ThreadScratch& scratch);

 private:
  void sort(u32 chunk, bool has_pending, ThreadScratch& scratch);
  void split(u32 chunk, u32 target, ThreadScratch& scratch);
  [[nodiscard]] u64 key(const Rows& rows, u32 row) const { return key_of(*table_, rows, row); }
  [[nodiscard]] std::unique_ptr<Chunk> new_chunk() const { return std::make_unique<Chunk>(*table_, table_->layout); }

  const Schema* schema_;
  const TableInfo* table_;
  const Partition* partition_;
  u32 index_, slice_;
  std::vector<std::unique_ptr<Chunk>> chunks_;
  std::vector<u64> bounds_;
  IntervalGuide guide_;
  std::vector<std::unique_ptr<Chunk>> outgoing_;  // For each slice, made when first needed.
  std::unique_ptr<std::mutex> outgoing_mutex_ = std::make_unique<std::mutex>();
  Rows received_, staged_;
  std::shared_ptr<const Numbering> numbering_;
};

}  // namespace lockstep::engine
