// Loads the starting rows of tables from CSV files.
#pragma once

#include "engine/state.hpp"
#include "record/manifest.hpp"

namespace lockstep::record {

/// `files` maps tables to paths. `sources` gets each file's name and checksum, for the manifest.
/// Throws UsageError with the file, line and column of any mistake.
engine::Inputs load_inputs(const engine::Schema& schema, const Facts& files, Facts& sources);

}  // namespace lockstep::record
