#include "record/directory.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include "engine/base/errors.hpp"

namespace lockstep::record {
namespace {

constexpr const char* lock_name = "writer.lock";

bool may_stand_in_vacant_directory(const fs::path& name) {
  return name == lock_name || name == "manifest.partial" || name == "sweep.partial" || name == "lost+found";
}

bool still_has_its_name(const File& file) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && stat(file.path().c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

}  // namespace

// NFS and Lustre share a lock between machines only if it is on a regular file that is open for writing.
DirectoryLock::DirectoryLock(fs::path directory) : directory_(std::move(directory)) {
  do {  // The last holder removes the file, perhaps just after it was opened here.
    create_directories();
    file_ = std::make_unique<File>(directory_ / lock_name, "ab");
    if (flock(file_->descriptor(), LOCK_EX | LOCK_NB) == 0) continue;
    const std::error_code error(errno, std::generic_category());
    if (error == std::errc::operation_would_block) engine::refuse("another process is writing {}", directory_.string());
    throw std::runtime_error(fmt::format("cannot lock {}: {}", file_->path().string(), error.message()));
  } while (!still_has_its_name(*file_));
}

void DirectoryLock::create_directories() {
  std::error_code error;
  for (fs::path part = fs::absolute(directory_ / "").parent_path(); !fs::exists(part, error) && !error;
       part = part.parent_path()) {
    created_.push_back(part);
  }
  fs::create_directories(directory_, error);
  if (error) engine::refuse("cannot create {}: {}", directory_.string(), error.message());
  for (const fs::path& created : created_) sync_directory(created.parent_path());
}

DirectoryLock::~DirectoryLock() {
  if (!file_) return;
  std::error_code not_empty;
  fs::remove(file_->path(), not_empty);
  file_.reset();
  for (const fs::path& created : created_) fs::remove(created, not_empty);
}

void check_vacant(const fs::path& directory) {
  if (!fs::exists(directory)) return;
  if (fs::exists(directory / "manifest.json")) {
    engine::refuse("{0} already holds a run; give another --out, or go on with `resume {0}`", directory.string());
  }
  if (!fs::is_directory(directory)) engine::refuse("{} is a file, and --out needs a directory", directory.string());
  for (const auto& entry : fs::directory_iterator(directory)) {
    if (!may_stand_in_vacant_directory(entry.path().filename()))
      engine::refuse("{} is not empty; give --out a new or empty directory", directory.string());
  }
}

void vacate(const fs::path& directory) {
  for (const char* name : {"manifest.json", "names.json", "hashes", "series", "events", "checkpoints", "released"})
    fs::remove_all(directory / name);
}

}  // namespace lockstep::record
