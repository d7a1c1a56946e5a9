// Claims a directory for one writer.
#pragma once

#include <vector>

#include "record/files.hpp"

namespace lockstep::record {

/// Keeps other writers out while it lives. It makes the directory if need be, and removes it again if nothing was
/// written there.
class DirectoryLock {
 public:
  /// Throws UsageError if another process has it.
  explicit DirectoryLock(fs::path directory);
  ~DirectoryLock();
  DirectoryLock(DirectoryLock&&) = default;
  DirectoryLock& operator=(DirectoryLock&&) = delete;

  [[nodiscard]] const fs::path& path() const { return directory_; }

 private:
  void create_directories();

  fs::path directory_;
  std::vector<fs::path> created_;  // The deepest first.
  std::unique_ptr<File> file_;
};

/// Throws UsageError unless a new run could be written there.
void check_vacant(const fs::path& directory);

/// Removes all that a writer has put in a directory that was vacant.
void vacate(const fs::path& directory);

}  // namespace lockstep::record
