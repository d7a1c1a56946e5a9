#include "engine/tick/state_stream.hpp"

namespace lockstep::engine {

Inputs::Inputs(const Schema& schema) {
  for (const TableInfo& table : schema.tables) tables.emplace_back(table.state_layout);
}

Origin Inputs::origin(const Schema& schema) const {
  Id first_free = 0;
  for (std::size_t table = 0; table < tables.size(); ++table) {
    const Rows& rows = tables[table];
    if (rows.size() != 0 && schema.tables[table].kind != TableKind::lookup)
      first_free = std::max(first_free, extremes(Simd::none, rows.ids(), rows.size()).second + 1);
  }
  return {schema, first_free};
}

Partition Inputs::partition(const Schema& schema, u32 slices) const {
  const u64 wanted = u64{512} * (slices - 1);
  std::vector<Sample> samples;
  for (u32 table = 0; table < tables.size(); ++table) sample_rows(schema, table, tables[table], wanted, samples);
  sample_generated(schema, origin(schema), wanted, samples);
  return even_partition(schema, std::move(samples), slices);
}

std::optional<Parcel> InputSource::next() {
  for (; table_ < inputs_.tables.size(); ++table_, row_ = 0) {
    const Rows& rows = inputs_.tables[table_];
    if (inputs_.is_read_once) rows.discard(row_);
    if (row_ == rows.size()) continue;
    const u32 count = std::min(rows_per_parcel(rows), rows.size() - row_);
    return Parcel{Parcel::Kind::rows, 0, table_, rows.pack(std::exchange(row_, row_ + count), count)};
  }
  return std::nullopt;
}

StateSource::StateSource(const SliceState& state) : state_(state) {
  for (const PostOffice& office : state.mail) office.export_copies(0, small_);
  if (state.slice != 0) return;
  state.export_globals(small_);
  small_.push_back(state.export_counters());
}

std::optional<Parcel> StateSource::next() {
  for (; table_ < state_.stores.size(); ++table_, chunk_ = 0) {
    const Store& store = state_.stores[table_];
    Rows rows(store.table().state_layout);
    const u32 most = std::max(rows_per_parcel(rows) / 4, 1U);
    rows.reserve(std::min<u64>(most, store.row_count()));
    while (chunk_ < store.chunk_count() && rows.size() < most) {
      const Rows& from = store[chunk_].rows;
      const u32 count = std::min(most - rows.size(), from.size() - row_);
      rows.append(from, std::exchange(row_, row_ + count), count);
      if (row_ < from.size()) break;
      ++chunk_;
      row_ = 0;
    }
    if (rows.size() != 0) return Parcel{Parcel::Kind::rows, 0, table_, rows.pack(0, rows.size())};
  }
  if (small_.empty()) return std::nullopt;
  Parcel parcel = std::move(small_.back());
  small_.pop_back();
  return parcel;
}

std::vector<Parcel> route_state(const Schema& schema, const Partition& partition, Parcel parcel) {
  std::vector<Parcel> parcels;
  parcel.to = 0;
  if (parcel.kind == Parcel::Kind::letters || partition.slices() == 1) {
    parcels.push_back(std::move(parcel));  // Saved letters go to every slice when they are read, so any may hold them.
    return parcels;
  }
  if (parcel.kind != Parcel::Kind::rows) {
    for (; parcel.to < partition.slices(); ++parcel.to) parcels.push_back(parcel);
    return parcels;
  }
  const TableInfo& table = schema.tables.at(parcel.subject);
  Rows rows(table.state_layout);
  rows.append_packed(parcel.bytes);
  std::vector<std::vector<u32>> owned(partition.slices());
  for (u32 row = 0; row < rows.size(); ++row)
    owned[partition.owner(table.domain, key_of(table, rows, row))].push_back(row);
  Rows part(table.state_layout);
  for (u32 slice = 0; slice < owned.size(); ++slice) {
    part.clear();
    part.append(rows, owned[slice]);
    add_parcels(part, Parcel::Kind::rows, slice, parcel.subject, parcels);
  }
  return parcels;
}

namespace {

std::vector<u32> order_by_id(const TableInfo& table, const Rows& rows) {
  const Id* const ids = rows.ids();
  const auto [low, high] = extremes(Simd::none, ids, rows.size());
  std::vector<u32> order;
  // Ids that are close together each get a slot, which takes a fraction of the time and memory of a sort.
  if (!table.is_network() && (high - low) / 4 < rows.size()) {
    order.assign(high - low + 1, none);
    for (u32 row = 0; row < rows.size(); ++row) order[ids[row] - low] = row;
    std::erase(order, none);
    if (order.size() == rows.size()) return order;  // Otherwise a faulty world repeats an id.
  }
  struct Entry {
    Id id;
    u32 row;
  };
  std::vector<Entry> entries(rows.size());
  for (u32 row = 0; row < rows.size(); ++row) entries[row] = {ids[row], row};
  const Id* const ties = rows.column<Id>(table.is_network() ? 1 : 0);
  std::vector<Entry> spare;
  CountingSort().sort(
      entries, spare, high - low, [least = low](const Entry& entry) { return entry.id - least; },
      [=](const Entry& a, const Entry& b) { return a.id != b.id ? a.id < b.id : ties[a.row] < ties[b.row]; });
  order.resize(entries.size());
  std::ranges::transform(entries, order.begin(), &Entry::row);
  return order;
}

}  // namespace

Rows sorted_by_id(const TableInfo& table, const Rows& rows) {
  const std::vector<u32> order = order_by_id(table, rows);
  Rows sorted(rows.layout());
  sorted.reserve(rows.size());
  sorted.append(rows, order);
  return sorted;
}

}  // namespace lockstep::engine
