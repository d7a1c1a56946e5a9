// A small sample of a world and of how its slices are doing, for people to look at. No result depends on it.
#pragma once

#include <vector>

#include "engine/base/exchange.hpp"
#include "engine/base/row_finder.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {

struct Preview {
  struct Load {
    u64 entities = 0;
    u64 low = 0, high = 0;  ///< The keys that it owns of the first table that is drawn.
    /// In seconds since the slice's last preview: all of them, those spent computing, and those at barriers.
    double elapsed = 0, busy = 0, waiting = 0;
  };

  /// Takes parcels of rows and of loads, and drops any rows that would make it large.
  void add(Parcel parcel);

  std::vector<Parcel> parcels;

 private:
  std::size_t row_bytes_ = 0;
};

/// For each table, how thinly to sample it so that a picture stays small, given a row of the series. One in so many
/// rows is kept, or of a lattice every so many cells each way. An edge is kept if both its ends would be.
/// 0 leaves a table out. `share` scales the size of the picture.
std::vector<u64> sampling_strides(const Schema& schema, std::span<const u64> series, double share = 1);

/// Appends the sampled rows. They are the same however the world is sliced, and stay the same from tick to tick.
void append_sampled(const TableInfo& table, const Rows& rows, u64 stride, Simd simd, RowFinder& finder, Rows& sample);

}  // namespace lockstep::engine
