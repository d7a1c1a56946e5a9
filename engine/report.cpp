#include "engine/report.hpp"

#include "engine/bytes.hpp"
#include "engine/names.hpp"

namespace lockstep::engine {

std::vector<Field> series_columns(const Schema& schema) {
  std::vector<std::string> counts = names_of(schema.tables);
  for (const TableInfo& table : schema.tables) {
    for (const MarkInfo& mark : table.marks) intern(counts, mark.name);
  }
  std::vector<Field> columns;
  columns.reserve(counts.size() + schema.measures.size());
  for (std::string& name : counts) columns.push_back({std::move(name), Scalar::u64});
  for (const u32 measure : schema.measures)
    columns.push_back({schema.reductions[measure].name, schema.reductions[measure].scalar});
  return columns;
}

ReportWriter::ReportWriter(std::optional<Hash> hash) {
  bundle_.sums.reserve(16);
  bundle_.sums.assign({hash ? 1U : 0U, hash.value_or(Hash{}).low, hash.value_or(Hash{}).high});
}

void ReportWriter::add_table(const Store& store, Simd simd) {
  std::vector<u64>& sums = bundle_.sums;
  sums.push_back(store.rows());
  const std::size_t first = sums.size();
  sums.resize(first + store.table().marks.size());
  for (u32 chunk = 0; first != sums.size() && chunk < store.size(); ++chunk) {
    const std::vector<u32>& counts = store[chunk].mark_counts(simd);
    for (std::size_t mark = 0; mark < counts.size(); ++mark) sums[first + mark] += counts[mark];
  }
}

void ReportWriter::add_share(const Accumulator& share, bool added_to) {
  bundle_.sums.push_back(added_to ? 1 : 0);
  if (added_to) share.write(bundle_);
}

void ReportWriter::add_lines(std::vector<detail::Line>& lines) {
  std::vector<std::byte>* bytes = nullptr;
  for (const detail::Line& line : lines) {
    if (bytes == nullptr || bytes->size() > Parcel::max_bytes)
      bytes = &bundle_.parcels.emplace_back(Parcel{Parcel::Kind::lines}).bytes;
    append_bytes(*bytes, std::array{line.order, line.entity});
    append_text(*bytes, line.text);
  }
  lines.clear();
}

Bundle ReportWriter::finish(const std::vector<Hash>& probes) && {
  bundle_.sums.push_back(probes.size());
  for (const Hash& probe : probes) bundle_.sums.insert(bundle_.sums.end(), {probe.low, probe.high});
  return std::move(bundle_);
}

Tally::Tally(const Schema& schema) : schema_(&schema), event_kinds_(schema), columns_(series_columns(schema)) {
  for (const TableInfo& table : schema.tables) {
    for (const MarkInfo& mark : table.marks) mark_columns_.push_back(index_by_name(columns_, mark.name, "column"));
  }
  for (const ReductionInfo& reduction : schema.reductions) latest_.push_back(Accumulator(reduction).result());
}

void Tally::resume(std::span<const u64> series) {
  std::size_t column = columns_.size() - schema_->measures.size();
  for (const u32 measure : schema_->measures) latest_[measure] = series[column++];
}

TickRecord Tally::add_up(u64 tick, std::span<Bundle> reports) {
  for (const Bundle& other : reports.subspan(1)) reports.front().merge_numbers(other);
  BundleReader reader(reports.front());
  TickRecord record{.tick = tick, .series = std::vector<u64>(columns_.size())};
  const bool hashed = reader.sum() != 0;
  if (const Hash hash{reader.sum(), reader.sum()}; hashed) record.hash = hash;

  auto mark_column = mark_columns_.begin();
  for (u32 index = 0; index < schema_->tables.size(); ++index) {
    const TableInfo& table = schema_->tables[index];
    const u64 rows = reader.sum();
    record.series[index] = table.is_network() ? rows / 2 : rows;
    record.entities += table.is_network() ? 0 : rows;
    for (std::size_t mark = 0; mark < table.marks.size(); ++mark) record.series[*mark_column++] += reader.sum();
  }
  for (u32 reduction = 0; reduction < latest_.size(); ++reduction) {
    if (schema_->reductions[reduction].read) {
      latest_[reduction] = reader.sum();
    } else if (reader.sum() != 0) {
      Accumulator total(schema_->reductions[reduction]);
      total.read(reader);
      latest_[reduction] = total.result();
    }
  }
  std::size_t column = columns_.size() - schema_->measures.size();
  for (const u32 measure : schema_->measures) record.series[column++] = latest_[measure];
  for (u64 probes = reader.sum() / reports.size(); probes > 0; --probes)
    record.probes.push_back({reader.sum(), reader.sum()});
  if (std::ranges::any_of(reports, [](const Bundle& report) { return !report.parcels.empty(); }))
    read_parcels(reports, record);
  return record;
}

void Tally::read_parcels(std::span<Bundle> reports, TickRecord& record) const {
  std::vector<detail::Line> lines;
  Journal journal;
  for (Bundle& report : reports) {
    for (Parcel& held : report.parcels) {
      Parcel parcel = std::move(held);  // Freed as it is read, since the births of tick 0 are as many as the world.
      if (parcel.kind == Parcel::Kind::events) journal.import_events(event_kinds_, parcel);
      if (parcel.kind == Parcel::Kind::trace) Timeline::import_spans(parcel, record.spans);
      for (ByteReader reader(parcel.bytes); parcel.kind == Parcel::Kind::lines && reader.size() != 0;) {
        lines.push_back({reader.take<u64>(), reader.take<u64>(), reader.take_text()});
      }
      if (parcel.kind == Parcel::Kind::rows || parcel.kind == Parcel::Kind::load) record.glimpse.add(std::move(parcel));
    }
  }
  std::vector<std::size_t> order(lines.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t line) { return std::tuple(lines[line].order, lines[line].entity, line); });
  for (const std::size_t line : order) record.lines.push_back(std::move(lines[line].text));
  record.events = journal.take_sorted(event_kinds_);
}

}  // namespace lockstep::engine
