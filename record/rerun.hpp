// Computes a stored run's ticks again, and checks them against its hashes.
#pragma once

#include <memory>

#include "engine/tick/simulation.hpp"
#include "record/checkpoint.hpp"

namespace lockstep::record {

/// A tick that was computed again is not the one that was stored.
struct Mismatch : std::runtime_error {
  /// `how` follows the tick's number: "now gives other events".
  Mismatch(u64 tick, std::string_view how);
};

/// Throws Mismatch unless the tick has this hash.
void check_recomputed(const engine::TickRecord& record, engine::Hash stored);

class Rerun {
 public:
  /// Starts at the latest checkpoint at or before `tick`; without a tick, or a checkpoint, before tick 0.
  Rerun(const fs::path& directory, const Manifest& manifest, std::shared_ptr<const engine::Schema> schema,
        engine::Options options, std::optional<u64> tick);

  /// Runs until `tick` is done.
  void run_through(u64 tick);

  [[nodiscard]] const engine::Schema& schema() const { return *schema_; }
  [[nodiscard]] engine::Simulation& simulation() { return *simulation_; }

 private:
  fs::path directory_;
  std::shared_ptr<const engine::Schema> schema_;
  std::unique_ptr<engine::Simulation> simulation_;
  LogReader hashes_;
};

/// A run of release 0.1.0 has no digest of its code, so this checks the model by computing the ticks up to `last_tick`
/// again. Returns false if they differ where that release had a fault, and throws Mismatch if they differ otherwise.
bool repeats_without_digest(const fs::path& directory, const Manifest& manifest, const engine::Schema& schema,
                            u64 last_tick);

}  // namespace lockstep::record
