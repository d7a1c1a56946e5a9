// A user's text file as UTF-8, whether or not it is gzipped or in UTF-16.
#pragma once

#include <string>

#include "record/files.hpp"

struct gzFile_s;

namespace lockstep::record {

class TextFile {
 public:
  /// Refuses a file that is not text, and names its format if that is a known one.
  explicit TextFile(const fs::path& path);

  /// The first megabyte or so, until `next` takes it.
  [[nodiscard]] const std::string& head() const { return head_; }
  /// Gives the head and then each further piece; an empty one is the end.
  void next(std::string& piece);
  /// Of the pieces so far.
  [[nodiscard]] u64 checksum() const { return checksum_; }
  /// Too low for a gzipped file, and 0 for a pipe.
  [[nodiscard]] u64 stored_bytes() const { return file_.size(); }

 private:
  struct Close {
    void operator()(gzFile_s* stream) const;
  };

  void read_stored(std::string& piece);
  void decode_utf16();
  void check_format() const;

  File file_;
  std::unique_ptr<gzFile_s, Close> stream_;
  std::string head_;
  std::string decoded_;  // All of a UTF-16 file.
  std::size_t decoded_taken_ = 0;
  u64 checksum_ = 0;
};

}  // namespace lockstep::record
