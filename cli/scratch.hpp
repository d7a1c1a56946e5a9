// A temporary home for the checkpoints of a cluster that has no --out.
#pragma once

#include "record/directory.hpp"

namespace lockstep::cli {

/// It is private, and goes with all that is in it. Making one also removes those whose owners were killed.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ~ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;

  [[nodiscard]] std::filesystem::path path() const { return lock_.path() / "run"; }

 private:
  record::DirectoryLock lock_;
};

}  // namespace lockstep::cli
