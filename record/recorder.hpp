// Everything that leaves a run: its directory, the model's lines of output, and the timeline.
#pragma once

#include <optional>
#include <ostream>
#include <set>

#include "record/run_writer.hpp"

namespace lockstep::record {

/// What is to be run, whether in one process or on a cluster.
struct Recipe {
  std::string model;
  engine::Settings settings;
  Facts inputs;
  u64 seed = 1;
  u64 ticks = 0;
  engine::Pacing pacing = engine::Pacing::fused;
  bool resumes = false;  ///< It goes on with the run in the directory.
};

struct Outputs {
  fs::path directory{}, trace{}, hashes{};  ///< Each may be empty.
  std::ostream* lines = nullptr;
};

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
  Recorder(const engine::Schema& schema, const Recipe& recipe, const Outputs& outputs);

  /// Null without a directory.
  [[nodiscard]] RunWriter* run() { return run_ ? &*run_ : nullptr; }
  /// The checkpoint to go on from, if any.
  [[nodiscard]] const Seal* start() const { return run_ && run_->start() ? &*run_->start() : nullptr; }
  /// Asks for what the outputs need.
  void configure(engine::Options& options) const;

  void add(const engine::TickRecord& record);
  void finish();

 private:
  std::ostream* lines_;
  std::optional<RunWriter> run_;
  std::optional<TraceWriter> trace_;
  std::optional<File> hashes_;
  std::chrono::steady_clock::time_point flushed_;
};

}  // namespace lockstep::record
