// A member's rank counts through the groups in turn, and within each through the slices, which own runs of canonical
// order. So from every slice's count of each group, any slice can tell who holds a rank.
#include "engine/base/scalar.hpp"
#include "engine/collective/views.hpp"

namespace lockstep::engine {
namespace {

/// The members of one chunk, and the group of each.
struct ChunkMembers {
  std::vector<u32> rows, groups;
};

void find_groups(const CollectiveContext& context, const View& view, u32 step, const Rows& rows,
                 ChunkMembers& members) {
  members.groups.assign(members.rows.size(), 0);
  const GroupInfo* const key = view.info.key;
  for (std::size_t field = 0; key != nullptr && field < key->fields.size(); ++field) {
    const u64 count = key->shape.counts[field];
    visit_scalar(key->fields[field].scalar, [&]<class T>(T) {
      const T* const values = rows.column<T>(view.info.key_column + field);
      bool has_failed = false;
      for (std::size_t member = 0; member < members.rows.size(); ++member) {
        const auto value = static_cast<i64>(+values[members.rows[member]]);
        const bool is_inside = static_cast<u64>(value) < count;
        members.groups[member] = static_cast<u32>(members.groups[member] * count + (is_inside ? value : 0));
        if (is_inside || has_failed) continue;
        has_failed = true;
        context.fail(step, Failure::Part::view, view.info.table, rows, members.rows[member],
                     key->complaint(field, value));
      }
    });
  }
}

std::vector<ChunkMembers> find_members(CollectiveContext& context, const View& view, u32 step) {
  Store& store = context.state.stores[view.info.table];
  std::vector<ChunkMembers> found(store.chunk_count());
  context.threads.executor.for_each(store.chunk_count(), [&](u32 chunk, u32 thread) {
    ThreadScratch& scratch = context.threads.states[thread].scratch;
    if (store[chunk].is_unordered) store.keep_in_order(chunk, scratch);
    const Rows& rows = store[chunk].rows;
    const auto is_member = [wanted = view.info.presences, presences = rows.column<u32>(view.table.presences_column())](
                               std::size_t row) { return wanted == 0 || (presences[row] & wanted) == wanted; };
    const std::span<const u32> members = scratch.finder(scratch.simd, rows.size(), is_member);
    found[chunk].rows.assign(members.begin(), members.end());
    find_groups(context, view, step, rows, found[chunk]);
  });
  return found;
}

/// `counts` has a run, which is a group and a slice, and its size, for each that is not empty.
void rank_runs(View& view, const Rows& counts, u32 groups, u32 slices) {
  std::vector<std::pair<u64, u64>> runs;
  for (u32 row = 0; row < counts.size(); ++row) runs.emplace_back(counts.ids()[row], counts.column<u64>(1)[row]);
  std::ranges::sort(runs);
  view.group_starts.assign(groups + 1, 0);
  view.runs.clear();
  view.size = 0;
  for (const auto& [run, size] : runs) {
    view.runs.push_back({view.size, static_cast<u32>(run % slices)});
    view.group_starts.at(run / slices + 1) += size;
    view.size += size;
  }
  std::partial_sum(view.group_starts.begin(), view.group_starts.end(), view.group_starts.begin());
}

std::shared_ptr<const Numbering> number_own(const CollectiveContext& context, const View& view, u32 count) {
  if (context.slices() == 1) return std::make_shared<Numbering>(0, std::span(&count, 1));
  std::vector<u64> ranks;
  for (std::size_t run = 0; run < view.runs.size(); ++run) {
    const u64 end = run + 1 < view.runs.size() ? view.runs[run + 1].first : view.size;
    for (u64 rank = view.runs[run].first; view.runs[run].slice == context.state.slice && rank < end; ++rank)
      ranks.push_back(rank);
  }
  const std::span<const u64> keys(ranks);
  return std::make_shared<Numbering>(std::span(&keys, 1), context.simd());
}

}  // namespace

Collective take_members(CollectiveContext& context, View& view, u32 step) {
  std::vector<ChunkMembers> found = find_members(context, view, step);
  const u32 groups = view.info.key == nullptr ? 1 : view.info.key->count;
  std::vector<u32> next(groups + 1);
  for (const ChunkMembers& members : found) {
    for (const u32 group : members.groups) ++next[group + 1];
  }
  const RowLayout layout = words_layout(2);
  Rows counts(layout);
  for (u64 group = 0; group < groups; ++group) {
    if (next[group + 1] == 0) continue;
    detail::store_row(std::array<u64, 2>{group * context.slices() + context.state.slice, next[group + 1]}, counts,
                      counts.extend(1));
  }
  co_await send_to_all(context, counts);
  rank_runs(view, counts, groups, context.slices());
  CountingSort::running_sums(next);
  view.reset(number_own(context, view, next.back()));
  const Store& store = context.state.stores[view.info.table];
  for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) {
    std::vector<u32>& places = found[chunk].groups;
    for (u32& place : places) place = next[place]++;
    view.scatter(store[chunk].rows, found[chunk].rows, places, 1);
  }
}

}  // namespace lockstep::engine
