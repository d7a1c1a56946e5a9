#include "engine/tick/commit.hpp"

#include "engine/base/scalar.hpp"

namespace lockstep::engine {
namespace {

void for_each_bit(u32 bits, auto&& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<u32>(std::countr_zero(bits)));
}

using Listed = std::optional<std::span<const u32>>;

std::span<const u32> find_rows(const Rows& rows, const Listed& listed, ThreadScratch& scratch, auto test) {
  if (!listed) return scratch.finder(scratch.simd, rows.size(), test);
  scratch.found.assign(listed->begin(), listed->end());
  keep_if(scratch.found, test);
  return scratch.found;
}

/// Runs before the presences change. What an entity lacks is kept as zeros, so that equal worlds have equal bytes.
void apply_optional(const TableInfo& table, const ComponentInfo& component, Rows& rows, const Listed& listed,
                    ThreadScratch& scratch) {
  const u32* const presences = rows.column<u32>(table.presences_column());
  const u32* const toggles = rows.column<u32>(table.toggles_column());
  u8* const assigned = rows.column<u8>(component.staged);
  const u32 bit = component.bit;
  const auto changed =
      find_rows(rows, listed, scratch, [=](std::size_t row) { return (assigned[row] | (toggles[row] & bit)) != 0; });
  for (u32 field = 0; field < component.count; ++field) {
    visit_width(rows.layout().columns[component.first + field].width, [&]<class T>(T) {
      T* const live = rows.column<T>(component.first + field);
      T* const staged = rows.column<T>(component.staged + 1 + field);
      for (const u32 row : changed) {
        const T value = std::exchange(staged[row], 0);
        live[row] = ((presences[row] ^ toggles[row]) & bit) != 0 ? value : 0;
      }
    });
  }
  for (const u32 row : changed) assigned[row] = 0;
}

void log_changes(const SliceState& state, u32 table, const Rows& rows, std::span<const u32> changed,
                 EventLog& event_log, u64 step) {
  const TableInfo& info = state.schema.tables[table];
  const u32* const presences = rows.column<u32>(info.presences_column());
  const u32* const toggles = rows.column<u32>(info.toggles_column());
  // One pass for each kind, with no branch on what happened to a row.
  const auto log = [&](u32 kind, auto happened) {
    if (!state.logs(kind)) return;
    std::vector<Id>& ids = event_log.batch(step, kind).ids;
    std::size_t size = ids.size();
    ids.resize(size + changed.size());
    for (const u32 row : changed) {
      ids[size] = rows.ids()[row];
      size += happened(row) ? 1 : 0;
    }
    ids.resize(size);
  };
  u32 seen = 0;
  for (const u32 row : changed) seen |= toggles[row];
  for_each_bit(seen & ~detail::death_bit, [&](u32 presence) {
    const u32 bit = 1U << presence;
    const auto toggled = [&](u32 row) { return toggles[row] & (bit | detail::death_bit); };
    log(state.event_kinds.left(table, presence),
        [&](u32 row) { return (toggled(row) == bit) & ((presences[row] & bit) != 0); });
    log(state.event_kinds.entered(table, presence),
        [&](u32 row) { return (toggled(row) == bit) & ((presences[row] & bit) == 0); });
  });
  if ((seen & detail::death_bit) != 0)
    log(state.event_kinds.died(table), [&](u32 row) { return toggles[row] >= detail::death_bit; });
}

}  // namespace

void log_births(const SliceState& state, u32 table, const Rows& born, EventLog& event_log, u64 step) {
  const TableInfo& info = state.schema.tables[table];
  if (state.logs(state.event_kinds.born(table))) {
    std::vector<Id>& ids = event_log.batch(step, state.event_kinds.born(table)).ids;
    ids.insert(ids.end(), born.ids(), born.ids() + born.size());
  }
  if (info.presences.empty() || !state.logs(state.event_kinds.entered(table, 0))) return;
  for (u32 row = 0; row < born.size(); ++row) {
    for_each_bit(born.column<u32>(info.presences_column())[row], [&](u32 presence) {
      event_log.batch(step, state.event_kinds.entered(table, presence)).ids.push_back(born.ids()[row]);
    });
  }
}

