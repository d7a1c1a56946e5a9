#include "record/run_writer.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/errors.hpp"
#include "record/rerun.hpp"

namespace lockstep::record {
namespace {

constexpr const char* closed_name = "closed";
constexpr const char* stopped_name = "stopped";
constexpr std::string_view held_prefix = "held-checkpoint-";

fs::path vacant(fs::path directory) {
  check_vacant(directory);
  return directory;
}

void remove_held_checkpoints(const fs::path& directory) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(directory, ignored)) {
    if (entry.path().filename().string().starts_with(held_prefix)) fs::remove(entry, ignored);
  }
}

}  // namespace

bool is_finished(const fs::path& directory) {
  return fs::exists(directory / closed_name) &&
         (fs::exists(directory / stopped_name) ||
          fs::exists(checkpoint_path(directory, Manifest::read(directory).ticks)));
}

RunWriter::RunWriter(const fs::path& directory, const engine::Schema& schema, Manifest manifest, bool keeps_logs)
    : lock_(vacant(directory)), schema_(schema), manifest_(std::move(manifest)), keeps_logs_(keeps_logs) {
  check_vacant(directory);  // Another run may have finished in between.
  open_logs();
}

RunWriter::RunWriter(const fs::path& directory, const engine::Schema& schema, u64 ticks, bool keeps_logs,
                     bool has_its_inputs)
    : lock_(directory), schema_(schema), manifest_(Manifest::read(directory)), keeps_logs_(keeps_logs) {
  manifest_.check_same_model(schema);
  open_logs();
  find_start();
  if (!sealed_ && ((!manifest_.inputs.empty() && !has_its_inputs) || !manifest_.parent.empty())) {
    throw Damage(fmt::format("{} has no whole checkpoint to go on from, and its start came from {}; run it again",
                             directory.string(), manifest_.parent.empty() ? "loaded files" : manifest_.parent));
  }
  if (last_stored_tick_ > ticks) {
    engine::refuse("the run is already at tick {}; --ticks is the total. To go back, use --from TICK --out NEW",
                   last_stored_tick_);
  }
  rewind();
  const u64 hashed_ticks = keeps_logs ? logs_[hashes_log].stored_ticks() : 0;
  if (manifest_.code.empty() && hashed_ticks != 0 &&
      !repeats_without_digest(directory, manifest_, schema, hashed_ticks - 1) && later_hashes_.empty()) {
    for (LogFile& log : logs_) log.supersede(".0.1.0");
    last_stored_tick_ = latest_.tick;
  }
  manifest_.ticks = ticks;
  manifest_.code = schema.describe_code();
  manifest_.rates = schema.describe_rates();
}

RunWriter::~RunWriter() {
  if (!held_checkpoints_.empty()) remove_held_checkpoints(directory());
}

void RunWriter::open_logs() {
  if (!keeps_logs_) return;
  const std::vector<u64> ticks = list_checkpoints(directory());
  for (const char* name : log_names) {
    const LogFile& log = logs_.emplace_back(directory() / name, ticks);
    last_stored_tick_ = std::max(last_stored_tick_ + 1, log.stored_ticks()) - 1;
  }
}

// A checkpoint serves only if the logs are whole up to it, since only the ticks after it are computed again.
void RunWriter::find_start() {
  for (sealed_ = latest_checkpoint(directory(), manifest_); sealed_;) {
    const u64 tick = sealed_->tick;
    last_stored_tick_ = std::max(last_stored_tick_, tick);
    const auto short_log = std::ranges::find_if(logs_, [&](const LogFile& log) { return log.stored_ticks() <= tick; });
    if (short_log == logs_.end()) break;
    spdlog::warn("{} is damaged: its whole part ends before the checkpoint of tick {}", short_log->path().string(),
                 tick);
    later_hashes_[tick] = sealed_->hash;
    sealed_ = tick == 0 ? std::nullopt : latest_checkpoint(directory(), manifest_, tick - 1);
  }
  for (std::size_t log = 0; sealed_ && log < logs_.size(); ++log) sealed_->logs[log] = logs_[log].end_of(sealed_->tick);
}

void RunWriter::rewind() {
  checkpoint_.reset();
  start_ = sealed_;
  latest_ = start_.value_or(Seal{});
  for (std::size_t log = 0; log < logs_.size(); ++log)
    logs_[log].rewind(latest_.logs[log], start_ ? start_->tick + 1 : 0);
}

