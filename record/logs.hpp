// The three files that get one frame each tick: hashes, series and events.
#pragma once

#include <array>
#include <optional>

#include "engine/observe/report.hpp"
#include "record/manifest.hpp"

namespace lockstep::record {

enum Log : u8 { hashes_log, series_log, events_log };
inline constexpr std::array log_names{"hashes", "series", "events"};

/// The length in bytes of each log.
using LogSizes = std::array<u64, log_names.size()>;

void write_hash(File& file, const engine::TickRecord& record);

/// The frame of a tick's events, in `buffer`.
std::span<const std::byte> encode_events(const Manifest& manifest, const std::vector<engine::EventBatch>& batches,
                                         std::vector<std::byte>& buffer);
engine::Hash decode_hash(std::span<const std::byte> frame);

/// Reads one log tick by tick, as far as its frames are whole.
class LogReader {
 public:
  LogReader(const fs::path& directory, Log log) : LogReader(directory / log_names[log]) {}
  explicit LogReader(const fs::path& file) : frames_(file, "tick") {}

  /// Of the frame that comes next.
  [[nodiscard]] u64 tick() const { return frames_.number(); }
  [[nodiscard]] u64 position() const { return frames_.position(); }
  void seek(u64 position, u64 tick) { frames_.seek(position, tick); }

  bool skip() { return frames_.next_whole().has_value(); }
  std::optional<engine::Hash> next_hash();
  std::optional<std::vector<u64>> next_series(const Manifest& manifest);
  std::optional<std::vector<engine::EventBatch>> next_events(const Manifest& manifest);

 private:
  FrameReader frames_;
};

}  // namespace lockstep::record
