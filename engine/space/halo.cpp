#include "engine/space/halo.hpp"

namespace lockstep::engine {

Halo::Halo(const Store& store, u32 table, const Partition& partition, u32 slice)
    : store_(&store),
      partition_(&partition),
      table_(table),
      slice_(slice),
      ghosts_{Chunk(store.table(), store.table().ghost_layout), Chunk(store.table(), store.table().ghost_layout)} {
  for (u32 other = 0; other < partition.slices(); ++other) outgoing_.emplace_back(store.table().ghost_layout);
}

u32 Halo::side_of(i32 strip) const {
  const Geometry& geometry = *store_->table().geometry;
  const i32 strips = geometry.major().cells;
  const i32 below = geometry.strip_from(store_->bounds().front()) - 1 - strip;
  const i32 above = strip - geometry.strip_from(store_->bounds().back());
  return (below + strips) % strips < (above + strips) % strips ? 0 : 1;
}

std::array<CellRange, 2> Halo::chunks_in_reach(u64 low, u64 high, double radius) const {
  const Geometry& geometry = *store_->table().geometry;
  const Axis& axis = geometry.major();
  const i32 margin = geometry.strips_within(radius);
  CellRange strips{geometry.strip_from(low) - margin, geometry.strip_from(high) - 1 + margin};
  if (!axis.wraps) strips = {std::max(strips.first, 0), std::min(strips.last, axis.cells - 1)};
  std::array<CellRange, 2> runs = axis.unwrap(strips);
  const auto chunk_of = [&](i32 strip) { return static_cast<i32>(store_->chunk_for(geometry.strip_key(strip))); };
  for (CellRange& run : runs) {
    if (run.first <= run.last) run = {chunk_of(run.first), chunk_of(run.last)};
  }
  return runs;
}

void Halo::collect(u32 chunk, double radius, ThreadScratch& scratch) {
  if (partition_->slices() == 1) return;
  const Geometry& geometry = *store_->table().geometry;
  const TableInfo& table = store_->table();
  const Rows& rows = (*store_)[chunk].rows;
  const Axis axis = geometry.major();
  const double reach = geometry.reach(radius);
  const i32 first = geometry.strip_from(store_->bounds().front());
  const i32 end = geometry.strip_from(store_->bounds().back());
  const auto owner = [&](i32 strip) { return partition_->owner(table.domain, geometry.strip_key(strip)); };

  Routes& routes = scratch.routes;
  routes.clear();
  geometry.visit([&]<class T>(T) {
    const T* along = rows.column<T>(table.x_column() + geometry.major_axis);
    const auto interior = [=](double low, double high) {
      const CellRange cell_range = axis.cell_range(low - reach, high + reach);
      return cell_range.first >= first && cell_range.last < end;
    };
    const auto [lowest, highest] = extremes(scratch.simd, along, rows.size());
    if (interior(lowest, highest)) return;
    for (const u32 row :
         scratch.finder(scratch.simd, rows.size(), [=](std::size_t i) { return !interior(along[i], along[i]); })) {
      const u32 home = owner(axis.cell(along[row]));
      u32 slice = 0;
      for (const CellRange& strips : axis.unwrap(axis.cell_range(along[row] - reach, along[row] + reach))) {
        if (strips.last < strips.first) continue;
        for (slice = std::max(slice, owner(strips.first)); slice <= owner(strips.last); ++slice) {
          if (slice != home) routes.add(slice, row);
        }
      }
    }
  });
  const std::span<const u32> sorted = routes.sort(scratch.simd);
  routes.for_each_run([&](u32 slice, u32 start, u32 count) {
    const std::scoped_lock lock(mutex_);
    outgoing_[slice].append(rows, sorted.subspan(start, count));
  });
}

void Halo::export_ghosts(std::vector<Parcel>& parcels) {
  for (u32 slice = 0; slice < outgoing_.size(); ++slice) {
    if (slice == slice_) continue;
    add_parcels(outgoing_[slice], Parcel::Kind::ghosts, slice, table_, parcels);
    outgoing_[slice].clear();
  }
}

void Halo::import_ghosts(std::span<const Parcel> parcels, ThreadScratch& scratch) {
  if (partition_->slices() == 1) return;
  const Geometry& geometry = *store_->table().geometry;
  const TableInfo& table = store_->table();
  Rows& all = outgoing_[slice_];
  for (const Parcel& parcel : parcels) {
    if (parcel.kind == Parcel::Kind::ghosts && parcel.subject == table_) store_->unpack(parcel, all, scratch.simd);
  }
  std::array<std::vector<u32>, 2> sides;
  geometry.visit([&]<class T>(T) {
    const T* along = all.column<T>(table.x_column() + geometry.major_axis);
    i32 strip = -1;
    u32 side = 0;
    for (u32 row = 0; row < all.size(); ++row) {
      const i32 here = geometry.major().cell(along[row]);
      if (here != strip) side = side_of(here);
      strip = here;
      sides[side].push_back(row);
    }
  });
  for (u32 side = 0; side < ghosts_.size(); ++side) {
    Chunk& ghosts = ghosts_[side];
    ghosts.rows.clear();
    ghosts.rows.append(all, sides[side]);
    scratch.sorter.sort(table, ghosts.rows, table.ghost_layout.carried, ghosts.index);
  }
  all.clear();
}

}  // namespace lockstep::engine
