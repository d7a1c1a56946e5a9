#include "engine/schema/series.hpp"

#include "engine/base/errors.hpp"

namespace lockstep::engine {

std::vector<Field> series_columns(const Schema& schema) {
  std::vector<std::string> counts = names_of(schema.tables);
  for (const TableInfo& table : schema.tables) {
    for (const PresenceInfo& presence : table.presences) intern(counts, presence.name);
  }
  std::vector<Field> columns;
  columns.reserve(counts.size() + schema.measures.size());
  for (std::string& name : counts) columns.push_back({std::move(name), Scalar::u64});
  for (const u32 measure : schema.measures) {
    const ReductionInfo& info = schema.reductions[measure];
    for (u32 group = 0; group < info.groups(); ++group)
      columns.push_back({info.name + (info.key == nullptr ? "" : info.key->suffix_of(group)), info.scalar});
  }
  return columns;
}

std::span<const u64> stored_row(std::span<const u64> row) {
  const std::size_t columns = columns_in(row.size());
  return std::ranges::any_of(row.subspan(columns), std::identity()) ? row : row.first(columns);
}

bool restore_row(std::vector<u64>& row, std::size_t columns) {
  if (row.size() == columns) row.resize(series_width(columns));
  return row.size() == series_width(columns);
}

}  // namespace lockstep::engine
