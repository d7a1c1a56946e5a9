// Loads the starting rows of tables from CSV files and edge lists.
#pragma once

#include <functional>

#include "engine/tick/state_stream.hpp"
#include "record/column_choices.hpp"
#include "record/manifest.hpp"

namespace lockstep::record {

void log_warning(const std::string& text);

/// `files` maps tables to paths. `sources` gets each file's name and checksum, for the manifest; both include any
/// choice that changed which columns were read. Throws UsageError with the file, line and column of any mistake.
engine::Inputs load_inputs(const engine::Schema& schema, const Facts& files, Facts& sources,
                           const ColumnChoices& choices = {},
                           const std::function<void(const std::string&)>& warn = log_warning);

/// Whether a file is the one that a source describes.
bool is_source(const fs::path& path, const std::string& source);

/// Whether two sets of sources are the same but for the files' names.
bool have_same_contents(const Facts& sources, const Facts& others);

}  // namespace lockstep::record
