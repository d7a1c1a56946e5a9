#include "engine/collective/views.hpp"

namespace lockstep::engine {
namespace {

void copy_chunks(CollectiveContext& context, View& view) {
  Store& store = context.state.stores[view.info.table];
  view.reset(store.numbering(context.simd()));
  view.size = store.row_count();
  const auto copy = [&](u32 chunk, u32 /*thread*/) { view.copy(store[chunk].rows, view.numbering->starts()[chunk]); };
  context.threads.executor.for_each(store.chunk_count(), copy);
}

Collective take_rows(CollectiveContext& context, View& view) {
  copy_chunks(context, view);
  if (context.slices() == 1) co_return;
  context.bundle = {};
  context.bundle.sums.push_back(view.size);
  co_await AtBarrier();
  view.size = BundleReader(context.bundle).sum();
  co_await update_holders(context, view.info.table);
}

Collective take_lookup(CollectiveContext& context, View& view) {
  const Store& store = context.state.stores[view.info.table];
  Rows all(view.table.state_layout);
  for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) all.append(store[chunk].rows, 0, store[chunk].rows.size());
  co_await send_to_all(context, all);
  const std::span<const u64> keys(all.ids(), all.size());
  view.reset(std::make_shared<Numbering>(std::span(&keys, 1), context.simd()));
  view.copy(all, 0);
  view.size = all.size();
  view.sorted_keys.assign(keys.begin(), keys.end());
  std::ranges::sort(view.sorted_keys);
}

}  // namespace

Collective take_view(CollectiveContext& context, CollectiveOp op) {
  View& view = context.state.views[op.subject];
  if (view.info.kind == ViewInfo::Kind::members) return take_members(context, view, op.step);
  if (view.info.kind == ViewInfo::Kind::contacts) return take_contacts(context, view);
  return view.table.kind == TableKind::lookup ? take_lookup(context, view) : take_rows(context, view);
}

}  // namespace lockstep::engine
