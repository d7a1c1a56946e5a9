// Starts a new run from a tick of a stored one.
#include "engine/base/errors.hpp"
#include "engine/storage/new_rows.hpp"
#include "record/run_writer.hpp"
#include "record/stored_run.hpp"

namespace lockstep::record {
namespace {

using engine::refuse;

void check_branch(const Manifest& manifest, const engine::Schema& original, const engine::Schema& schema) {
  if (!std::ranges::equal(schema.tables, original.tables, {}, &engine::TableInfo::count, &engine::TableInfo::count))
    refuse("a branch keeps its entities, so it cannot change how many there are at the start");
  // A run of release 0.1.0 does not store its rates. A new pipeline does no harm.
  const std::vector<std::string> rates = schema.describe_rates();
  for (const std::string& rate : manifest.rates.empty() ? original.describe_rates() : manifest.rates) {
    if (std::ranges::count(rates, rate) == 0)
      refuse("a branch cannot change a rate, since its clock would jump; the stored run has \"{}\"", rate);
  }
  if (engine::EventKinds(schema).all().size() != manifest.events.size())
    refuse("a branch cannot change which events the model has");
}

/// A world in which some tables have other rows.
class Replaced : public engine::ParcelSource {
 public:
  Replaced(std::unique_ptr<engine::ParcelSource> world, const engine::Inputs& rows, const std::set<u32>& tables)
      : world_(std::move(world)), rows_(rows), tables_(tables) {}

  std::optional<engine::Parcel> next() override {
    while (std::optional<engine::Parcel> parcel = world_->next()) {
      if (parcel->kind != engine::Parcel::Kind::rows || !tables_.contains(parcel->subject)) return parcel;
    }
    while (std::optional<engine::Parcel> parcel = rows_.next()) {
      if (tables_.contains(parcel->subject)) return parcel;
    }
    return std::nullopt;
  }

 private:
  std::unique_ptr<engine::ParcelSource> world_;
  engine::InputSource rows_;
  const std::set<u32>& tables_;
};

/// Loads the files, and the model's own lookup tables if their rows have changed. Returns which tables it has filled.
std::set<u32> load_changes(const engine::Schema& original, const engine::Schema& schema,
                           const engine::Simulation& parent, const Branching& changes, Loaded& loaded) {
  std::set<u32> tables;
  for (u32 index = 0; index < schema.tables.size(); ++index) {
    if (schema.tables[index].loaded || schema.spec.tables[index].rows == original.spec.tables[index].rows) continue;
    loaded.inputs.tables[index] = lookup_rows(schema.tables[index], schema.spec.tables[index].rows);
    tables.insert(index);
  }
  for (const auto& [name, path] : changes.files) {
    const u32 index = schema.find_loaded(name).first;
    const engine::TableInfo& table = schema.tables[index];
    if (table.kind == engine::TableKind::entities)
      refuse("a branch keeps its entities, so it cannot load {}; it can load lookup tables, fields and networks", name);
    for (const u32 needed : {table.is_lattice() ? index : engine::none, table.ends[0], table.ends[1]}) {
      if (needed != engine::none) loaded.inputs.tables[needed] = parent.gather(needed);
    }
    tables.insert(index);
  }
  load_into(loaded, schema, changes.files, changes.loading);
  return tables;
}

}  // namespace

void StoredRun::branch(u64 tick, const fs::path& into, const Branching& changes) const {
  check_vacant(into);
  if (changes.ticks < tick) refuse("--ticks is the total, so it cannot be below --from {}", tick);
  const auto schema = rebuild(manifest_, models_, changes.parameters);
  const std::shared_ptr original = rebuild(manifest_, models_);
  check_branch(manifest_, *original, *schema);
  Rerun rerun(directory_, manifest_, original, options_, tick);
  rerun.run_through(tick);

  Loaded loaded{.inputs = engine::Inputs(*schema), .names = names()};
  const std::set<u32> replaced = load_changes(*original, *schema, rerun.simulation(), changes, loaded);
  std::optional<engine::Simulation> changed;
  std::optional<engine::Hash> changed_hash;
  if (!replaced.empty()) {
    Replaced world(rerun.simulation().state(), loaded.inputs, replaced);
    changed_hash = changed.emplace(*schema, options_, engine::even_partition(*schema, {}, 1)).restore(world, tick);
  }

  Manifest manifest(*schema, changes.seed.value_or(manifest_.seed), changes.ticks, manifest_.inputs);
  manifest.parent = directory_.string();
  manifest.parent_code = manifest_.code;
  manifest.branch_tick = tick;
  manifest.branch_inputs = loaded.sources;
  manifest.snapshots = manifest_.snapshots;
  manifest.logged = manifest_.logged;
  if (std::string encoded = loaded.names.encode(); !encoded.empty())
    manifest.names = std::make_shared<std::string>(std::move(encoded));
  manifest.has_names = manifest.names != nullptr;
  RunWriter writer(into, *schema, manifest);
  std::array logs{LogReader(directory_, hashes_log), LogReader(directory_, series_log),
                  LogReader(directory_, events_log)};
  try {
    for (u64 earlier = 0; earlier <= tick; ++earlier) {
      auto series = logs[series_log].next_series(manifest_);
      auto events = logs[events_log].next_events(manifest_);
      auto hash = logs[hashes_log].next_hash();
      if (!series || !events || !hash)
        throw Damage(fmt::format("the logs of {} end before tick {}", directory_.string(), earlier));
      if (earlier == tick && changed) {
        hash = changed_hash;
        for (const u32 table : replaced)
          (*series)[table] =
              changed->slices().front().state().stores[table].row_count() / schema->tables[table].copies();
      }
      writer.add({.tick = earlier, .hash = hash, .series = std::move(*series), .events = std::move(*events)});
    }
    writer.save(*(changed ? *changed : rerun.simulation()).state());
  } catch (const std::exception&) {
    vacate(into);  // Half a branch can neither be resumed nor made again.
    throw;
  }
}

}  // namespace lockstep::record
