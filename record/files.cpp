#include "record/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <system_error>
#include <utility>

#include "engine/base/errors.hpp"

namespace lockstep::record {
namespace {

/// The length has a check of its own, so that a changed length cannot pass for a file that was cut short.
struct FrameHead {
  u32 length, length_check;
};

u32 check_of_length(u32 length, u64 number) {
  return static_cast<u32>(XXH3_64bits_withSeed(&length, sizeof length, number));
}

fs::path draft_name(const fs::path& name) {
  if (fs::exists(name) && !fs::is_regular_file(name))
    engine::refuse("cannot write {}: it is not a plain file", name.string());
  if (!fs::is_directory(fs::absolute(name).parent_path()))
    engine::refuse("cannot write {}: there is no such directory", name.string());
  return fmt::format("{}.{}.partial", name.string(), getpid());
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

File::File(fs::path path, const char* mode)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), (mode + std::string("e")).c_str())) {
  if (!file_ && errno != ENOSPC && errno != EDQUOT) engine::refuse("cannot open {}: {}", path_.string(), last_error());
  check(file_ != nullptr, "create");
}

void File::check(bool worked, const char* verb) const {
  if (worked) return;
  if (errno == EISDIR) engine::refuse("{} is a directory, not a file", path_.string());
  throw std::runtime_error(fmt::format("cannot {} {}: {}", verb, path_.string(), last_error()));
}

int File::descriptor() const { return fileno(file_.get()); }

u64 File::position() const { return static_cast<u64>(ftello(file_.get())); }

u64 File::size() const {
  struct stat status{};
  check(fstat(descriptor(), &status) == 0, "measure");
  return static_cast<u64>(status.st_size);
}

std::size_t File::read(void* data, std::size_t bytes) {
  const std::size_t got = bytes == 0 ? 0 : std::fread(data, 1, bytes, file_.get());
  check(got == bytes || std::ferror(file_.get()) == 0, "read");
  return got;
}

void File::write(const void* data, std::size_t bytes) {
  const std::size_t room = room_for ? room_for(bytes) : bytes;
  const std::size_t written = room == 0 ? 0 : std::fwrite(data, 1, room, file_.get());
  if (room < bytes) errno = ENOSPC;
  check(written == bytes, "write");
}

void File::seek(u64 position) { check(fseeko(file_.get(), static_cast<off_t>(position), SEEK_SET) == 0, "seek in"); }

void File::truncate(u64 size) {
  flush();
  check(ftruncate(descriptor(), static_cast<off_t>(size)) == 0, "shorten");
  seek(size);
}

void File::flush() { check(std::fflush(file_.get()) == 0, "write"); }

void File::sync() {
  flush();
  check(fsync(descriptor()) == 0, "write");
}

void File::close() { check(std::fclose(file_.release()) == 0, "write"); }

void File::copy_to(File& target) {
  std::vector<char> piece(1 << 20);
  while (const std::size_t bytes = read(piece.data(), piece.size())) target.write(piece.data(), bytes);
}

void sync_directory(const fs::path& directory) {
  const int descriptor = open(directory.empty() ? "." : directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;  // It may be writable and not readable.
  const std::error_code error(fsync(descriptor) == 0 ? 0 : errno, std::generic_category());
  close(descriptor);
  const bool cannot_tell = error == std::errc::invalid_argument || error == std::errc::not_supported ||
                           error == std::errc::function_not_supported;
  if (error && !cannot_tell)
    throw std::runtime_error(fmt::format("cannot write {}: {}", directory.string(), error.message()));
}

Draft::Draft(const fs::path& name) : Draft(name, draft_name(name)) {}

Draft::~Draft() {
  std::error_code already_published;
  fs::remove(file_.path(), already_published);
}

void Draft::publish_as(const fs::path& name) {
  file_.sync();
  file_.close();
  fs::rename(file_.path(), name);
  sync_directory(name.parent_path());
}

u64 write_frame(File& file, u64 number, std::span<const std::byte> head, std::span<const std::byte> body) {
  std::vector<std::byte> joined;
  if (!body.empty()) {
    joined.reserve(head.size() + body.size());
    joined.assign(head.begin(), head.end());
    joined.insert(joined.end(), body.begin(), body.end());
    head = joined;
  }
  if (!std::in_range<u32>(head.size()))
    throw std::runtime_error("one tick would add over 4 GB to " + file.path().string());
  const auto length = static_cast<u32>(head.size());
  const FrameHead frame{length, check_of_length(length, number)};
  const u64 checksum = XXH3_64bits_withSeed(head.data(), head.size(), number);
  file.write(&frame, sizeof frame);
  file.write(head.data(), head.size());
  file.write(&checksum, sizeof checksum);
  return sizeof frame + head.size() + sizeof checksum;
}

FrameReader::FrameReader(const fs::path& path, const char* unit)
    : file_(path, "rb"), unit_(unit), size_(file_.size()) {}

void FrameReader::damaged(std::string_view how) const {
  throw Damage(
      fmt::format("{} is damaged at {} {} (byte {}): {}", file_.path().string(), unit_, number_, position_, how));
}

void FrameReader::seek(u64 position, u64 number) {
  file_.seek(position);
  position_ = position;
  number_ = number;
}

std::optional<std::span<const std::byte>> FrameReader::next_whole() {
  FrameHead head{};
  u64 checksum = 0;
  if (position_ + sizeof head > size_ || file_.read(&head, sizeof head) != sizeof head) return std::nullopt;
  if (head.length_check != check_of_length(head.length, number_)) damaged("its length fails its checksum");
  const u64 end = position_ + sizeof head + head.length + sizeof checksum;
  if (end > size_) return std::nullopt;
  bytes_.resize(head.length);
  file_.read(bytes_.data(), bytes_.size());
  file_.read(&checksum, sizeof checksum);
  if (checksum != XXH3_64bits_withSeed(bytes_.data(), bytes_.size(), number_)) damaged("it fails its checksum");
  position_ = end;
  ++number_;
  return bytes_;
}

std::optional<std::span<const std::byte>> FrameReader::next() {
  const auto frame = next_whole();
  if (!frame && position_ != size_) damaged("it is cut short");
  return frame;
}

}  // namespace lockstep::record
