#include "record/log_writer.hpp"

#include <spdlog/spdlog.h>

namespace lockstep::record {

LogFile::LogFile(fs::path path, const std::vector<u64>& ticks) : path_(std::move(path)) {
  if (!fs::exists(path_)) return;
  for (const u64 tick : ticks) ends_[tick] = 0;
  FrameReader reader(path_, "tick");
  try {
    while (reader.next_whole()) {
      if (const auto end = ends_.find(reader.number() - 1); end != ends_.end()) end->second = reader.position();
    }
  } catch (const Damage& damage) {
    spdlog::warn("{}", damage.what());
  }
  stored_ticks_ = reader.number();
  end_ = reader.position();
}

void LogFile::rewind(u64 position, u64 tick) {
  flush();
  position_ = position;
  if (held_) held_->truncate(std::max(position, end_) - end_);
  reader_.reset();
  if (position < end_) reader_.emplace(path_, "tick").seek(position, tick);
}

void LogFile::supersede(const std::string& suffix) {
  if (position_ < end_) superseded_ = path_.string() + suffix;
  end_ = position_;
}

std::optional<std::span<const std::byte>> LogFile::next_stored() {
  if (position_ >= end_) return std::nullopt;
  const auto frame = reader_.value().next();
  position_ = reader_->position();
  return frame;
}

void LogFile::append(u64 tick, std::span<const std::byte> frame) {
  if (!file_ && !held_) {
    held_.emplace(path_.string() + ".partial", "w+b");
    fs::remove(held_->path());
  }
  position_ += write_frame(file_ ? *file_ : *held_, tick, frame);
  if (file_) end_ = position_;
}

void LogFile::commit(bool cuts) {
  if (!superseded_.empty()) {
    Draft copy(superseded_);
    File(path_, "rb").copy_to(copy.file());
    copy.publish();
  }
  file_.emplace(path_, fs::exists(path_) ? "r+b" : "wb").seek(end_);
  if (held_) {
    held_->seek(0);
    held_->copy_to(*file_);
    held_.reset();
    end_ = file_->position();
  }
  if (cuts) file_->truncate(end_);
}

void LogFile::flush() {
  if (file_) file_->flush();
}

void LogFile::sync() {
  if (file_) file_->sync();
}

void LogFile::close() {
  if (file_) file_->close();
  file_.reset();
}

FrameEncoder::Frames FrameEncoder::encode(const Manifest& manifest, const engine::TickRecord& record) {
  hash_ = {record.hash.value().low, record.hash.value().high};
  if (record.tick == 1) events_ = std::vector<std::byte>();  // The births of tick 0 took far more room than it needs.
  return {std::as_bytes(std::span(hash_)), std::as_bytes(engine::stored_row(record.series)),
          encode_events(manifest, record.events, events_)};
}

}  // namespace lockstep::record
