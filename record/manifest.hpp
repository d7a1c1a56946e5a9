// What a run is, and the shape of what it stores, so that its files can be read without its model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/observe/event_log.hpp"
#include "record/files.hpp"
#include "record/names.hpp"
#include "record/ticks.hpp"

namespace lockstep::record {

using Facts = std::map<std::string, std::string>;

/// The release, compiler and CPU family of this executable.
Facts this_build();

struct Manifest {
  Manifest() = default;
  Manifest(const engine::Schema& schema, u64 run_seed, u64 run_ticks, Facts run_inputs);

  /// Throws UsageError for what is not a run or is of a newer format, and Damage for a changed file.
  static Manifest read(const fs::path& directory);
  void write(const fs::path& directory) const;

  /// What rebuilds the model as it ran.
  [[nodiscard]] engine::Settings settings() const;
  /// What keeps a model from holding this run's world, as the run has it and as the model does.
  [[nodiscard]] std::optional<std::pair<std::string, std::string>> difference_in_shape(
      const engine::Schema& schema) const;
  /// Throws UsageError unless the model is the one that made the run, as far as the manifest can tell.
  void check_same_model(const engine::Schema& schema) const;

  std::string model;
  u32 model_version = 0;
  u64 seed = 0;
  u64 ticks = 0;  ///< How far the run was asked to go.
  Facts parameters;
  Facts inputs;  ///< For each loaded table, its file's name and checksum.
  double cell_size = 0;
  std::vector<double> further_cell_sizes;  ///< Of the spaces after the first.
  Facts build;
  std::string parent;  ///< The run that this one branched from.
  u64 branch_tick = 0;
  Ticks snapshots;                       ///< These have a checkpoint that is never deleted.
  std::vector<std::string> state;        ///< See Schema::describe_state.
  std::vector<std::string> code, rates;  ///< See Schema::describe_code and describe_rates. Release 0.1.0 has neither.
  std::vector<std::string> parent_code;
  Facts branch_inputs;              ///< What was loaded into it when it branched.
  std::vector<std::string> logged;  ///< See EventKinds.
  bool has_names = false;
  std::shared_ptr<const std::string> names;  ///< Of a new run, until they have been written. See Names.
  std::vector<engine::TableInfo> tables;     ///< With only what it takes to read their rows.
  std::vector<engine::Field> series;
  std::vector<engine::EventKind> events;
};

/// Refuses an executable whose model cannot hold a stored world.
[[noreturn]] void refuse_executable(const std::pair<std::string, std::string>& difference);

}  // namespace lockstep::record
