// Writes what a run stored as CSV. Every value is a number or a checked name, so nothing needs quoting.
#pragma once

#include <optional>
#include <ostream>
#include <string>

#include "record/stored_run.hpp"

namespace lockstep::record {

/// With `marks`, it adds a column for each presence table.
void write_table(const engine::TableInfo& table, const engine::Rows& rows, bool marks, std::ostream& out);

/// `name` is a table, a presence table, "series", "events" or "hashes". A log is written up to `tick`.
void export_csv(const StoredRun& run, const std::string& name, std::optional<u64> tick, bool marks, std::ostream& out);

/// Writes the events of one entity, and returns how many there were.
u64 export_history(const StoredRun& run, Id entity, std::ostream& out);

}  // namespace lockstep::record
