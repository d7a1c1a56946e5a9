// Writes a run's logs, and never cuts what they hold.
//
// A log's bytes follow from the run alone. So a tick that is computed again, after a crash or a recovery, is compared
// with its stored frames and not written. Frames that a log lacks are held in a temporary file until `commit`, so that
// a run that turns out to differ from the stored one has changed nothing.
#pragma once

#include <map>

#include "record/logs.hpp"

namespace lockstep::record {

class LogFile {
 public:
  /// Reads as far as it is whole, and logs any damage that ends that. It notes where each of `ticks` ends.
  LogFile(fs::path path, const std::vector<u64>& ticks);

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// How many it had when it was opened.
  [[nodiscard]] u64 stored_ticks() const { return stored_ticks_; }
  [[nodiscard]] u64 end_of(u64 tick) const { return ends_.at(tick); }
  /// Of the tick that comes next.
  [[nodiscard]] u64 position() const { return position_; }

  void rewind(u64 position, u64 tick);
  /// Takes the frames from here on for a wrong result. `commit` keeps them in a copy of the file, with this suffix.
  void supersede(const std::string& suffix);

  /// Steps over the next tick's frame, if the file has it.
  std::optional<std::span<const std::byte>> next_stored();
  void append(u64 tick, std::span<const std::byte> frame);
  /// Writes the held frames to the file, and all later ones at once. With `cuts`, whatever followed its whole part
  /// goes.
  void commit(bool cuts);
  void flush();
  void sync();
  void close();

 private:
  fs::path path_, superseded_;
  std::map<u64, u64> ends_;
  u64 stored_ticks_ = 0;
  u64 end_ = 0;  // Of the whole frames in the file.
  u64 position_ = 0;
  std::optional<FrameReader> reader_;
  std::optional<File> file_, held_;
};

/// The bytes of one tick in each log. They last until the next call.
class FrameEncoder {
 public:
  using Frames = std::array<std::span<const std::byte>, log_names.size()>;
  Frames encode(const Manifest& manifest, const engine::TickRecord& record);

 private:
  std::array<u64, 2> hash_{};
  std::vector<std::byte> events_;
};

}  // namespace lockstep::record
