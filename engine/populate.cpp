#include "engine/populate.hpp"

#include "engine/commit.hpp"
#include "engine/names.hpp"
#include "engine/new_rows.hpp"

namespace lockstep::engine {
namespace {

class Populator {
 public:
  Populator(World& world, Crew& crew, u32 table, Id first_id)
      : world_(world),
        crew_(crew),
        index_(table),
        table_(world.schema.tables[table]),
        store_(world.stores[table]),
        first_id_(first_id) {}

  /// Ids say where a row lives, so each slice makes only its own.
  void fill_by_id() {
    const auto own = [&](u64 key) { return std::clamp(key, first_id_, first_id_ + table_.count); };
    std::vector<u64> cuts;
    const u32 step = usual_chunk_rows(world_, index_);
    for (u64 cut = own(store_.bounds().front()) + step; cut < own(store_.bounds().back()); cut += step)
      cuts.push_back(cut);
    store_.divide(cuts);
    crew_.executor.for_each(store_.size(), [&](u32 chunk, u32 thread) {
      const Id first = own(store_.bounds()[chunk]);
      generate(store_[chunk].rows, first, static_cast<u32>(own(store_.bounds()[chunk + 1]) - first), thread);
    });
  }

  /// A row may land anywhere, so each slice makes all of them, a batch at a time, and keeps its own.
  void fill_space() {
    divide_space();
    const u32 threads = crew_.executor.threads();
    const u64 batch = std::clamp<u64>(u64{store_.size()} * 128, 1U << 14, 1U << 20);
    std::vector<std::pair<Rows, Rows>> blocks;
    for (u32 thread = 0; thread < threads; ++thread) blocks.emplace_back(Rows(table_.layout), Rows(table_.layout));
    for (u64 wave = 0; wave < table_.count; wave += batch * threads) {
      const auto jobs = static_cast<u32>(std::min<u64>(threads, (table_.count - wave + batch - 1) / batch));
      crew_.executor.for_each(jobs, [&](u32 job, u32 thread) {
        auto& [made, staging] = blocks[job];
        const u64 first = wave + job * batch;
        generate(made, first_id_ + first, static_cast<u32>(std::min(batch, table_.count - first)), thread);
        store_.dispatch(made, nullptr, staging, Store::Strays::drop, crew_.desks[thread].bench);
      });
      crew_.executor.for_each(store_.size(), [&](u32 chunk, u32) { store_[chunk].admit(); });
    }
  }

 private:
  /// Guesses that rows spread evenly. Chunks split and merge later if they do not.
  void divide_space() {
    const Geometry& geometry = *world_.schema.geometry;
    const double rows_per_strip = static_cast<double>(table_.count) / geometry.major().cells;
    const auto step =
        static_cast<i32>(std::clamp(std::round(usual_chunk_rows(world_, index_) / rows_per_strip), 1.0, 0x1p24));
    std::vector<u64> cuts;
    const i32 end = geometry.strip_from(store_.bounds().back());
    for (i32 strip = geometry.strip_from(store_.bounds().front()) + step; strip < end; strip += step) {
      cuts.push_back(geometry.strip_key(strip));
    }
    store_.divide(cuts);
    if (cuts.empty()) return;
    for (u32 chunk = 0; chunk < store_.size(); ++chunk)
      store_[chunk].rows.reserve(static_cast<std::size_t>(rows_per_strip * step));
  }

  void generate(Rows& rows, Id first, u32 count, u32 thread) {
    rows.clear();
    if (count == 0) return;
    rows.reserve(count);
    rows.extend(count);
    std::iota(rows.ids(), rows.ids() + count, first);
    fill_defaults(table_, rows, 0);
    if (table_.lattice) place_on_lattice(*world_.schema.geometry, table_, rows, first - first_id_);
    if (table_.generator != none) {
      crew_.runners[thread].generate(world_.schema.functions[table_.generator].sites.front(), rows);
      if (table_.changes_marks)
        rows.remove_ordered(apply_marks(world_, index_, rows, crew_.desks[thread].bench, nullptr, 0),
                            table_.state_layout.carried, world_.options.simd);
    }
    clear_absent(table_, rows);
    if (table_.in_space() && world_.schema.geometry->confine(world_.options.simd, rows, table_.x_column(), nullptr))
      refuse("the default position of {} is not a finite number", table_.name);
  }

  World& world_;
  Crew& crew_;
  u32 index_;
  const TableInfo& table_;
  Store& store_;
  Id first_id_;
};

}  // namespace

Crew::Crew(World& world) : executor(world.options.threads, world.options.chunk_rows != 0) {
  for (u32 thread = 0; thread < world.options.threads; ++thread) {
    runners.emplace_back(world, desks.emplace_back(world.schema, world.options.simd, thread));
  }
}

u32 usual_chunk_rows(const World& world, u32 table) {
  constexpr u32 chunk_bytes = 512 << 10;
  if (world.options.chunk_rows != 0) return world.options.chunk_rows;
  const TableInfo& info = world.schema.tables[table];
  const u64 fitting = std::clamp(chunk_bytes / info.layout.row_bytes, 512U, 16384U);
  // Where strips are long, a chunk takes several all the same, or every step across one would leave it.
  constexpr u64 least_strips = 4;
  const u64 strip = info.in_space() ? info.count / static_cast<u64>(world.schema.geometry->major().cells) : 0;
  return static_cast<u32>(std::clamp(least_strips * strip, fitting, least_strips * fitting));
}

void populate(World& world, Crew& crew, const Origin& origin) {
  world.next_id = origin.next_id;
  for (u32 table = 0; table < world.stores.size(); ++table) {
    const TableInfo& info = world.schema.tables[table];
    if (info.loaded || info.count == 0) continue;
    Populator populator(world, crew, table, origin.first_ids[table]);
    if (info.in_space()) {
      populator.fill_space();
    } else {
      populator.fill_by_id();
    }
  }
  // A setup system's links would otherwise all come to one chunk, and take several times their size to sort.
  for (Store& store : world.stores) {
    if (store.table().is_network() && !store.table().loaded) store.divide(world.stores[store.table().nodes].bounds());
  }
  for (u32 table = 0; world.options.logging && table < world.stores.size(); ++table) {
    const Store& store = world.stores[table];
    for (u32 chunk = 0; !store.table().is_network() && chunk < store.size(); ++chunk) {
      log_births(world, table, store[chunk].rows, crew.desks[0].journal, genesis);
    }
  }
}

}  // namespace lockstep::engine
