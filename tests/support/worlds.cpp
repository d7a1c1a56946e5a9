#include "tests/support/worlds.hpp"

#include <numeric>

#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"
#include "engine/schema/registry.hpp"
#include "engine/tick/simulation.hpp"
#include "record/import.hpp"
#include "tests/support/processes.hpp"

namespace lockstep::test {

using namespace engine;

std::string Layout::name() const {
  return fmt::format("{} slices (cuts {}), {} threads, {}, {}, chunks of {}", slices, cuts, threads, name_of(simd),
                     strict ? "strict" : "fused", chunk_rows);
}

std::vector<Layout> some_layouts() {
  const std::vector<Simd> sets = available_simd();
  return {{},
          {.slices = 2, .simd = sets.back()},
          {.slices = 3, .threads = 2, .simd = sets[sets.size() / 2], .chunk_rows = 7},
          {.slices = 7, .simd = sets.back(), .strict = true, .chunk_rows = 40, .cuts = 5}};
}

void under_each_layout(const std::function<void(const Layout&)>& check) {
  for (const Layout& layout : some_layouts()) {
    INFO(layout.name());
    check(layout);
  }
}

void check_everywhere(const std::function<void(Model&)>& define, u64 ticks,
                      const std::function<void(const World&)>& check, u64 seed) {
  std::vector<Hash> hashes;
  for (World plain(define, {}, {.seed = seed}); hashes.size() < ticks; hashes.push_back(plain.hash()))
    check(plain.step());
  std::vector<Layout> layouts = some_layouts();
  layouts.front().simd = available_simd().back();
  Dice dice(seed);
  for (const Layout& layout : layouts) {
    INFO(layout.name());
    World world(define, layout, {.seed = seed});
    for (const Hash& hash : hashes) {
      REQUIRE(world.step().hash() == hash);
      if (dice.below(3) == 0) world.reload(layouts[dice.below(layouts.size())]);
      if (dice.below(3) == 0) world.move_boundaries(1 + dice.below(1000));
    }
    check(world);
  }
}

double sum_of(const Numbers& numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0.0); }

const Definition& bundled(const std::string& name) {
  return registered_models()[index_by_name(registered_models(), name, "model")];
}

Values small(const std::string& name) {
  const std::map<std::string, Values> parameters{
      {"ecosystem", {{"creatures", "1500"}}},
      {"flocking", {{"birds", "700"}, {"density", "0.1"}}},
      {"life", {{"width", "50"}, {"height", "37"}}},
      {"epidemic", {{"people", "1500"}}},
      {"wolf-sheep", {{"width", "40"}, {"height", "30"}, {"sheep", "200"}, {"wolves", "60"}}},
      {"schelling", {{"width", "30"}, {"height", "40"}, {"agents", "1000"}, {"wanted", "14"}}},
      {"ising", {{"side", "70"}}},
      {"chemotaxis", {{"ants", "1500"}}},
      {"lennard-jones", {{"cells", "5"}}},
      {"evacuation", {{"people", "150"}}},
      {"sugarscape", {{"agents", "400"}}},
      {"layers", {{"people", "1500"}, {"beds", "1"}, {"testing", "0.1"}, {"beta", "0.04"}}},
      {"roads", {{"side", "12"}, {"cars", "300"}, {"closing", "0.2"}}}};
  return parameters.at(name);
}

World::World(const Definition& definition, const Layout& layout, const Start& start) : seed_(start.seed) {
  Settings settings{.values = start.parameters};
  for (const auto& table : start.tables) settings.loaded.push_back(table.first);
  schema_ = std::make_unique<Schema>(definition, settings);
  record::Facts files;
  std::optional<Folder> folder;
  if (!start.tables.empty()) folder.emplace();
  for (const auto& [table, text] : start.tables) files[table] = folder.value().write(table + ".csv", text);
  inputs_ = std::make_unique<Inputs>(record::load_inputs(*schema_, files).inputs);
  simulation_ = arrange(layout);
  simulation_->start(*inputs_);
  step();
}

World::~World() = default;

std::unique_ptr<Simulation> World::arrange(const Layout& layout) const {
  const Options options{.seed = seed_,
                        .threads = layout.threads,
                        .simd = layout.simd,
                        .barrier_policy = layout.strict ? BarrierPolicy::strict : BarrierPolicy::fused,
                        .hashing = true,
                        .logging = true,
                        .chunk_rows = layout.chunk_rows};
  return std::make_unique<Simulation>(
      *schema_, options,
      layout.cuts == 0 ? inputs_->partition(*schema_, layout.slices)
                       : random_partition(*schema_, inputs_->origin(*schema_), layout.slices, layout.cuts));
}

World& World::step(u64 ticks) {
  for (; ticks > 0; --ticks) {
    record_ = std::make_unique<TickRecord>(simulation_->step());
    lines_.insert(lines_.end(), record_->lines.begin(), record_->lines.end());
  }
  return *this;
}

void World::reload(const Layout& layout) {
  auto next = arrange(layout);
  REQUIRE(next->restore(*simulation_->state(), record_->tick) == hash());
  simulation_ = std::move(next);
}

void World::move_boundaries(u64 seed) {
  simulation_->repartition(
      random_partition(*schema_, inputs_->origin(*schema_), count_of(simulation_->slices()), seed));
}

u64 World::tick() const { return record_->tick; }

Hash World::hash() const { return record_->hash.value(); }

double World::series(const std::string& name) const {
  const std::vector<engine::Field> columns = series_columns(*schema_);
  const u32 column = index_by_name(columns, name, "column");
  if (is_missing(record_->series, column)) return std::numeric_limits<double>::quiet_NaN();
  return to_double(columns[column].scalar, &record_->series[column]);
}

Numbers World::column(const std::string& table_name, const std::string& name) const {
  const u32 index = index_by_name(schema_->tables, table_name, "table");
  const TableInfo& table = schema_->tables[index];
  const Rows rows = simulation_->gather(index);
  const auto presence = std::ranges::find(table.presences, name, &PresenceInfo::name);
  const u32 column = presence == table.presences.end() ? index_by_name(table.columns, name, "column") : none;
  Numbers values;
  for (u32 row = 0; row < rows.size(); ++row) {
    values.push_back(column == none ? std::min(table.presences_of(rows, row) & presence->bit, 1U)
                                    : to_double(table.columns[column].scalar, table.cell(rows, column, row)));
  }
  return values;
}

std::vector<Id> World::events(const std::string& kind) const {
  const EventKinds kinds(*schema_);
  std::vector<Id> ids;
  for (const EventBatch& batch : record_->events) {
    if (kinds.all()[batch.kind].name == kind) ids.insert(ids.end(), batch.ids.begin(), batch.ids.end());
  }
  return ids;
}

Numbers World::payloads(const std::string& name, const std::string& field) const {
  const EventKinds kinds(*schema_);
  Numbers values;
  for (const EventBatch& batch : record_->events) {
    const EventKind& kind = kinds.all()[batch.kind];
    if (kind.name != name) continue;
    const u32 index = index_by_name(kind.fields, field, "field");
    std::size_t offset = 0;
    for (const engine::Field& earlier : std::span(kind.fields).first(index)) offset += width_of(earlier.scalar);
    for (; offset < batch.payloads.size(); offset += kind.payload_bytes())
      values.push_back(to_double(kind.fields[index].scalar, &batch.payloads[offset]));
  }
  return values;
}

}  // namespace lockstep::test
