#include "engine/observe/report.hpp"

#include "engine/base/bytes.hpp"
#include "engine/base/errors.hpp"
#include "engine/observe/failure.hpp"

namespace lockstep::engine {

namespace {

void throw_first_failure(u64 tick, std::span<const Bundle> reports) {
  std::vector<Failure> failures;
  for (const Bundle& report : reports) {
    for (const Parcel& parcel : report.parcels) {
      if (parcel.kind == Parcel::Kind::failure) failures.push_back(Failure::from_parcel(parcel));
    }
  }
  if (!failures.empty()) throw_failure(tick, std::ranges::min(failures).message);
}

}  // namespace

ReportWriter::ReportWriter(std::optional<Hash> hash, bool has_stopped) {
  bundle_.sums.reserve(16);
  bundle_.sums.assign({hash ? 1U : 0U, hash.value_or(Hash{}).low, hash.value_or(Hash{}).high, has_stopped ? 1U : 0U});
}

void ReportWriter::add_table(const Store& store, Simd simd) {
  std::vector<u64>& sums = bundle_.sums;
  sums.push_back(store.row_count());
  const std::size_t first = sums.size();
  sums.resize(first + store.table().presences.size());
  for (u32 chunk = 0; first != sums.size() && chunk < store.chunk_count(); ++chunk) {
    const std::vector<u32>& counts = store[chunk].presence_counts(simd);
    for (std::size_t presence = 0; presence < counts.size(); ++presence) sums[first + presence] += counts[presence];
  }
}

void ReportWriter::add_result(std::optional<u64> bits) {
  bundle_.sums.insert(bundle_.sums.end(), {bits ? 1U : 0U, bits.value_or(0)});
}

void ReportWriter::add_share(const Accumulator& share, bool added_to) {
  bundle_.sums.push_back(added_to ? 1 : 0);
  if (added_to) share.write(bundle_);
}

void ReportWriter::add_lines(std::vector<detail::OutputLine>& lines) {
  std::vector<std::byte>* bytes = nullptr;
  for (const detail::OutputLine& line : lines) {
    if (bytes == nullptr || bytes->size() > tuning.parcel_bytes)
      bytes = &bundle_.parcels.emplace_back(Parcel{Parcel::Kind::lines}).bytes;
    append_bytes(*bytes, std::array{line.order, line.entity});
    append_text(*bytes, line.text);
  }
  lines.clear();
}

Bundle ReportWriter::finish(const std::vector<Hash>& step_hashes) && {
  bundle_.sums.push_back(step_hashes.size());
  for (const Hash& step_hash : step_hashes) bundle_.sums.insert(bundle_.sums.end(), {step_hash.low, step_hash.high});
  return std::move(bundle_);
}

ReportMerger::ReportMerger(const Schema& schema)
    : schema_(&schema),
      event_kinds_(schema),
      columns_(series_columns(schema)),
      measure_columns_(schema.reductions.size(), none) {
  u32 end = count_of(columns_);
  for (auto measure = schema.measures.rbegin(); measure != schema.measures.rend(); ++measure) {
    end -= schema.reductions[*measure].groups();
    measure_columns_[*measure] = end;
  }
  for (const TableInfo& table : schema.tables) {
    for (const PresenceInfo& presence : table.presences)
      presence_columns_.push_back(index_by_name(columns_, presence.name, "column"));
  }
}

TickRecord ReportMerger::add_up(u64 tick, std::span<Bundle> reports) {
  throw_first_failure(tick, reports);
  for (const Bundle& other : reports.subspan(1)) reports.front().merge_numbers(other);
  BundleReader reader(reports.front());
  TickRecord record{.tick = tick, .series = std::vector<u64>(series_width(columns_.size()))};
  const bool hashed = reader.sum() != 0;
  if (const Hash hash{reader.sum(), reader.sum()}; hashed) record.hash = hash;
  record.has_stopped = reader.sum() != 0;

  auto presence_column = presence_columns_.begin();
  for (u32 index = 0; index < schema_->tables.size(); ++index) {
    const TableInfo& table = schema_->tables[index];
    const u64 rows = reader.sum();
    record.series[index] = rows / table.copies();
    record.entities += table.has_entities() ? rows : 0;
    for (std::size_t presence = 0; presence < table.presences.size(); ++presence)
      record.series[*presence_column++] += reader.sum();
  }
  read_measures(reader, record);
  for (u64 step_hashes = reader.sum() / reports.size(); step_hashes > 0; --step_hashes)
    record.step_hashes.push_back({reader.sum(), reader.sum()});
  if (std::ranges::any_of(reports, [](const Bundle& report) { return !report.parcels.empty(); }))
    read_parcels(reports, record);
  return record;
}

void ReportMerger::read_measures(BundleReader& reader, TickRecord& record) const {
  for (u32 reduction = 0; reduction < schema_->reductions.size(); ++reduction) {
    const ReductionInfo& info = schema_->reductions[reduction];
    std::optional<Accumulator> total;
    if (!info.read && reader.sum() != 0) total.emplace(info).read(reader);
    for (u32 group = 0; group < info.groups(); ++group) {
      const bool is_present = info.read ? reader.sum() != 0 : total && !total->is_empty(group);
      const std::optional<u64> bits = info.read ? reader.sum() : total ? total->result(group) : 0;
      if (measure_columns_[reduction] == none) continue;
      if (!bits) throw_failure(record.tick, overflow_message(record.tick, info));
      const std::size_t column = measure_columns_[reduction] + group;
      record.series[column] = is_present ? *bits : 0;
      if (!is_present) set_missing(record.series, column);
    }
  }
}

void ReportMerger::read_parcels(std::span<Bundle> reports, TickRecord& record) const {
  std::vector<detail::OutputLine> lines;
  EventLog event_log;
  for (Bundle& report : reports) {
    for (Parcel& held : report.parcels) {
      Parcel parcel = std::move(held);  // Freed as it is read, since the births of tick 0 are as many as the world.
      if (parcel.kind == Parcel::Kind::events) event_log.import_events(event_kinds_, parcel);
      if (parcel.kind == Parcel::Kind::trace) Timeline::import_spans(parcel, record.spans);
      for (ByteReader reader(parcel.bytes); parcel.kind == Parcel::Kind::lines && reader.size() != 0;) {
        lines.push_back({reader.take<u64>(), reader.take<u64>(), reader.take_text()});
      }
      if (parcel.kind == Parcel::Kind::rows || parcel.kind == Parcel::Kind::load) record.preview.add(std::move(parcel));
    }
  }
  std::vector<std::size_t> order(lines.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t line) { return std::tuple(lines[line].order, lines[line].entity, line); });
  for (const std::size_t line : order) record.lines.push_back(std::move(lines[line].text));
  record.events = event_log.take_sorted(event_kinds_);
}

}  // namespace lockstep::engine
