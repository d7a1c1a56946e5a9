// Everything that leaves a run: its directory, the model's lines of output, and the timeline.
#pragma once

#include <optional>
#include <ostream>
#include <set>

#include "record/run_writer.hpp"

namespace lockstep::record {

/// What is to be run, whether in one process or on a cluster.
struct RunSpec {
  std::string model;
  engine::Settings settings;
  Facts inputs;
  u64 seed = 1;
  u64 ticks = 0;
  engine::BarrierPolicy barrier_policy = engine::BarrierPolicy::fused;
  bool resumes = false;  ///< It goes on with the run in the directory.
  Ticks snapshots{};
  std::vector<std::string> logged{};           ///< See EventKinds.
  std::shared_ptr<const std::string> names{};  ///< Encoded, if its inputs have any.
};

/// Each may be left out.
struct Outputs {
  fs::path directory{}, trace{}, hashes{};
  std::ostream* lines = nullptr;
  fs::path scratch{};  ///< Holds the checkpoints of a cluster that has no directory.
};

/// When a directory that already holds the very same run is taken up, and not refused.
enum class Reopen : u8 { never, if_unfinished, always };

/// Writes the JSON trace events that Perfetto opens.
class TraceWriter {
 public:
  explicit TraceWriter(const fs::path& path);
  void add(const engine::Span& span, u64 tick);
  void finish();

 private:
  void write(const std::string& event);

  File file_;
  u64 began_ = engine::wall_nanoseconds();
  std::set<u32> named_;
};

class Recorder {
 public:
  Recorder(const engine::Schema& schema, const RunSpec& spec, const Outputs& outputs, Reopen reopen = Reopen::never);

  /// Null without a directory or scratch.
  [[nodiscard]] RunWriter* run() { return run_ ? &*run_ : nullptr; }
  /// The checkpoint to go on from, if any.
  [[nodiscard]] const Seal* start() const { return run_ && run_->start() ? &*run_->start() : nullptr; }
  [[nodiscard]] std::unique_ptr<engine::ParcelSource> read_start() const { return run_.value().read_start(); }
  /// Asks for what the outputs need.
  void configure(engine::Options& options) const;

  /// Goes back to the latest checkpoint. The output of the ticks before `released` is already out.
  void rewind(u64 released);
  /// A tick that comes again lets out nothing again.
  void add(const engine::TickRecord& record);
  /// `has_stopped` says that the model has ended the run.
  void finish(bool has_stopped = false);
  /// Whether the pipe or terminal that took the model's lines has gone. The run should then stop.
  [[nodiscard]] bool has_lost_reader() const { return has_lost_reader_; }

 private:
  void open_run(const engine::Schema& schema, const RunSpec& spec, const Outputs& outputs, Reopen reopen);
  void open_files();
  void release_lines(const engine::TickRecord& record);

  Outputs outputs_;
  bool appends_hashes_ = false, has_lost_reader_ = false;
  std::optional<RunWriter> run_;
  std::optional<TraceWriter> trace_;
  std::optional<File> hashes_, released_file_;
  u64 released_ = 0, hashed_ = 0;  // The first tick whose lines, and whose hash, are not yet out.
  std::chrono::steady_clock::time_point flushed_;
};

}  // namespace lockstep::record