Changes apply_changes(const SliceState& state, u32 table, Rows& rows, Listed listed, ThreadScratch& scratch,
                      EventLog* event_log, u64 step) {
  const TableInfo& info = state.schema.tables[table];
  for (const ComponentInfo& component : info.components) {
    if (component.bit != 0) apply_optional(info, component, rows, listed, scratch);
  }
  u32* const presences = rows.column<u32>(info.presences_column());
  u32* const toggles = rows.column<u32>(info.toggles_column());
  const auto changed = find_rows(rows, listed, scratch, [=](std::size_t row) { return toggles[row] != 0; });
  if (event_log != nullptr) log_changes(state, table, rows, changed, *event_log, step);
  scratch.rows.resize(changed.size());
  scratch.toggles.resize(changed.size());
  std::size_t dying = 0;
  for (u32* taken = scratch.toggles.data(); const u32 row : changed) {
    const u32 toggled = std::exchange(toggles[row], 0);
    *taken++ = toggled;
    if (!info.presences.empty()) presences[row] ^= toggled & ~detail::death_bit;
    scratch.rows[dying] = row;
    dying += toggled >> 31;
  }
  return {changed, scratch.toggles, std::span(scratch.rows).first(dying)};
}

void commit_changes(SliceState& state, u32 table, u32 index, u64 step, ThreadState& thread) {
  Chunk& chunk = state.stores[table][index];
  const TableInfo& info = state.schema.tables[table];
  const Listed listed = chunk.take_toggled();
  if (listed && listed->empty()) return;
  const auto [changed, toggles, dying] =
      apply_changes(state, table, chunk.rows, listed, thread.scratch,
                    state.options.logging && info.has_entities() ? &thread.event_log : nullptr, step);
  if (std::ranges::any_of(info.components, &ComponentInfo::bit)) chunk.hash.reset();
  if (changed.empty()) return;
  if (dying.empty()) return chunk.update_queries(changed, toggles);
  chunk.forget_queries();
  const u32 columns = info.state_layout.carried;  // The rest are all zeros now.
  if (info.is_network()) {
    chunk.rows.remove_ordered(dying, columns);
    return state.stores[table].keep_in_order(index, thread.scratch);  // For its index.
  }
  if (chunk.keeps_order || (!info.in_space() && !may_take(Shortcut::unordered_gaps)))
    return chunk.rows.remove_ordered(dying, columns);
  chunk.rows.remove_unordered(dying, columns);
  // A table in space is sorted again anyway, since it has to be indexed.
  if (info.in_space()) {
    chunk.settled = false;
  } else {
    chunk.is_unordered = true;
  }
}

void number_births(SliceState& state, std::span<const u32> buffers) {
  for (const u32 index : buffers) {
    BirthBuffer& buffer = state.birth_buffers[index];
    if (state.schema.tables[buffer.table].is_network()) continue;
    if (state.birth_buffers[index].parents == none) {
      buffer.before = 0;
      buffer.total = buffer.size();
    }
    Id id = state.next_id + buffer.before;
    for (BirthBuffer::ChunkBirths& births : buffer.by_chunk)
      births.first_id = std::exchange(id, id + births.born.size());
    state.next_id += buffer.total;
    if (state.next_id > id_limit) throw std::runtime_error("the world has used up its 2^63 ids");
  }
}

void place_births(SliceState& state, u32 index, u32 number, u64 step, ThreadState& thread) {
  const u32 table = state.birth_buffers[index].table;
  BirthBuffer::ChunkBirths& births = state.birth_buffers[index].by_chunk[number];
  if (births.born.size() == 0) return;
  Store& store = state.stores[table];
  if (!store.table().is_network())
    std::iota(births.born.ids(), births.born.ids() + births.born.size(), births.first_id);
  // Every slice has all the births of a system with no table, and keeps its own.
  const bool everywhere = state.birth_buffers[index].parents == none;
  store.dispatch(births.born, nullptr, births.staging, everywhere ? Store::Strays::drop : Store::Strays::keep,
                 thread.scratch);
  if (state.options.logging && !store.table().is_network())
    log_births(state, table, births.staging, thread.event_log, step);
  births.born.clear();
}

}  // namespace lockstep::engine