fs::path RunWriter::held_checkpoint(u64 tick) const { return directory() / fmt::format("{}{}", held_prefix, tick); }

std::unique_ptr<engine::ParcelSource> RunWriter::read_start() const {
  const u64 tick = start_.value().tick;
  return std::make_unique<CheckpointReader>(held_checkpoints_.contains(tick) ? held_checkpoint(tick)
                                                                             : checkpoint_path(directory(), tick));
}

void RunWriter::add(const engine::TickRecord& record) {
  latest_ = {record.tick, record.hash.value_or(engine::Hash{}), {}, record.series};
  if (const auto later = later_hashes_.find(record.tick); later != later_hashes_.end())
    check_recomputed(record, later->second);
  const FrameEncoder::Frames frames = keeps_logs_ ? encoder_.encode(manifest_, record) : FrameEncoder::Frames{};
  std::array<bool, log_names.size()> is_stored{};
  for (std::size_t log = 0; log < logs_.size(); ++log) {
    const auto stored = logs_[log].next_stored();
    is_stored[log] = stored.has_value();
    if (stored && log == hashes_log) check_recomputed(record, decode_hash(*stored));
    if (stored && !is_stored[hashes_log] && !std::ranges::equal(*stored, frames[log]))
      throw Mismatch(record.tick, fmt::format("now gives other {} than the run stored", log_names[log]));
  }
  if (record.tick >= last_stored_tick_) commit();
  for (std::size_t log = 0; log < logs_.size(); ++log) {
    if (!is_stored[log]) logs_[log].append(record.tick, frames[log]);
  }
}

// A run that is stopped early commits what it has checked, and leaves the rest of a damaged log where it is.
void RunWriter::commit() {
  if (has_committed_) return;
  has_committed_ = true;
  fs::remove(directory() / closed_name);
  manifest_.write(directory());
  fs::create_directory(directory() / "checkpoints");
  for (LogFile& log : logs_) {
    log.commit(latest_.tick >= last_stored_tick_);
    if (!held_checkpoints_.empty()) log.sync();
  }
  for (const u64 tick : held_checkpoints_) fs::rename(held_checkpoint(tick), checkpoint_path(directory(), tick));
  held_checkpoints_.clear();
  remove_held_checkpoints(directory());  // Those of writers that were killed.
  sync_directory(directory());
}

void RunWriter::flush() {
  for (LogFile& log : logs_) log.flush();
}

void RunWriter::close(bool has_stopped) {
  if (!keeps_logs_) return vacate(directory());
  commit();
  for (LogFile& log : logs_) log.close();
  if (has_stopped) File(directory() / stopped_name, "wb").close();
  File(directory() / closed_name, "wb").close();
}

void RunWriter::add_state(const engine::Parcel& parcel) {
  if (!checkpoint_) checkpoint_.emplace(directory(), schema_);
  checkpoint_->add(parcel);
}

void RunWriter::save(engine::ParcelSource& state) {
  while (const std::optional<engine::Parcel> parcel = state.next()) add_state(*parcel);
  seal_checkpoint(latest_.hash);
}

void RunWriter::seal_checkpoint(engine::Hash hash) {
  if (!checkpoint_) throw std::runtime_error("a checkpoint was sealed before it had any state");
  const u64 tick = latest_.tick;
  latest_.hash = hash;
  for (std::size_t log = 0; log < logs_.size(); ++log) {
    logs_[log].sync();
    latest_.logs[log] = logs_[log].position();
  }
  sealed_ = checkpoint_->seal(latest_, has_committed_ ? checkpoint_path(directory(), tick) : held_checkpoint(tick));
  checkpoint_.reset();
  if (has_committed_) return thin_checkpoints();
  std::erase_if(held_checkpoints_, [&](u64 earlier) {
    const bool stays = earlier == tick || earlier == 0 || manifest_.snapshots.contains(earlier);
    return !stays && fs::remove(held_checkpoint(earlier));
  });
  held_checkpoints_.insert(tick);
}

void RunWriter::thin_checkpoints() {
  if (manifest_.snapshots.contains(latest_.tick)) return;
  std::vector<u64> ticks = list_checkpoints(directory());
  std::erase_if(ticks, [&](u64 tick) { return tick > latest_.tick || manifest_.snapshots.contains(tick); });
  for (const u64 tick : keeps_logs_ ? surplus_checkpoints(ticks) : std::vector(ticks.begin() + 1, ticks.end()))
    fs::remove(checkpoint_path(directory(), tick));
}

}  // namespace lockstep::record
