// Files that say what went wrong and where, and checksummed frames within them.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::record {

namespace fs = std::filesystem;

/// Stored bytes are not what was written.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class File {
 public:
  /// Takes the modes of fopen. A file that cannot be opened is a UsageError, unless the disk is full.
  File(fs::path path, const char* mode);

  /// Tests set this to make the disk fail. It says how many of the bytes of a write there is room for.
  static inline std::function<std::size_t(std::size_t bytes)> room_for;

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] u64 position() const;
  [[nodiscard]] u64 size() const;

  /// Returns fewer bytes only at the end of the file.
  std::size_t read(void* data, std::size_t bytes);
  void write(const void* data, std::size_t bytes);
  void seek(u64 position);
  /// Cuts the file here, and goes on writing from there.
  void truncate(u64 size);
  void flush();
  /// Returns once the bytes are on the disk.
  void sync();
  /// Some file systems report a full disk or quota only now. Nothing but `path` may be used afterwards.
  void close();
  /// Copies what is left to read.
  void copy_to(File& target);

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };
  void check(bool worked, const char* verb) const;

  fs::path path_;
  std::unique_ptr<std::FILE, Close> file_;
};

/// Returns once the names in it are on the disk, where its file system can tell.
void sync_directory(const fs::path& directory);

/// A file that replaces any of its name only once it is whole and on the disk, and otherwise leaves nothing behind.
class Draft {
 public:
  explicit Draft(const fs::path& name);
  /// In a locked directory, a fixed name for the draft keeps those of killed writers from piling up.
  Draft(fs::path name, const fs::path& draft) : name_(std::move(name)), file_(draft, "wb") {}
  ~Draft();
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  [[nodiscard]] File& file() { return file_; }
  void write(std::string_view text) { file_.write(text.data(), text.size()); }
  void publish() { publish_as(name_); }
  void publish_as(const fs::path& name);

 private:
  fs::path name_;
  File file_;
};

/// A frame is its length, its bytes and a checksum. The checksum covers the frame's number too. Returns its size.
u64 write_frame(File& file, u64 number, std::span<const std::byte> head, std::span<const std::byte> body = {});

class FrameReader {
 public:
  /// `unit` is what a frame's number counts, for messages: "tick" or "block".
  FrameReader(const fs::path& path, const char* unit);

  /// Returns nothing at the end of the file. Throws Damage at a frame that is cut short or changed.
  std::optional<std::span<const std::byte>> next();
  /// Takes a frame that is cut short for the end, as it is after a crash or while a run is still writing.
  std::optional<std::span<const std::byte>> next_whole();

  [[nodiscard]] u64 number() const { return number_; }
  /// Of the next frame.
  [[nodiscard]] u64 position() const { return position_; }
  void seek(u64 position, u64 number);
  [[noreturn]] void damaged(std::string_view how) const;

 private:
  File file_;
  const char* unit_;
  u64 size_, position_ = 0, number_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace lockstep::record
