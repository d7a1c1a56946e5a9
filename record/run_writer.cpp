#include "record/run_writer.hpp"

#include <spdlog/spdlog.h>
#include <sys/file.h>

#include "engine/names.hpp"

namespace lockstep::record {
namespace {

using engine::refuse;

constexpr const char* closed_name = "closed";

/// How many bytes at the start of a log are whole frames. It logs any damage that ends them.
u64 whole_bytes(const fs::path& directory, Log log) {
  if (!fs::exists(directory / log_names[log])) return 0;
  LogReader reader(directory, log);
  try {
    while (reader.skip()) continue;
  } catch (const Damage& damage) {
    spdlog::warn("{}", damage.what());
  }
  return reader.position();
}

}  // namespace

std::optional<Seal> latest_checkpoint(const fs::path& directory, u64 tick) {
  for (const u64 candidate : list_checkpoints(directory)) {
    if (candidate > tick) continue;
    try {
      const fs::path path = checkpoint_path(directory, candidate);
      Seal seal = CheckpointReader(path).read_to_seal();
      if (seal.tick == candidate) return seal;
      throw Damage(fmt::format("{} is damaged: it holds tick {}", path.string(), seal.tick));
    } catch (const Damage& damage) {
      spdlog::warn("{}", damage.what());
    }
  }
  return std::nullopt;
}

void check_restored(const Seal& seal, engine::Hash hash) {
  if (hash == seal.hash) return;
  throw Damage(fmt::format("the checkpoint of tick {} loads as world {}, but was saved as {}", seal.tick, hash.hex(),
                           seal.hash.hex()));
}

void check_recomputed(const engine::TickRecord& record, engine::Hash stored) {
  if (record.hash == stored) return;
  throw std::runtime_error(
      fmt::format("tick {} now gives hash {}, but the run stored {}. The model's rules have changed, or it is not "
                  "deterministic; try `verify`",
                  record.tick, record.hash.value_or(engine::Hash{}).hex(), stored.hex()));
}

File lock_directory(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) refuse("cannot create {}: {}", directory.string(), error.message());
  File lock(directory, "r");
  if (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) refuse("another process is writing {}", directory.string());
  return lock;
}

void check_vacant(const fs::path& directory) {
  if (!fs::exists(directory)) return;
  if (fs::exists(directory / "manifest.json")) {
    refuse("{0} already holds a run; give another --out, or go on with `resume {0}`", directory.string());
  }
  if (!fs::is_directory(directory)) refuse("{} is a file, and --out needs a directory", directory.string());
  for (const auto& entry : fs::directory_iterator(directory)) {
    const fs::path name = entry.path().filename();
    if (name != "manifest.partial" && name != "sweep.partial" && name != "lost+found")
      refuse("{} is not empty; give --out a new or empty directory", directory.string());
  }
}

void RunWriter::close() {
  flush();
  if (keeps_logs_) return File(directory_ / closed_name, "wb").flush();
  fs::remove_all(directory_ / "checkpoints");
  for (const char* name : {released_name, "manifest.json"}) fs::remove(directory_ / name);
}

bool is_finished(const fs::path& directory) {
  return fs::exists(directory / closed_name) && fs::exists(checkpoint_path(directory, Manifest::read(directory).ticks));
}

RunWriter::RunWriter(fs::path directory, const engine::Schema& schema, Manifest manifest, bool keeps_logs)
    : directory_(std::move(directory)), schema_(schema), manifest_(std::move(manifest)), keeps_logs_(keeps_logs) {
  check_vacant(directory_);
  lock_ = lock_directory(directory_);
  check_vacant(directory_);  // Another run may have finished in between.
  manifest_.write(directory_);
  fs::create_directory(directory_ / "checkpoints");
  rewind();
}

