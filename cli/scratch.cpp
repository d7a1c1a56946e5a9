#include "cli/scratch.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "engine/base/errors.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view prefix = "lockstep-scratch-";

// An owner holds its lock for as long as it lives. One that is brand new may not have taken it yet.
void remove_if_abandoned(const fs::path& path) {
  constexpr std::time_t young_seconds = 60;
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      std::time(nullptr) - status.st_mtime <= young_seconds) {
    return;
  }
  try {
    const record::DirectoryLock lock(path);
    fs::remove_all(path);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): its owner is alive.
  }
}

fs::path make_directory() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  std::string name = parent / fmt::format("{}XXXXXX", prefix);
  if (error || mkdtemp(name.data()) == nullptr)
    engine::refuse("cannot make a temporary directory for checkpoints; set TMPDIR, or give --out");
  for (const auto& entry : fs::directory_iterator(parent, error)) {
    if (entry.path().filename().string().starts_with(prefix)) remove_if_abandoned(entry);
  }
  return name;
}

}  // namespace

ScratchDirectory::ScratchDirectory() : lock_(make_directory()) {}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(lock_.path(), ignored);
}

}  // namespace lockstep::cli
