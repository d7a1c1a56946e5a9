// For LD_PRELOAD. Makes the file system misbehave in the way that the variable FAULT names.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

bool has_fault(std::string_view fault) {
  const char* const chosen = std::getenv("FAULT");  // NOLINT(concurrency-mt-unsafe)
  return chosen != nullptr && fault == chosen;
}

bool is_directory(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_writable(int descriptor) { return (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY; }

int fail_with(int error) {
  errno = error;
  return -1;
}

template <class Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" int flock(int descriptor, int operation) noexcept {
  if (has_fault("no_locks")) return fail_with(ENOLCK);
  // On NFS, no other machine sees the lock of a directory, and an exclusive lock needs a writable file.
  if (has_fault("nfs_locks") && is_directory(descriptor)) return 0;
  if (has_fault("nfs_locks") && !is_writable(descriptor)) return fail_with(EBADF);
  return real(flock, "flock")(descriptor, operation);
}

extern "C" int fsync(int descriptor) {
  if (has_fault("no_directory_sync") && is_directory(descriptor)) return fail_with(EINVAL);
  if (has_fault("list_syncs"))
    dprintf(STDERR_FILENO, "synced %s\n",
            std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor)).c_str());
  return real(fsync, "fsync")(descriptor);
}

extern "C" int fclose(std::FILE* file) {
  const bool fails = has_fault("quota_on_close") && is_writable(fileno(file));
  const int result = real(fclose, "fclose")(file);
  return fails ? fail_with(EDQUOT) : result;
}
