// What slices report at the end of a tick, and the one record that their reports add up to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/observe/event_log.hpp"
#include "engine/observe/preview.hpp"
#include "engine/observe/reduction.hpp"
#include "engine/observe/timeline.hpp"
#include "engine/schema/series.hpp"
#include "engine/storage/row_hash.hpp"
#include "engine/storage/store.hpp"

namespace lockstep::engine {

struct TickRecord {
  u64 tick = 0;
  u64 entities = 0;
  bool has_stopped = false;  ///< The model has ended the run.
  std::optional<Hash> hash{};
  std::vector<u64> series{};        ///< Its row.
  std::vector<Hash> step_hashes{};  ///< After each phase or system, in the barrier policies that take them.
  std::vector<std::string> lines{};
  std::vector<EventBatch> events{};
  std::vector<Span> spans{};
  Preview preview{};  ///< Empty unless one was asked for.
};

/// Takes every table and then every reduction, in order.
class ReportWriter {
 public:
  ReportWriter(std::optional<Hash> hash, bool has_stopped);

  void add_table(const Store& store, Simd simd);
  /// For a group of a reduction that is read. Only one slice gives its value, and only if this tick has made it.
  void add_result(std::optional<u64> bits);
  void add_share(const Accumulator& share, bool added_to);
  /// Empties `lines`.
  void add_lines(std::vector<detail::OutputLine>& lines);
  std::vector<Parcel>& parcels() { return bundle_.parcels; }
  Bundle finish(const std::vector<Hash>& step_hashes) &&;

 private:
  Bundle bundle_;
};

/// Adds up reports, tick after tick.
class ReportMerger {
 public:
  explicit ReportMerger(const Schema& schema);

  /// Takes one report from each slice, in order. Throws if the tick has failed.
  TickRecord add_up(u64 tick, std::span<Bundle> reports);

 private:
  void read_measures(BundleReader& reader, TickRecord& record) const;
  void read_parcels(std::span<Bundle> reports, TickRecord& record) const;

  const Schema* schema_;
  EventKinds event_kinds_;
  std::vector<Field> columns_;
  std::vector<u32> measure_columns_;   // For each reduction, its first, or `none`.
  std::vector<u32> presence_columns_;  // For each presence of each table.
};

}  // namespace lockstep::engine
