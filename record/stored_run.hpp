// Reads a run directory, and computes again the ticks that have no checkpoint.
#pragma once

#include <memory>

#include "lockstep/model.hpp"
#include "record/import.hpp"
#include "record/rerun.hpp"

namespace lockstep::record {

/// What a branch changes.
struct Branching {
  u64 ticks = 0;
  Facts parameters{};
  std::optional<u64> seed{};
  Facts files{};  ///< For lookup tables, lattices and networks.
  LoadOptions loading{};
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

  [[nodiscard]] Names names() const;

  /// Makes a new run that has this one's history up to a tick, and is ready to resume with this executable's code.
  void branch(u64 tick, const fs::path& into, const Branching& changes) const;

 private:
  fs::path directory_;
  Manifest manifest_;
  std::span<const Definition> models_;
  engine::Options options_;
  std::vector<u64> checkpoints_;
  mutable std::unique_ptr<Rerun> rerun_;
};

/// Builds a stored run's model. Throws UsageError if this executable lacks it, or its world has another shape.
std::unique_ptr<engine::Schema> rebuild(const Manifest& manifest, std::span<const Definition> models,
                                        const Facts& changes = {});

}  // namespace lockstep::record
