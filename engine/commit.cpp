#include "engine/commit.hpp"

#include "engine/scalar.hpp"

namespace lockstep::engine {
namespace {

void for_each_bit(u32 bits, auto&& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<u32>(std::countr_zero(bits)));
}

/// Runs before the marks change. What an entity lacks is kept as zeros, so that equal worlds have equal bytes.
void apply_optional(const TableInfo& table, const ComponentInfo& component, Rows& rows, Bench& bench) {
  const u32* const marks = rows.column<u32>(table.marks_column());
  const u32* const toggles = rows.column<u32>(table.toggles_column());
  u8* const assigned = rows.column<u8>(component.staged);
  const u32 bit = component.bit;
  const auto changed = bench.finder(bench.simd, rows.size(),
                                    [=](std::size_t row) { return (assigned[row] | (toggles[row] & bit)) != 0; });
  for (u32 field = 0; field < component.count; ++field) {
    visit_width(rows.layout().columns[component.first + field].width, [&]<class T>(T) {
      T* const live = rows.column<T>(component.first + field);
      T* const staged = rows.column<T>(component.staged + 1 + field);
      for (const u32 row : changed) {
        const T value = std::exchange(staged[row], 0);
        live[row] = ((marks[row] ^ toggles[row]) & bit) != 0 ? value : 0;
      }
    });
  }
  for (const u32 row : changed) assigned[row] = 0;
}

void log_changes(const World& world, u32 table, const Rows& rows, std::span<const u32> changed, Journal& journal,
                 u64 step) {
  const TableInfo& info = world.schema.tables[table];
  const u32* const marks = rows.column<u32>(info.marks_column());
  const u32* const toggles = rows.column<u32>(info.toggles_column());
  // One pass for each kind, with no branch on what happened to a row.
  const auto log = [&](u32 kind, auto happened) {
    std::vector<Id>& ids = journal.batch(step, kind).ids;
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
  for_each_bit(seen & ~detail::death_mark, [&](u32 mark) {
    const u32 bit = 1U << mark;
    const auto toggled = [&](u32 row) { return toggles[row] & (bit | detail::death_mark); };
    log(world.event_kinds.left(table, mark),
        [&](u32 row) { return (toggled(row) == bit) & ((marks[row] & bit) != 0); });
    log(world.event_kinds.entered(table, mark),
        [&](u32 row) { return (toggled(row) == bit) & ((marks[row] & bit) == 0); });
  });
  if ((seen & detail::death_mark) != 0)
    log(world.event_kinds.died(table), [&](u32 row) { return toggles[row] >= detail::death_mark; });
}

}  // namespace

void log_births(const World& world, u32 table, const Rows& born, Journal& journal, u64 step) {
  const TableInfo& info = world.schema.tables[table];
  std::vector<Id>& ids = journal.batch(step, world.event_kinds.born(table)).ids;
  ids.insert(ids.end(), born.ids(), born.ids() + born.size());
  for (u32 row = 0; !info.marks.empty() && row < born.size(); ++row) {
    for_each_bit(born.column<u32>(info.marks_column())[row], [&](u32 mark) {
      journal.batch(step, world.event_kinds.entered(table, mark)).ids.push_back(born.ids()[row]);
    });
  }
}

std::span<const u32> apply_marks(const World& world, u32 table, Rows& rows, Bench& bench, Journal* journal, u64 step) {
  const TableInfo& info = world.schema.tables[table];
  for (const ComponentInfo& component : info.components) {
    if (component.bit != 0) apply_optional(info, component, rows, bench);
  }
  u32* const marks = rows.column<u32>(info.marks_column());
  u32* const toggles = rows.column<u32>(info.toggles_column());
  const auto changed = bench.finder(bench.simd, rows.size(), [=](std::size_t row) { return toggles[row] != 0; });
  if (journal != nullptr) log_changes(world, table, rows, changed, *journal, step);
  bench.rows.resize(changed.size());
  std::size_t dying = 0;
  for (const u32 row : changed) {
    const u32 toggled = std::exchange(toggles[row], 0);
    if (!info.marks.empty()) marks[row] ^= toggled & ~detail::death_mark;
    bench.rows[dying] = row;
    dying += toggled >> 31;
  }
  return std::span(bench.rows).first(dying);
}

void commit_marks(World& world, u32 table, u32 index, u64 step, Desk& desk) {
  Chunk& chunk = world.stores[table][index];
  const auto dying =
      apply_marks(world, table, chunk.rows, desk.bench, world.options.logging ? &desk.journal : nullptr, step);
  const TableInfo& info = world.schema.tables[table];
  const bool has_optionals = std::ranges::any_of(info.components, &ComponentInfo::bit);
  if (!desk.bench.rows.empty() || has_optionals) chunk.forget_queries();
  if (dying.empty()) return;
  const u32 columns = info.state_layout.carried;  // The rest are all zeros now.
  if (chunk.keeps_order) return chunk.rows.remove_ordered(dying, columns, desk.bench.simd);
  chunk.rows.remove_unordered(dying, columns);
  // A table in space is sorted again anyway, since it has to be indexed.
  info.in_space() ? chunk.settled = false : chunk.is_shuffled = true;
}

void number_births(World& world, const Program& program, u32 commit) {
  for (const u32 index : program.commits[commit]) {
    Nursery& nursery = world.nurseries[index];
    if (world.schema.tables[nursery.table].is_network()) continue;
    if (world.schema.sites[program.nurseries[index].site].table == none) {
      nursery.before = 0;
      nursery.total = nursery.size();
    }
    Id id = world.next_id + nursery.before;
    for (Nursery::Litter& litter : nursery.litters) litter.first_id = std::exchange(id, id + litter.born.size());
    world.next_id += nursery.total;
    if (world.next_id > id_limit) throw std::runtime_error("the world has used up its 2^63 ids");
  }
}

void place_births(World& world, const Program& program, u32 index, u32 number, u64 step, Desk& desk) {
  const u32 table = world.nurseries[index].table;
  Nursery::Litter& litter = world.nurseries[index].litters[number];
  if (litter.born.size() == 0) return;
  Store& store = world.stores[table];
  if (!store.table().is_network())
    std::iota(litter.born.ids(), litter.born.ids() + litter.born.size(), litter.first_id);
  // Every slice has all the births of a system with no table, and keeps its own.
  const bool everywhere = world.schema.sites[program.nurseries[index].site].table == none;
  store.dispatch(litter.born, nullptr, litter.staging, everywhere ? Store::Strays::drop : Store::Strays::keep,
                 desk.bench);
  if (world.options.logging && !store.table().is_network())
    log_births(world, table, litter.staging, desk.journal, step);
  litter.born.clear();
}

}  // namespace lockstep::engine
