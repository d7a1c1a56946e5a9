#include "cli/scratch.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/names.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view prefix = "lockstep-scratch-";

// An owner holds its lock for as long as it lives. One that is brand new may not have taken it yet.
void remove_if_abandoned(const fs::path& path) {
  constexpr std::time_t young_seconds = 60;
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0) return;
  struct stat status{};
  if (fstat(descriptor, &status) == 0 && status.st_uid == geteuid() &&
      std::time(nullptr) - status.st_mtime > young_seconds && flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  close(descriptor);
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

ScratchDirectory::ScratchDirectory() : lock_(make_directory(), "r") { flock(lock_.descriptor(), LOCK_EX); }

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  fs::remove_all(lock_.path(), ignored);
}

}  // namespace lockstep::cli
