// The one writer of a run directory.
#pragma once

#include <deque>
#include <optional>

#include "record/checkpoint.hpp"

namespace lockstep::record {

/// The latest checkpoint at or before `tick` that is whole. It logs each damaged one that it passes over.
std::optional<Seal> latest_checkpoint(const fs::path& directory, u64 tick = ~u64{0});

/// Throws unless a loaded checkpoint gave the hash that it was saved with.
void check_restored(const Seal& seal, engine::Hash hash);

/// Throws unless a tick that was computed again gave the hash that it had before.
void check_recomputed(const engine::TickRecord& record, engine::Hash stored);

/// Throws UsageError unless a new run could be written there.
void check_vacant(const fs::path& directory);

class RunWriter {
 public:
  /// Starts a run in a new or empty directory.
  RunWriter(fs::path directory, const engine::Schema& schema, Manifest manifest);
  /// Reopens a run at its latest whole checkpoint, to go on until tick `ticks`. With none, it starts over.
  RunWriter(fs::path directory, const engine::Schema& schema, u64 ticks);

  /// The checkpoint that the run goes on from.
  [[nodiscard]] const std::optional<Seal>& start() const { return start_; }
  [[nodiscard]] const fs::path& directory() const { return directory_; }
  /// Whether tick 0 needs a checkpoint, because the files that it came from may not stay.
  [[nodiscard]] bool has_inputs() const { return !manifest_.inputs.empty(); }

  /// Throws if the run has had this tick before, with another hash.
  void add(const engine::TickRecord& record);
  /// Takes the world as it stands after the latest tick.
  void add_state(const engine::Parcel& parcel);
  void seal_checkpoint();
  /// Both of those, for a whole world.
  void save(engine::ParcelSource& state);
  void flush() { logs_->flush(); }

 private:
  void lock();
  void find_start();
  void read_later_hashes();

  fs::path directory_;
  const engine::Schema& schema_;
  Manifest manifest_;
  std::optional<File> lock_;
  std::optional<Seal> start_;
  std::deque<engine::Hash> expected_;  // Of the ticks that are about to be computed again.
  std::optional<LogWriter> logs_;
  std::optional<CheckpointWriter> checkpoint_;
  Seal latest_;
};

}  // namespace lockstep::record
