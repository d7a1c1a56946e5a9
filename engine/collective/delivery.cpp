#include "engine/collective/delivery.hpp"

namespace lockstep::engine {
namespace {

/// Neighbouring ids share a home, so that a slice talks to few.
u32 home_of(Id id, u32 slices) { return static_cast<u32>(detail::mix(id >> 6) % slices); }

void receive(const Bundle& release, Rows& records) {
  for (const Parcel& parcel : release.parcels) records.append_packed(parcel.bytes);
}

void sort_out(CollectiveContext& context, Rows& records, u32 address_column, const Router& router) {
  Routes& routes = context.threads.scratch().routes;
  routes.clear();
  for (u32 row = 0; row < records.size(); ++row) {
    if (const u32 slice = router(records.column<u64>(address_column)[row]); slice != none) routes.add(slice, row);
  }
  const std::span<const u32> sorted = routes.sort(context.simd());
  context.bundle = {};
  Rows kept(records.layout()), part(records.layout());
  routes.for_each_run([&](u32 slice, u32 first, u32 count) {
    if (slice == context.state.slice) return kept.append(records, sorted.subspan(first, count));
    part.clear();
    part.append(records, sorted.subspan(first, count));
    add_parcels(part, Parcel::Kind::keyed, slice, 0, context.bundle.parcels);
  });
  records = std::move(kept);
}

/// Adds an id and its holder for each row that has come, and the same with all bits flipped for each that has gone.
void list_changes(const SliceState& state, Store& store, Holders& holders, Rows& changes) {
  const std::shared_ptr<const Numbering> now = store.numbering(state.options.simd);
  if (now == holders.told) return;
  const auto add = [&](Id id, u64 holder) { detail::store_row(std::array{id, holder}, changes, changes.extend(1)); };
  for (const Id id : holders.told_ids) {
    if (now->find(id) == now->size()) add(id, ~u64{state.slice});
  }
  holders.told_ids.clear();
  for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) {
    for (const Id id : std::span(store[chunk].rows.ids(), store[chunk].rows.size())) {
      holders.told_ids.push_back(id);
      if (!holders.told || holders.told->find(id) == holders.told->size()) add(id, state.slice);
    }
  }
  holders.told = now;
}

}  // namespace

RowLayout words_layout(std::size_t count) {
  RowLayout layout;
  for (; layout.carried < count; ++layout.carried) layout.add(sizeof(u64));
  return layout;
}

Collective send(CollectiveContext& context, Rows& records, u32 address_column, const Router& router) {
  sort_out(context, records, address_column, router);
  co_await AtBarrier();
  receive(context.bundle, records);
}

Collective send_to_all(CollectiveContext& context, Rows& records) {
  if (context.slices() == 1) co_return;
  context.bundle = {};
  add_parcels(records, Parcel::Kind::keyed, Parcel::everyone, 0, context.bundle.parcels);
  co_await AtBarrier();
  receive(context.bundle, records);
}

Collective update_holders(CollectiveContext& context, u32 table) {
  SliceState& state = context.state;
  if (context.slices() == 1 || state.schema.tables[table].is_owned_by_key()) co_return;
  Holders& holders = state.holders[table];
  const RowLayout layout = words_layout(2);
  Rows changes(layout);
  list_changes(state, state.stores[table], holders, changes);
  const Router home = [slices = context.slices()](Id id) { return home_of(id, slices); };
  co_await send(context, changes, 0, home);
  for (u32 row = 0; row < changes.size(); ++row) {
    const Id id = changes.ids()[row];
    const u64 holder = changes.column<u64>(1)[row];
    if (holder < context.slices()) {
      holders.slices[id] = static_cast<u32>(holder);
    } else if (const auto entry = holders.slices.find(id); entry != holders.slices.end() && entry->second == ~holder) {
      holders.slices.erase(entry);  // Unless its new holder has been heard from first.
    }
  }
}

Collective deliver(CollectiveContext& context, Rows& records, u32 key_column, u32 table) {
  const SliceState& state = context.state;
  const TableInfo& info = state.schema.tables[table];
  const Router first = [&](u64 key) {
    return info.is_owned_by_key() ? state.partition.owner(info.domain, key) : home_of(key, context.slices());
  };
  co_await send(context, records, key_column, first);
  if (info.is_owned_by_key()) co_return;
  const Router holder = [&slices = state.holders[table].slices](Id id) {
    const auto entry = slices.find(id);
    return entry == slices.end() ? none : entry->second;
  };
  co_await send(context, records, key_column, holder);
}

}  // namespace lockstep::engine
