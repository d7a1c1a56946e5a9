#include "engine/tick/populate.hpp"

#include "engine/base/errors.hpp"
#include "engine/call/run_function.hpp"
#include "engine/storage/new_rows.hpp"
#include "engine/tick/chunk_sizes.hpp"
#include "engine/tick/commit.hpp"

namespace lockstep::engine {
namespace {

class Populator {
 public:
  Populator(SliceState& state, Threads& threads, u32 table, Id first_id)
      : state_(state),
        threads_(threads),
        index_(table),
        table_(state.schema.tables[table]),
        store_(state.stores[table]),
        first_id_(first_id) {}

  /// Ids say where a row lives, so each slice makes only its own.
  void fill_by_id() {
    const auto own = [&](u64 key) { return std::clamp(key, first_id_, first_id_ + table_.count); };
    std::vector<u64> cuts;
    const u32 step = usual_chunk_rows(state_, index_);
    for (u64 cut = own(store_.bounds().front()) + step; cut < own(store_.bounds().back()); cut += step)
      cuts.push_back(cut);
    store_.divide(cuts);
    threads_.executor.for_each(store_.chunk_count(), [&](u32 chunk, u32 thread) {
      const Id first = own(store_.bounds()[chunk]);
      generate(store_[chunk].rows, first, static_cast<u32>(own(store_.bounds()[chunk + 1]) - first), thread);
    });
  }

  /// A row may land anywhere, so each slice makes all of them, a batch at a time, and keeps its own.
  void fill_space() {
    divide_space();
    const u32 threads = threads_.executor.threads();
    const u64 batch = std::clamp<u64>(u64{store_.chunk_count()} * 128, 1U << 14, 1U << 20);
    std::vector<std::pair<Rows, Rows>> blocks;
    for (u32 thread = 0; thread < threads; ++thread) blocks.emplace_back(Rows(table_.layout), Rows(table_.layout));
    for (u64 wave = 0; wave < table_.count; wave += batch * threads) {
      const auto jobs = static_cast<u32>(std::min<u64>(threads, (table_.count - wave + batch - 1) / batch));
      threads_.executor.for_each(jobs, [&](u32 job, u32 thread) {
        auto& [made, staging] = blocks[job];
        const u64 first = wave + job * batch;
        generate(made, first_id_ + first, static_cast<u32>(std::min(batch, table_.count - first)), thread);
        store_.dispatch(made, nullptr, staging, Store::Strays::drop, threads_.states[thread].scratch);
      });
      threads_.executor.for_each(store_.chunk_count(), [&](u32 chunk, u32) { store_[chunk].admit(); });
    }
  }

 private:
  /// Guesses that rows spread evenly. Chunks split and merge later if they do not.
  void divide_space() {
    const Geometry& geometry = *table_.geometry;
    const double rows_per_strip = static_cast<double>(table_.count) / geometry.major().cells;
    const auto step =
        static_cast<i32>(std::clamp(std::round(usual_chunk_rows(state_, index_) / rows_per_strip), 1.0, 0x1p24));
    std::vector<u64> cuts;
    const i32 end = geometry.strip_from(store_.bounds().back());
    for (i32 strip = geometry.strip_from(store_.bounds().front()) + step; strip < end; strip += step) {
      cuts.push_back(geometry.strip_key(strip));
    }
    store_.divide(cuts);
    if (cuts.empty()) return;
    for (u32 chunk = 0; chunk < store_.chunk_count(); ++chunk)
      store_[chunk].rows.reserve(static_cast<std::size_t>(rows_per_strip * step));
  }

  void generate(Rows& rows, Id first, u32 count, u32 thread) {
    rows.clear();
    if (count == 0) return;
    rows.reserve(count);
    rows.extend(count);
    std::iota(rows.ids(), rows.ids() + count, first);
    fill_defaults(table_, rows, 0);
    if (table_.is_lattice()) place_on_lattice(table_, rows, first - first_id_);
    if (table_.generator != none) {
      run_generator(state_, threads_.states[thread], index_, rows);
      if (table_.changes_presences)
        rows.remove_ordered(apply_changes(state_, index_, rows, {}, threads_.states[thread].scratch, nullptr, 0).dying,
                            table_.state_layout.carried);
    }
    clear_absent(table_, rows);
    if (table_.in_space() && table_.geometry->confine(state_.options.simd, rows, table_.x_column(), nullptr))
      refuse("the default position of {} is not a finite number", table_.name);
  }

  SliceState& state_;
  Threads& threads_;
  u32 index_;
  const TableInfo& table_;
  Store& store_;
  Id first_id_;
};

void fill_lookup(SliceState& state, Threads& threads, u32 table) {
  Store& store = state.stores[table];
  const Rows rows = lookup_rows(store.table(), state.schema.spec.tables[table].rows);
  Rows staging(store.table().state_layout);
  store.dispatch(rows, nullptr, staging, Store::Strays::drop, threads.scratch());
  for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) store[chunk].admit();
}

}  // namespace

void populate(SliceState& state, Threads& threads, const Origin& origin) {
  state.next_id = origin.next_id;
  for (u32 table = 0; table < state.stores.size(); ++table) {
    const TableInfo& info = state.schema.tables[table];
    if (info.kind == TableKind::lookup && !info.loaded) fill_lookup(state, threads, table);
    if (info.loaded || info.count == 0) continue;
    Populator populator(state, threads, table, origin.first_ids[table]);
    if (info.in_space()) {
      populator.fill_space();
    } else {
      populator.fill_by_id();
    }
  }
  // A setup system's links would otherwise all come to one chunk, and take several times their size to sort.
  for (Store& store : state.stores) {
    if (!store.table().is_network() || store.table().loaded) continue;
    const Store& sources = state.stores[store.table().ends[0]];
    if (sources.table().domain == store.table().domain) store.divide(sources.bounds());
  }
  for (u32 table = 0; state.options.logging && table < state.stores.size(); ++table) {
    const Store& store = state.stores[table];
    for (u32 chunk = 0; store.table().has_entities() && chunk < store.chunk_count(); ++chunk) {
      log_births(state, table, store[chunk].rows, threads.states[0].event_log, genesis);
    }
  }
}

}  // namespace lockstep::engine