RunWriter::RunWriter(fs::path directory, const engine::Schema& schema, u64 ticks, bool keeps_logs, bool has_its_inputs)
    : directory_(std::move(directory)),
      schema_(schema),
      manifest_(Manifest::read(directory_)),
      keeps_logs_(keeps_logs) {
  lock_ = lock_directory(directory_);
  manifest_.check_fits(schema);
  find_start();
  if (!sealed_ && ((!manifest_.inputs.empty() && !has_its_inputs) || !manifest_.parent.empty())) {
    throw Damage(fmt::format("{} has no whole checkpoint to go on from, and its start came from {}; run it again",
                             directory_.string(), manifest_.parent.empty() ? "loaded files" : manifest_.parent));
  }
  read_later_hashes();
  const std::vector<u64> checkpoints = list_checkpoints(directory_);
  const u64 reached = std::max(checkpoints.empty() ? 0 : checkpoints.front(),
                               std::max<u64>(std::exchange(expected_, {}).size(), 1) - 1);
  if (reached > ticks) {
    refuse("the run is already at tick {}; --ticks is the total. To go back, use --from TICK --out NEW", reached);
  }
  fs::remove(directory_ / closed_name);
  if (std::exchange(manifest_.ticks, ticks) != ticks) manifest_.write(directory_);
  fs::create_directory(directory_ / "checkpoints");
  rewind();
}

void RunWriter::rewind() {
  checkpoint_.reset();
  start_ = sealed_;
  latest_ = start_.value_or(Seal{});
  if (!keeps_logs_) return;
  flush();
  read_later_hashes();
  logs_.emplace(directory_, manifest_, latest_.logs);
}

// A checkpoint serves only if the logs are whole up to it, since what follows it is all that gets written again.
void RunWriter::find_start() {
  const LogSizes whole{whole_bytes(directory_, hashes_log), whole_bytes(directory_, series_log),
                       whole_bytes(directory_, events_log)};
  for (sealed_ = latest_checkpoint(directory_); sealed_;) {
    const auto short_log = std::ranges::mismatch(sealed_->logs, whole, std::less_equal()).in1 - sealed_->logs.begin();
    if (short_log == std::ssize(whole)) return;
    spdlog::warn("{} is damaged: its whole part ends before the checkpoint of tick {}",
                 (directory_ / log_names[static_cast<std::size_t>(short_log)]).string(), sealed_->tick);
    sealed_ = sealed_->tick == 0 ? std::nullopt : latest_checkpoint(directory_, sealed_->tick - 1);
  }
}

void RunWriter::read_later_hashes() {
  if (!fs::exists(directory_ / log_names[hashes_log])) return;
  LogReader reader(directory_, hashes_log);
  if (start_) reader.seek(start_->logs[hashes_log], start_->tick + 1);
  std::deque<engine::Hash> stored;
  try {
    while (const auto hash = reader.next_hash()) stored.push_back(*hash);
  } catch (const Damage&) {  // NOLINT(bugprone-empty-catch): it was reported, and the hashes before it still serve.
  }
  expected_.insert(expected_.begin(), stored.begin(), stored.end());
}

void RunWriter::add(const engine::TickRecord& record) {
  latest_ = {record.tick, record.hash.value_or(engine::Hash{}), {}, record.series};
  if (!expected_.empty()) {
    check_recomputed(record, expected_.front());
    expected_.pop_front();
  }
  if (logs_) logs_->add(record);
}

void RunWriter::add_state(const engine::Parcel& parcel) {
  if (!checkpoint_) checkpoint_.emplace(directory_, schema_);
  checkpoint_->add(parcel);
}

void RunWriter::save(engine::ParcelSource& state) {
  while (const std::optional<engine::Parcel> parcel = state.next()) add_state(*parcel);
  seal_checkpoint(latest_.hash);
}

void RunWriter::seal_checkpoint(engine::Hash hash) {
  if (!checkpoint_) throw std::runtime_error("a checkpoint was sealed before it had any state");
  latest_.hash = hash;
  if (logs_) latest_.logs = logs_->sync();
  sealed_ = checkpoint_->seal(latest_);
  checkpoint_.reset();
  if (manifest_.snapshots.contains(latest_.tick)) return;
  std::vector<u64> ticks = list_checkpoints(directory_);
  std::erase_if(ticks, [&](u64 tick) { return tick > latest_.tick || manifest_.snapshots.contains(tick); });
  for (const u64 tick : keeps_logs_ ? surplus_checkpoints(ticks) : std::vector(ticks.begin() + 1, ticks.end()))
    fs::remove(checkpoint_path(directory_, tick));
}

}  // namespace lockstep::record
