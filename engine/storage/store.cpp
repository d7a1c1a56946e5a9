#include "engine/storage/store.hpp"

#include <ranges>

#include "engine/base/scalar.hpp"

namespace lockstep::engine {

void touch(const Rows& rows, u32 column, std::span<const u32> listed) {
  const std::byte* const values = rows[column];
  const std::size_t width = rows.layout().columns[column].width;
  for (const u32 row : listed.first(width == 0 ? 0 : listed.size())) touch(values + row * width);
}

u32 rows_per_parcel(const Rows& rows) {
  return static_cast<u32>(std::max<std::size_t>(tuning.parcel_bytes / rows.packed_row_bytes(), 1));
}

void add_parcels(const Rows& rows, Parcel::Kind kind, u32 to, u32 table, std::vector<Parcel>& parcels) {
  const u32 most = rows_per_parcel(rows);
  for (u32 first = 0; first < rows.size(); first += most) {
    parcels.push_back({kind, to, table, rows.pack(first, std::min(most, rows.size() - first))});
  }
}

Store::Store(const Schema& schema, u32 table, const Partition& partition, u32 slice)
    : schema_(&schema),
      table_(&schema.tables[table]),
      partition_(&partition),
      index_(table),
      slice_(slice),
      bounds_{partition.cuts[table_->domain][slice], partition.cuts[table_->domain][slice + 1]},
      outgoing_(partition.slices()),
      received_(table_->layout),
      staged_(table_->layout) {
  chunks_.push_back(new_chunk());
}

u64 Store::row_count() const {
  u64 total = 0;
  for (const auto& chunk : chunks_) total += chunk->rows.size();
  return total;
}

const std::shared_ptr<const Numbering>& Store::numbering(Simd simd) {
  if (std::ranges::all_of(chunks_, &Chunk::is_numbered)) return numbering_;
  std::vector<std::span<const u64>> ids;
  std::vector<u32> sizes;
  std::optional<u64> first;
  u64 next = 0;
  bool has_no_gaps = table_->is_owned_by_key();
  for (const auto& chunk : chunks_) {
    const Rows& rows = chunk->rows;
    chunk->is_numbered = true;
    ids.emplace_back(rows.ids(), rows.size());
    sizes.push_back(rows.size());
    if (rows.size() == 0) continue;
    if (!first) first = next = key(rows, 0);
    has_no_gaps &= chunk->settled && !chunk->is_unordered && key(rows, 0) == next &&
                   key(rows, rows.size() - 1) == next + rows.size() - 1;
    next += rows.size();
  }
  if (table_->kind == TableKind::field && !has_no_gaps)
    throw std::runtime_error("field " + table_->name + " lacks some cells");
  numbering_ =
      has_no_gaps ? std::make_shared<Numbering>(first.value_or(0), sizes) : std::make_shared<Numbering>(ids, simd);
  return numbering_;
}

void Store::divide(std::span<const u64> cuts) {
  for (const u64 cut : cuts) {
    if (cut <= bounds_.end()[-2] || cut >= bounds_.back()) continue;
    bounds_.insert(bounds_.end() - 1, cut);
    chunks_.push_back(new_chunk());
  }
  guide_.follow(bounds_);
}

void Store::follow_partition() {
  const u64 low = partition_->cuts[table_->domain][slice_];
  const u64 high = partition_->cuts[table_->domain][slice_ + 1];
  std::vector<u64> bounds = bounds_;
  for (u64& bound : bounds) bound = std::clamp(bound, low, high);
  bounds.front() = low;
  bounds.back() = high;
  for (u32 chunk = 0; chunk < chunk_count(); ++chunk) {
    if (bounds[chunk] > bounds_[chunk] || bounds[chunk + 1] < bounds_[chunk + 1]) chunks_[chunk]->settled = false;
  }
  bounds_ = std::move(bounds);
  guide_.follow(bounds_);
}

void Store::split_large(u32 target, ThreadScratch& scratch) {
  const u32 before = chunk_count();
  for (u32 chunk = 0; chunk < chunk_count(); ++chunk) {
    if (chunks_[chunk]->rows.size() / 2 >= std::max(target, chunks_[chunk]->unsplittable))
      split(chunk, target, scratch);
  }
  if (chunk_count() != before) guide_.follow(bounds_);
}

void Store::merge_small(u32 target, ThreadScratch& scratch) {
  const u32 before = chunk_count();
  const auto rows_in = [&](u32 chunk) { return chunks_[chunk]->rows.size(); };
  for (u32 chunk = 0; chunk < chunk_count(); ++chunk) {
    u32 end = chunk + 1;
    for (u64 total = rows_in(chunk); end < chunk_count() && total + rows_in(end) <= target * u64{3} / 4; ++end)
      total += rows_in(end);
    if (end == chunk + 1) continue;
    for (u32 other = chunk + 1; other < end; ++other) {
      chunks_[chunk]->rows.append(chunks_[other]->rows, 0, rows_in(other));
      chunks_[chunk]->seconds += chunks_[other]->seconds;
    }
    chunks_.erase(chunks_.begin() + chunk + 1, chunks_.begin() + end);
    bounds_.erase(bounds_.begin() + chunk + 1, bounds_.begin() + end);
    sort(chunk, false, scratch);
  }
  if (chunk_count() != before) guide_.follow(bounds_);
}

void Store::split(u32 chunk, u32 target, ThreadScratch& scratch) {
  if (!chunks_[chunk]->settled || chunks_[chunk]->is_unordered) sort(chunk, false, scratch);
  const Rows& rows = chunks_[chunk]->rows;
  const auto first_row_from = [&](u64 cut) {
    const auto all = std::views::iota(0U, rows.size());
    return *std::ranges::partition_point(all, [&](u32 row) { return key(rows, row) < cut; });
  };
  std::vector<u64> cuts;
  std::vector<u32> firsts{0};
  for (u32 row = target - 1; row + target / 2 < rows.size(); row += target) {
    const u64 cut = align_cut(*schema_, table_->domain, key(rows, row) + 1);
    if (cut <= bounds_[chunk]) continue;
    const u32 first = first_row_from(cut);
    if (cut >= bounds_[chunk + 1] || first == rows.size()) break;
    cuts.push_back(cut);
    firsts.push_back(first);
    row = first - 1;
  }
  if (cuts.empty()) {
    chunks_[chunk]->unsplittable = rows.size();
    return;
  }
  firsts.push_back(rows.size());
  std::vector<std::unique_ptr<Chunk>> pieces;
  for (std::size_t piece = 0; piece + 1 < firsts.size(); ++piece) {
    Rows& into = pieces.emplace_back(new_chunk())->rows;
    pieces.back()->seconds = chunks_[chunk]->seconds * (firsts[piece + 1] - firsts[piece]) / rows.size();
    pieces.back()->keeps_order = chunks_[chunk]->keeps_order;
    into.reserve(firsts[piece + 1] - firsts[piece]);
    into.append(rows, firsts[piece], firsts[piece + 1] - firsts[piece]);
  }
  chunks_.insert(chunks_.erase(chunks_.begin() + chunk), std::move_iterator(pieces.begin()),
                 std::move_iterator(pieces.end()));
  bounds_.insert(bounds_.begin() + chunk + 1, cuts.begin(), cuts.end());
  for (u32 piece = 0; piece < pieces.size(); ++piece) sort(chunk + piece, false, scratch);
}

void Store::sort(u32 index, bool has_pending, ThreadScratch& scratch) {
  Chunk& chunk = *chunks_[index];
  Rows& rows = chunk.rows;
  // With nothing pending, those columns are all zeros and need not move.
  scratch.sorter.sort(*table_, rows, (has_pending ? table_->layout : table_->state_layout).carried, chunk.index);
  chunk.is_unordered = false;
  chunk.settled =
      rows.size() == 0 || (key(rows, 0) >= bounds_[index] && key(rows, rows.size() - 1) < bounds_[index + 1]);
  chunk.forget_queries();
}

void Store::keep_in_order(u32 chunk, ThreadScratch& scratch) {
  chunks_[chunk]->keeps_order = true;
  sort(chunk, true, scratch);
}

void Store::snapshot(u32 index, u32 index_of_component, std::optional<double> radius) {
  const Chunk& chunk = *chunks_[index];
  const Rows& rows = chunk.rows;
  u32 unseen_from = 0;
  u32 unseen_to = 0;
  if (radius && may_take(Shortcut::edge_snapshot)) {
    const Geometry& geometry = *table_->geometry;
    const i32 margin = geometry.strips_within(*radius);
    unseen_from = chunk.index.rank(geometry.strip_key(geometry.strip_from(bounds_[index]) + margin));
    unseen_to = chunk.index.rank(geometry.strip_key(std::max(geometry.strip_from(bounds_[index + 1]) - margin, 0)));
    unseen_to = std::max(unseen_to, unseen_from);
  }
  const ComponentInfo& component = table_->components[index_of_component];
  for (u32 field = 0; field < component.count; ++field) {
    const std::size_t width = rows.layout().columns[component.first + field].width;
    for (const auto& [first, end] : {std::pair(0U, unseen_from), std::pair(unseen_to, rows.size())}) {
      std::copy_n(rows[component.first + field] + first * width, (end - first) * width,
                  rows[component.snapshot + field] + first * width);
    }
  }
}

void Store::unpack(const Parcel& parcel, Rows& rows, Simd simd) const {
  const u32 first = rows.size();
  rows.append_packed(parcel.bytes);
  for (u32 column = 0; column < table_->columns.size(); ++column) {
    if (table_->columns[column].scalar == Scalar::boolean && rows.layout().columns[column].width != 0)
      check_booleans({rows[column] + first, rows.size() - first}, 0, 1);
  }
  if (!table_->in_space() || !table_->geometry->is_grid() || rows.size() == first) return;
  for (u32 side = 0; side < table_->geometry->dimensions; ++side) {
    const Axis& axis = table_->geometry->axes[side];
    const auto [least, most] = extremes(simd, rows.column<i32>(table_->x_column() + side) + first, rows.size() - first);
    if (least < axis.low || most >= axis.high)
      throw std::runtime_error("a block of " + table_->name + " has a position outside the space");
  }
}

void Store::dispatch(const Rows& from, const std::span<const u32>* listed, Rows& staging, Strays strays,
                     ThreadScratch& scratch) {
  Routes& routes = scratch.routes;
  with_keys(*table_, from, [&](auto key) {
    const auto is_wanted = [=, keeps_all = strays != Strays::drop, low = bounds_.front(),
                            span = bounds_.back() - bounds_.front()](std::size_t row) {
      return keeps_all || key(row) - low < span;
    };
    const IntervalGuide::Finder chunk_of = chunk_finder();
    routes.assign(listed != nullptr ? *listed : scratch.finder(scratch.simd, from.size(), is_wanted), [&](u32 row) {
      const u64 row_key = key(row);
      if (strays == Strays::send && !owns(row_key)) return chunk_count() + partition_->owner(table_->domain, row_key);
      return chunk_of(row_key);
    });
  });
  staging.clear();
  staging.append(from, routes.sort(scratch.simd));
  staging.truncate(staging.size());

  routes.for_each_run([&](u32 destination, u32 first, u32 rows) {
    if (destination < chunk_count()) return chunks_[destination]->expect({&staging, first, rows});
    const std::scoped_lock lock(*outgoing_mutex_);
    std::unique_ptr<Chunk>& outgoing = outgoing_[destination - chunk_count()];
    if (!outgoing) outgoing = new_chunk();
    outgoing->expect({&staging, first, rows});
  });
}

void Store::depart(u32 index, ThreadScratch& scratch) {
  Chunk& chunk = *chunks_[index];
  if (chunk.settled || (chunk_count() == 1 && outgoing_.size() == 1)) return;
  Rows& rows = chunk.rows;
  std::span<const u32> leaving;
  if (table_->in_space()) {
    const Geometry& geometry = *table_->geometry;
    const i32 first = geometry.strip_from(bounds_[index]);
    const i32 end = geometry.strip_from(bounds_[index + 1]);
    leaving = geometry.visit([&]<class T>(T) {
      const T* along = rows.column<T>(table_->x_column() + geometry.major_axis);
      const T low = geometry.major().start_of<T>(first);
      const T high = geometry.major().start_of<T>(end);
      return scratch.finder(scratch.simd, rows.size(),
                            [=](std::size_t row) { return (along[row] < low) | (along[row] >= high); });
    });
  } else {
    leaving = scratch.finder(scratch.simd, rows.size(),
                             [ids = rows.ids(), low = bounds_[index], high = bounds_[index + 1]](std::size_t row) {
                               return ids[row] - low >= high - low;
                             });
  }
  for (u32 column = 0; column < rows.layout().carried && may_take(Shortcut::row_prefetch); ++column) {
    touch(rows, column, leaving.first(std::min<std::size_t>(leaving.size(), 128)));
  }
  dispatch(rows, &leaving, chunk.leaving, Strays::send, scratch);
  rows.remove_unordered(leaving, rows.layout().carried);
  chunk.forget_queries();
}

void Store::export_migrants(std::vector<Parcel>& parcels) {
  for (u32 slice = 0; slice < outgoing_.size(); ++slice) {
    if (!outgoing_[slice]) continue;
    outgoing_[slice]->admit();
    add_parcels(outgoing_[slice]->rows, Parcel::Kind::migrants, slice, index_, parcels);
    outgoing_[slice]->rows.truncate(0);
  }
}

void Store::import_migrants(std::span<const Parcel> parcels, ThreadScratch& scratch) {
  received_.clear();
  for (const Parcel& parcel : parcels) {
    if (parcel.kind == Parcel::Kind::migrants && parcel.subject == index_) unpack(parcel, received_, scratch.simd);
  }
  dispatch(received_, nullptr, staged_, Strays::keep, scratch);
  received_.truncate(0);
}

void Store::arrive(u32 index, bool has_pending, ThreadScratch& scratch) {
  Chunk& chunk = *chunks_[index];
  chunk.admit();
  if (!chunk.settled) sort(index, has_pending, scratch);
  if (!chunk.settled) throw std::runtime_error("rows of " + table_->name + " came to a slice that does not own them");
}

}  // namespace lockstep::engine
