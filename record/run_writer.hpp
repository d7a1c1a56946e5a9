// The one writer of a run directory.
#pragma once

#include <deque>
#include <optional>

#include "record/checkpoint.hpp"

namespace lockstep::record {

/// The file that holds the first tick whose lines have not been printed.
inline constexpr const char* released_name = "released";

/// The latest checkpoint at or before `tick` that is whole. It logs each damaged one that it passes over.
std::optional<Seal> latest_checkpoint(const fs::path& directory, u64 tick = ~u64{0});

/// Throws unless a loaded checkpoint gave the hash that it was saved with.
void check_restored(const Seal& seal, engine::Hash hash);

/// Throws unless a tick that was computed again gave the hash that it had before.
void check_recomputed(const engine::TickRecord& record, engine::Hash stored);

/// Keeps other writers out of a directory while the result lives.
File lock_directory(const fs::path& directory);

/// Throws UsageError unless a new run could be written there.
void check_vacant(const fs::path& directory);

/// Whether a run reached the tick that it was asked to, and ended in order.
bool is_finished(const fs::path& directory);

/// Without `keeps_logs` it keeps only its latest checkpoints, for recovery.
class RunWriter {
 public:
  /// Starts a run in a new or empty directory.
  RunWriter(fs::path directory, const engine::Schema& schema, Manifest manifest, bool keeps_logs = true);
  /// Reopens a run at its latest whole checkpoint, to go on until tick `ticks`. With none it starts over, for which a
  /// loaded run needs `has_its_inputs`.
  RunWriter(fs::path directory, const engine::Schema& schema, u64 ticks, bool keeps_logs, bool has_its_inputs);

  /// Notes that the run ended in order. One that keeps no logs is removed.
  void close();
  /// Goes back to the latest checkpoint.
  void rewind();

  /// The checkpoint that the run goes on from.
  [[nodiscard]] const std::optional<Seal>& start() const { return start_; }
  [[nodiscard]] const fs::path& directory() const { return directory_; }

  /// Throws if the run has had this tick before, with another hash.
  void add(const engine::TickRecord& record);
  /// Takes the world as it stands after the latest tick.
  void add_state(const engine::Parcel& parcel);
  /// Takes the hash of that world.
  void seal_checkpoint(engine::Hash hash);
  /// Both of those, for a whole world.
  void save(engine::ParcelSource& state);
  void flush() {
    if (logs_) logs_->flush();
  }

 private:
  void find_start();
  void read_later_hashes();

  fs::path directory_;
  const engine::Schema& schema_;
  Manifest manifest_;
  bool keeps_logs_;
  std::optional<File> lock_;
  std::optional<Seal> start_, sealed_;
  std::deque<engine::Hash> expected_;  // Of the ticks that are about to be computed again.
  std::optional<LogWriter> logs_;
  std::optional<CheckpointWriter> checkpoint_;
  Seal latest_;
};

}  // namespace lockstep::record
