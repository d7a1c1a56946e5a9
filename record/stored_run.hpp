// Reads a run directory, and computes again the ticks that have no checkpoint.
#pragma once

#include <memory>

#include "engine/simulation.hpp"
#include "lockstep/model.hpp"
#include "record/run_writer.hpp"

namespace lockstep::record {

/// A stored run's model, brought back to one of its ticks.
class Rerun {
 public:
  /// Starts at the latest checkpoint at or before `tick`; without a tick, or a checkpoint, before tick 0.
  Rerun(const fs::path& directory, const Manifest& manifest, std::span<const Definition> models,
        engine::Options options, std::optional<u64> tick);

  /// Runs until `tick` is done. Throws if a hash is not the stored one.
  void run_through(u64 tick);

  [[nodiscard]] const engine::Schema& schema() const { return *schema_; }
  [[nodiscard]] engine::Simulation& simulation() { return *simulation_; }

 private:
  fs::path directory_;
  std::unique_ptr<engine::Schema> schema_;
  std::unique_ptr<engine::Simulation> simulation_;
  LogReader hashes_;
};

class StoredRun {
 public:
  /// `options` are for computing.
  StoredRun(fs::path directory, std::span<const Definition> models, const engine::Options& options);

  [[nodiscard]] const fs::path& directory() const { return directory_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  /// The tick asked for, or else the last. Throws UsageError for one that the run has not reached.
  [[nodiscard]] u64 resolve(std::optional<u64> tick) const;

  /// The ticks that had a checkpoint when it was opened, the latest first.
  [[nodiscard]] const std::vector<u64>& checkpoints() const { return checkpoints_; }

  /// Passes on the world as it stood after a tick. It needs the model only between checkpoints, and goes on from the
  /// tick that it last computed where that is nearer. If a checkpoint proves damaged, `read` is called again.
  void read_state(u64 tick, const std::function<void(engine::ParcelSource&)>& read) const;
  /// Some tables of that world, each in order of id.
  [[nodiscard]] std::vector<engine::Rows> tables(u64 tick, const std::vector<u32>& which) const;

  /// Makes a new run that has this one's history up to a tick, and is ready to resume with these parameters.
  void branch(u64 tick, const fs::path& into, const Facts& changes, u64 ticks) const;

 private:
  fs::path directory_;
  Manifest manifest_;
  std::span<const Definition> models_;
  engine::Options options_;
  std::vector<u64> checkpoints_;
  mutable std::unique_ptr<Rerun> rerun_;
};

/// Builds a stored run's model. Throws UsageError if this executable lacks it or has another version.
std::unique_ptr<engine::Schema> rebuild(const Manifest& manifest, std::span<const Definition> models,
                                        const Facts& changes = {});

}  // namespace lockstep::record
