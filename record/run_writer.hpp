// The one writer of a run directory.
//
// It changes nothing there until it has computed a tick, and every stored tick that it computes again has matched.
// That moment is its commit. Until then new frames and checkpoints are temporary files, so a refusal leaves no trace.
#pragma once

#include <optional>

#include "record/checkpoint.hpp"
#include "record/directory.hpp"
#include "record/log_writer.hpp"

namespace lockstep::record {

/// The file that holds the first tick whose lines have not been printed.
inline constexpr const char* released_name = "released";

/// Whether a run reached the tick that it was asked to, and ended in order.
bool is_finished(const fs::path& directory);

/// Without `keeps_logs` it keeps only its latest checkpoint, for recovery.
class RunWriter {
 public:
  /// Starts a run in a new or empty directory.
  RunWriter(const fs::path& directory, const engine::Schema& schema, Manifest manifest, bool keeps_logs = true);
  /// Reopens a run at its latest whole checkpoint, to go on until tick `ticks`. With none it starts over, for which a
  /// loaded run needs `has_its_inputs`.
  RunWriter(const fs::path& directory, const engine::Schema& schema, u64 ticks, bool keeps_logs, bool has_its_inputs);
  ~RunWriter();
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;

  /// Notes that the run ended in order. One that keeps no logs is removed.
  void close(bool has_stopped);
  /// Goes back to the latest checkpoint.
  void rewind();

  /// The checkpoint that the run goes on from.
  [[nodiscard]] const std::optional<Seal>& start() const { return start_; }
  [[nodiscard]] std::unique_ptr<engine::ParcelSource> read_start() const;
  [[nodiscard]] const fs::path& directory() const { return lock_.path(); }
  [[nodiscard]] bool has_committed() const { return has_committed_; }

  /// Throws Mismatch if the run has stored this tick, and it differs.
  void add(const engine::TickRecord& record);
  /// Takes the world as it stands after the latest tick.
  void add_state(const engine::Parcel& parcel);
  /// Takes the hash of that world.
  void seal_checkpoint(engine::Hash hash);
  /// Both of those, for a whole world.
  void save(engine::ParcelSource& state);
  /// For a run that is taken up with its inputs: it may have been cut off before it had written these.
  void keep_names(std::shared_ptr<const std::string> names) { manifest_.names = std::move(names); }
  void flush();

 private:
  void open_logs();
  void find_start();
  void commit();
  void thin_checkpoints();
  [[nodiscard]] fs::path held_checkpoint(u64 tick) const;

  DirectoryLock lock_;
  const engine::Schema& schema_;
  Manifest manifest_;
  bool keeps_logs_;
  bool has_committed_ = false;
  u64 last_stored_tick_ = 0;
  std::map<u64, engine::Hash> later_hashes_;  // Of the checkpoints after the start, which short logs made useless.
  std::set<u64> held_checkpoints_;
  std::optional<Seal> start_, sealed_;
  std::vector<LogFile> logs_;
  FrameEncoder encoder_;
  std::optional<CheckpointWriter> checkpoint_;
  Seal latest_;
};

}  // namespace lockstep::record
