// Loads the starting rows of tables from CSV files, edge lists and rasters.
#pragma once

#include <functional>

#include "engine/tick/state_stream.hpp"
#include "record/column_choices.hpp"
#include "record/manifest.hpp"
#include "record/names.hpp"

namespace lockstep::record {

void log_warning(const std::string& text);

struct LoadOptions {
  ColumnChoices choices{};
  std::function<void(const std::string&)> warn = log_warning;
};

struct Loaded {
  engine::Inputs inputs;
  /// Each file's name and checksum, for the manifest. Both include any choice that changed which columns were read.
  Facts sources{};
  Names names{};
};

/// `files` maps each TABLE, or TABLE.COLUMN of a lattice, to a path. Throws UsageError with the file, line and column
/// of any mistake.
Loaded load_inputs(const engine::Schema& schema, const Facts& files, const LoadOptions& options = {});

/// Loads files into a world that is under way. `world` has its names, and in order of id the rows of the lattices that
/// are loaded and of the nodes of the networks. The files can name no id or label that it lacks.
void load_into(Loaded& world, const engine::Schema& schema, const Facts& files, const LoadOptions& options);

/// Whether a file is the one that a source describes.
bool is_source(const fs::path& path, const std::string& source);

/// Whether two sets of sources are the same but for the files' names.
bool have_same_contents(const Facts& sources, const Facts& others);

}  // namespace lockstep::record
