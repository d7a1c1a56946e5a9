#include "engine/storage/chunk.hpp"

#include <utility>

#include "engine/storage/partition.hpp"

namespace lockstep::engine {

namespace {

u32 count_with(const TableInfo& table, const Rows& rows, u32 bit, Simd simd) {
  return vectorised(simd, [bit, presences = rows.column<u32>(table.presences_column()), size = rows.size()] {
    u32 total = 0;
    for (std::size_t row = 0; row < size; ++row) total += (presences[row] & bit) != 0 ? 1 : 0;
    return total;
  });
}

}  // namespace

const Chunk::Selected& Chunk::select(u32 which, Simd simd) {
  Query& query = queries_[which];
  if (query.is_current) return query;
  query.is_current = true;
  query.flags.resize(rows.size() + slack);
  query.rows.reset();
  const auto flag = [selection = table_->selections[which], presences = rows.column<u32>(table_->presences_column()),
                     size = rows.size()](u8* flags) {
    u32 total = 0;
    for (std::size_t row = 0; row < size; ++row) {
      const bool is_selected = (presences[row] & selection.tested) == selection.wanted;
      flags[row] = is_selected ? 1 : 0;
      total += is_selected ? 1 : 0;
    }
    return total;
  };
  query.count = vectorised(simd, flag, query.flags.data());
  return query;
}

std::span<const u32> Chunk::list(u32 which, Simd simd, RowFinder& finder) {
  Query& query = queries_[which];
  if (!select(which, simd).rows) {
    const auto found = finder.collect(simd, query.flags.data(), rows.size());
    query.rows.emplace(found.begin(), found.end());
  }
  return *query.rows;
}

const std::vector<u32>& Chunk::presence_counts(Simd simd) {
  if (presence_counts_.empty()) {
    for (const PresenceInfo& presence : table_->presences)
      presence_counts_.push_back(count_with(*table_, rows, presence.bit, simd));
  }
  return presence_counts_;
}

void Chunk::measure(Simd simd, bool hashing) {
  presence_counts(simd);
  if (hashing && !hash) hash = hash_rows(simd, *table_, rows);
}

void Chunk::snapshot(u32 index_of_component) {
  const ComponentInfo& component = table_->components[index_of_component];
  for (u32 field = 0; field < component.count; ++field) {
    const std::size_t width = rows.layout().columns[component.first + field].width;
    std::copy_n(rows[component.first + field], width * rows.size(), rows[component.snapshot + field]);
  }
}

void Chunk::forget_queries() {
  hash.reset();
  for (Query& query : queries_) query.is_current = false;
  presence_counts_.clear();
}

std::pair<u32, u32> Chunk::rows_with_id(Id id) const {
  if (index.high != 0) return {index.rank(id), index.rank(id + 1)};
  const auto [first, end] = std::equal_range(rows.ids(), rows.ids() + rows.size(), id);
  return {first - rows.ids(), end - rows.ids()};
}

void Chunk::check_invariants(const Schema& schema) const {
  LOCKSTEP_ASSERT(!is_unordered || !(keeps_order || table_->in_space()));
  LOCKSTEP_ASSERT(!hash || *hash == hash_rows(Simd::none, *table_, rows));
  const auto key = [&](u32 row) { return key_of(schema, *table_, rows, row); };
  for (u32 row = 0; row < rows.size(); ++row) {
    LOCKSTEP_ASSERT(!settled || is_unordered || row == 0 ||
                    std::pair(key(row - 1), rows.ids()[row - 1]) <= std::pair(key(row), rows.ids()[row]));
    LOCKSTEP_ASSERT(!settled || !table_->in_space() || (index.rank(key(row)) <= row && row < index.rank(key(row) + 1)));
    for (std::size_t query = 0; query < queries_.size(); ++query) {
      const auto [tested, wanted] = table_->selections[query];
      LOCKSTEP_ASSERT(!queries_[query].is_current ||
                      (queries_[query].flags[row] != 0) == ((table_->presences_of(rows, row) & tested) == wanted));
    }
  }
}

void Chunk::expect(Segment segment) {
  const std::scoped_lock lock(mutex_);
  expected_.push_back(segment);
}

void Chunk::admit() {
  if (expected_.empty()) return;
  std::size_t total = rows.size();
  for (const Segment& segment : expected_) total += segment.count;
  rows.reserve(total);
  for (const Segment& segment : expected_) rows.append(*segment.rows, segment.first, segment.count);
  expected_.clear();
  settled = false;
  forget_queries();
}

}  // namespace lockstep::engine
