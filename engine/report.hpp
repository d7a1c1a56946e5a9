// What slices report at the end of a tick, and the one record that their reports add up to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/glimpse.hpp"
#include "engine/hash.hpp"
#include "engine/journal.hpp"
#include "engine/reduction.hpp"
#include "engine/store.hpp"
#include "engine/timeline.hpp"

namespace lockstep::engine {

struct TickRecord {
  u64 tick = 0;
  u64 entities = 0;
  std::optional<Hash> hash{};
  std::vector<u64> series{};   ///< The bits of each column of the series.
  std::vector<Hash> probes{};  ///< After each phase or system, in the pacings that take them.
  std::vector<std::string> lines{};
  std::vector<EventBatch> events{};
  std::vector<Span> spans{};
  Glimpse glimpse{};  ///< Empty unless one was asked for.
};

/// Each table's count, each presence table's, and then the model's measures.
std::vector<Field> series_columns(const Schema& schema);

/// Takes every table and then every reduction, in order.
class ReportWriter {
 public:
  explicit ReportWriter(std::optional<Hash> hash);

  void add_table(const Store& store, Simd simd);
  void add_result(u64 bits) { bundle_.sums.push_back(bits); }
  void add_share(const Accumulator& share, bool added_to);
  /// Empties `lines`.
  void add_lines(std::vector<detail::Line>& lines);
  std::vector<Parcel>& parcels() { return bundle_.parcels; }
  Bundle finish(const std::vector<Hash>& probes) &&;

 private:
  Bundle bundle_;
};

/// Adds up reports, tick after tick.
class Tally {
 public:
  explicit Tally(const Schema& schema);

  /// Goes on from this row of the series.
  void resume(std::span<const u64> series);
  /// Takes one report from each slice, in order.
  TickRecord add_up(u64 tick, std::span<Bundle> reports);

 private:
  void read_parcels(std::span<Bundle> reports, TickRecord& record) const;

  const Schema* schema_;
  EventKinds event_kinds_;
  std::vector<Field> columns_;
  std::vector<u32> mark_columns_;  // For each mark of each table.
  std::vector<u64> latest_;        // A measure keeps its value through ticks that skip its system.
};

}  // namespace lockstep::engine
