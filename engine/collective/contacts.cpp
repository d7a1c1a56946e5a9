// Copies edges into a list for each node, on the slice that holds the node, in order of the other end.
#include "engine/collective/views.hpp"

namespace lockstep::engine {
namespace {

/// Edges in order, whose nodes are in one of their first two columns.
struct Ends {
  const Rows* edges;
  u32 side;
};

// An undirected edge has its lower id first, so a node meets its lower contacts as a target, and then the higher.
std::vector<Ends> ends_of(const View& view, const Store& store) {
  std::vector<Ends> all;
  for (const u32 side : {1U, 0U}) {
    if (view.table.is_directed && side != view.info.side) continue;
    for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) all.push_back({&store[chunk].rows, side});
  }
  return all;
}

/// A counting sort, which keeps each list in order. Edges of a node that is not here go to a last, spare list.
void fill_lists(View& view, std::span<const Ends> all) {
  const Numbering& nodes = *view.numbering;
  const auto node_of = [&](const Ends& ends, u32 row) {
    return static_cast<u32>(nodes.find(ends.edges->column<Id>(ends.side)[row]));
  };
  std::vector<u32>& starts = view.list_starts;
  starts.assign(static_cast<std::size_t>(nodes.size()) + 3, 0);
  view.rows.clear();
  std::size_t count = 0;
  for (const Ends& ends : all) {
    for (u32 row = 0; row < ends.edges->size(); ++row) ++starts[node_of(ends, row) + 2];
    count += ends.edges->size();
  }
  view.rows.reserve(count);
  view.rows.extend(count);
  CountingSort::running_sums(starts);
  std::vector<u32> rows, places;
  for (const Ends& ends : all) {
    rows.resize(ends.edges->size());
    places.resize(rows.size());
    std::iota(rows.begin(), rows.end(), 0);
    for (const u32 row : rows) places[row] = starts[node_of(ends, row) + 1]++;
    for (const u32 row : rows) view.rows.column<Id>(1)[places[row]] = ends.edges->column<Id>(1 - ends.side)[row];
    view.scatter(*ends.edges, rows, places, 2);
  }
  starts.end()[-2] = starts.end()[-3];  // A node that is born later has no contacts.
}

}  // namespace

Collective take_contacts(CollectiveContext& context, View& view) {
  const u32 nodes = view.table.ends[view.info.side];
  view.numbering = context.state.stores[nodes].numbering(context.simd());
  std::vector<Ends> all = ends_of(view, context.state.stores[view.info.table]);
  Rows records(view.table.state_layout);
  if (context.slices() > 1) {
    for (const auto& [edges, side] : all) {
      const u32 first = records.size();
      records.append(*edges, 0, edges->size());
      if (side == 1)
        std::swap_ranges(records.ids() + first, records.ids() + records.size(), records.column<Id>(1) + first);
    }
    co_await update_holders(context, nodes);
    co_await deliver(context, records, 0, nodes);
    CellIndex unused;
    RowSorter(context.simd()).sort(view.table, records, view.table.state_layout.carried, unused);
    all.assign(1, Ends{&records, 0});
  }
  fill_lists(view, all);
}

}  // namespace lockstep::engine
