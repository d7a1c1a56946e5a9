#include "record/stored_run.hpp"

#include "engine/base/errors.hpp"

namespace lockstep::record {
namespace {

using engine::refuse;
using engine::Rows;

std::vector<Rows> collect(const Manifest& manifest, const std::vector<u32>& which, engine::ParcelSource& source,
                          u64 likely_bytes) {
  std::vector<Rows> tables;
  tables.reserve(which.size());
  for (const u32 table : which) {
    Rows& rows = tables.emplace_back(manifest.tables[table].state_layout);
    rows.reserve(std::min<u64>(likely_bytes / which.size() / rows.packed_row_bytes(),
                               1U << 30));  // What is not used is never touched.
  }
  while (const std::optional<engine::Parcel> parcel = source.next()) {
    const auto place = std::ranges::find(which, parcel->subject);
    if (parcel->kind == engine::Parcel::Kind::rows && place != which.end())
      tables[static_cast<std::size_t>(place - which.begin())].append_packed(parcel->bytes);
  }
  for (std::size_t place = 0; place < which.size(); ++place)
    tables[place] = sorted_by_id(manifest.tables[which[place]], tables[place]);
  return tables;
}

}  // namespace

std::unique_ptr<engine::Schema> rebuild(const Manifest& manifest, std::span<const Definition> models,
                                        const Facts& changes) {
  const auto model = std::ranges::find(models, manifest.model, &Definition::name);
  if (model == models.end()) {
    refuse("this is a run of the model '{}', which this executable lacks; use the one that made it", manifest.model);
  }
  engine::Settings settings = manifest.settings();
  for (const auto& [name, value] : changes) settings.values[name] = value;
  std::unique_ptr<engine::Schema> schema;
  try {
    schema = std::make_unique<engine::Schema>(*model, settings);
  } catch (const UsageError& error) {
    if (!changes.empty()) throw;
    refuse("this executable's {} does not take the stored run's parameters: {}", manifest.model, error.what());
  }
  if (const auto difference = manifest.difference_in_shape(*schema)) {
    if (!changes.empty())
      refuse("a branch keeps the shape of its world, but this turns {} into {}", difference->first, difference->second);
    refuse_executable(*difference);
  }
  return schema;
}

StoredRun::StoredRun(fs::path directory, std::span<const Definition> models, const engine::Options& options)
    : directory_(std::move(directory)),
      manifest_(Manifest::read(directory_)),
      models_(models),
      options_(options),
      checkpoints_(list_checkpoints(directory_)) {}

u64 StoredRun::resolve(std::optional<u64> tick) const {
  if (tick && std::ranges::count(checkpoints_, *tick) != 0) return *tick;
  LogReader hashes(directory_, hashes_log);
  while (hashes.tick() <= tick.value_or(~u64{0}) && hashes.skip()) continue;
  const u64 wanted = tick.value_or(std::max<u64>(hashes.tick(), 1) - 1);
  if (!checkpoints_.empty() && checkpoints_.front() >= hashes.tick() && (!tick || wanted >= hashes.tick())) {
    throw Damage(fmt::format("{} is damaged: it ends before tick {}", (directory_ / log_names[hashes_log]).string(),
                             hashes.tick()));
  }
  if (hashes.tick() == 0) refuse("{} has no ticks yet; go on with `resume`", directory_.string());
  if (wanted >= hashes.tick())
    refuse("{} has ticks 0 to {}, and not {}", directory_.string(), hashes.tick() - 1, wanted);
  return wanted;
}

void StoredRun::read_state(u64 tick, const std::function<void(engine::ParcelSource&)>& read) const {
  if (fs::exists(checkpoint_path(directory_, tick))) {
    try {
      CheckpointReader reader(checkpoint_path(directory_, tick));
      read(reader);
      if (reader.read_to_seal().tick == tick) return;
    } catch (const Damage&) {  // NOLINT(bugprone-empty-catch): looking for an earlier checkpoint reports it.
    }
  }
  const auto nearest = std::ranges::lower_bound(checkpoints_, tick, std::greater());
  const u64 next = rerun_ ? rerun_->simulation().next_tick() : 0;
  if (!rerun_ || next > tick + 1 || (nearest != checkpoints_.end() && *nearest >= next)) {
    rerun_.reset();
    rerun_ = std::make_unique<Rerun>(directory_, manifest_, rebuild(manifest_, models_), options_, tick);
  }
  rerun_->run_through(tick);
  read(*rerun_->simulation().state());
}

std::vector<Rows> StoredRun::tables(u64 tick, const std::vector<u32>& which) const {
  std::vector<Rows> result;
  const fs::path checkpoint = checkpoint_path(directory_, tick);
  const u64 likely_bytes = fs::exists(checkpoint) ? fs::file_size(checkpoint) : 0;
  read_state(tick, [&](engine::ParcelSource& state) { result = collect(manifest_, which, state, likely_bytes); });
  return result;
}

Names StoredRun::names() const { return manifest_.has_names ? Names::read(directory_) : Names{}; }

}  // namespace lockstep::record
