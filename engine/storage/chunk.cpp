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

void Chunk::forget_queries() {
  is_numbered = false;
  hash.reset();
  for (Query& query : queries_) query.is_current = false;
  presence_counts_.clear();
  any_may_toggle_ = true;
}

bool Chunk::are_few(std::size_t count) const { return count <= rows.size() / 32 && may_take(Shortcut::few_changes); }

void Chunk::update_queries(std::span<const u32> changed, std::span<const u32> toggled) {
  if (!are_few(changed.size())) {
    const bool was_numbered = is_numbered;
    forget_queries();
    is_numbered = was_numbered;
    any_may_toggle_ = false;
    return;
  }
  hash.reset();
  const u32* const presences = rows.column<u32>(table_->presences_column());
  for (u32 presence = 0; presence < presence_counts_.size(); ++presence) {
    for (std::size_t i = 0; i < changed.size(); ++i) {
      const u32 now = presences[changed[i]];
      presence_counts_[presence] += (now >> presence & 1) - ((now ^ toggled[i]) >> presence & 1);
    }
  }
  for (std::size_t which = 0; which < queries_.size(); ++which) {
    Query& query = queries_[which];
    if (!query.is_current) continue;
    const auto [tested, wanted] = table_->selections[which];
    u8* const flags = query.flags.data();
    spare_.assign(changed.begin(), changed.end());
    keep_if(spare_, [&](u32 row) { return ((presences[row] & tested) == wanted) != (flags[row] != 0); });
    for (const u32 row : spare_) {
      flags[row] ^= 1;
      query.count += 2 * flags[row] - 1;
    }
    if (spare_.empty() || !query.rows) continue;
    // Listing anew costs the same however few are selected.
    if (!are_few(8 * query.rows->size())) {
      query.rows.reset();
      continue;
    }
    std::vector<u32> listed;
    listed.reserve(query.count);
    std::ranges::set_symmetric_difference(*query.rows, spare_, std::back_inserter(listed));
    query.rows = std::move(listed);
  }
}

void Chunk::note_toggles(const std::span<const u32>* listed) {
  any_may_toggle_ = any_may_toggle_ || listed == nullptr || !are_few(2 * (may_toggle_.size() + listed->size()));
  if (any_may_toggle_) return;
  spare_.clear();
  std::ranges::set_union(may_toggle_, *listed, std::back_inserter(spare_));
  may_toggle_.swap(spare_);
}

std::optional<std::span<const u32>> Chunk::take_toggled() {
  toggled_.clear();
  toggled_.swap(may_toggle_);
  if (std::exchange(any_may_toggle_, false)) return std::nullopt;
  return toggled_;
}

std::pair<u32, u32> Chunk::rows_with_id(Id id) const {
  if (index.high != 0) return {index.rank(id), index.rank(id + 1)};
  const auto [first, end] = std::equal_range(rows.ids(), rows.ids() + rows.size(), id);
  return {first - rows.ids(), end - rows.ids()};
}

void Chunk::check_invariants() const {
  LOCKSTEP_ASSERT(!is_unordered || !(keeps_order || table_->in_space()));
  LOCKSTEP_ASSERT(!hash || *hash == hash_rows(Simd::none, *table_, rows));
  const auto key = [&](u32 row) { return key_of(*table_, rows, row); };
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
