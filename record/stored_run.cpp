#include "record/stored_run.hpp"

#include "engine/base/errors.hpp"
#include "record/run_writer.hpp"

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

void StoredRun::branch(u64 tick, const fs::path& into, const Facts& changes, u64 ticks) const {
  check_vacant(into);
  if (ticks < tick) refuse("--ticks is the total, so it cannot be below --from {}", tick);
  const auto schema = rebuild(manifest_, models_, changes);
  const auto counts = [](const engine::Schema& model) {
    std::vector<u64> rows;
    for (const engine::TableInfo& table : model.tables) rows.push_back(table.count);
    return rows;
  };
  const std::shared_ptr original = rebuild(manifest_, models_);
  if (counts(*schema) != counts(*original))
    refuse("a branch keeps its entities, so it cannot change how many there are at the start");
  // A run of release 0.1.0 does not store its rates. A new pipeline does no harm.
  const std::vector<std::string> rates = schema->describe_rates();
  for (const std::string& rate : manifest_.rates.empty() ? original->describe_rates() : manifest_.rates) {
    if (std::ranges::count(rates, rate) == 0)
      refuse("a branch cannot change a rate, since its clock would jump; the stored run has \"{}\"", rate);
  }
  Rerun rerun(directory_, manifest_, original, options_, tick);
  rerun.run_through(tick);

  Manifest manifest(*schema, manifest_.seed, ticks, manifest_.inputs);
  manifest.parent = directory_.string();
  manifest.parent_code = manifest_.code;
  manifest.branch_tick = tick;
  manifest.snapshots = manifest_.snapshots;
  if (manifest.events.size() != manifest_.events.size()) refuse("a branch cannot change which events the model has");
  RunWriter writer(into, *schema, manifest);
  std::array logs{LogReader(directory_, hashes_log), LogReader(directory_, series_log),
                  LogReader(directory_, events_log)};
  try {
    for (u64 earlier = 0; earlier <= tick; ++earlier) {
      auto series = logs[series_log].next_series(manifest_);
      auto events = logs[events_log].next_events(manifest_);
      const auto hash = logs[hashes_log].next_hash();
      if (!series || !events || !hash)
        throw Damage(fmt::format("the logs of {} end before tick {}", directory_.string(), earlier));
      writer.add({.tick = earlier, .hash = hash, .series = std::move(*series), .events = std::move(*events)});
    }
    writer.save(*rerun.simulation().state());
  } catch (const std::exception&) {
    vacate(into);  // Half a branch can neither be resumed nor made again.
    throw;
  }
}

}  // namespace lockstep::record
