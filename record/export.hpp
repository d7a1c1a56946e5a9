// Writes out what a run stored.
#pragma once

#include <optional>
#include <string>

#include "record/stored_run.hpp"
#include "record/table_writer.hpp"

namespace lockstep::record {

struct Extract {
  std::string name;           ///< A table, a presence table, a measure with groups, "series", "events" or "hashes".
  std::optional<u64> tick{};  ///< A table as of this tick, or a log up to it. By default the last.
  Ticks ticks{};              ///< Only these of the ticks up to there. A table then has a column for the tick.
  bool presences = false;     ///< Adds a column for each presence table.
  std::vector<std::string> kinds{};  ///< Only these kinds of event.
  bool numbers = false;              ///< Ids, labels and enums are numbers, even if they came as text.
};

void export_rows(const StoredRun& run, const Extract& extract, TableWriter& out);

/// Writes the events of one entity, and returns how many there were.
u64 export_history(const StoredRun& run, Id entity, TableWriter& out);

}  // namespace lockstep::record
