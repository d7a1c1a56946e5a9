#include "record/manifest.hpp"

#include "engine/base/errors.hpp"
#include "engine/observe/report.hpp"
#include "record/json_file.hpp"

namespace lockstep::record {
namespace {

using engine::EventKind;
using engine::refuse;
using engine::TableInfo;

constexpr const char* manifest_file = "manifest.json";
constexpr std::array kind_names{"entities", "lattice", "field", "network", "edges", "lookup"};
constexpr std::array change_names{"born", "left", "entered", "died", "emitted"};

Json table_to_json(const TableInfo& table) {
  Json optional = Json::array();
  for (const engine::ComponentInfo& part : table.components) {
    if (part.bit != 0)
      optional.push_back({{"first_column", part.first}, {"columns", part.count}, {"mark", std::countr_zero(part.bit)}});
  }
  return {{"name", table.name},
          {"kind", kind_names[static_cast<std::size_t>(table.kind)]},
          {"columns", fields_to_json(std::span(table.columns).first(table.presences_column()))},
          {"marks", engine::names_of(table.presences)},
          {"optional", optional}};
}

TableInfo table_from_json(const Json& json) {
  TableInfo table;
  table.name = json.at("name");
  const auto* const kind = std::ranges::find(kind_names, json.at("kind").get<std::string>());
  if (kind == kind_names.end()) refuse("table {} is of a kind that this release does not know", table.name);
  table.kind = static_cast<engine::TableKind>(kind - kind_names.begin());
  table.columns = fields_from_json(json.at("columns"));
  table.columns.push_back({"marks", engine::Scalar::u32});
  for (const Json& presence : json.at("marks"))
    table.presences.push_back({nullptr, presence, 1U << (table.presences.size() % 32)});
  for (const Json& part : json.at("optional")) {
    table.components.push_back(
        {nullptr, "", part.at("first_column"), part.at("columns"), table.presences.at(part.at("mark")).bit});
  }
  table.lay_out_state();
  return table;
}

Json event_to_json(const EventKind& kind) {
  return {{"change", change_names[static_cast<std::size_t>(kind.change)]},
          {"name", kind.name},
          {"table", kind.table},
          {"presence", kind.presence},
          {"fields", fields_to_json(kind.fields)}};
}

EventKind event_from_json(const Json& json) {
  const auto change = std::ranges::find(change_names, json.at("change").get<std::string>()) - change_names.begin();
  return {static_cast<EventKind::Change>(change), json.at("name"), json.at("table"), json.at("presence"),
          fields_from_json(json.at("fields"))};
}

Manifest manifest_from_json(const Json& json) {
  Manifest manifest;
  json.at("model").get_to(manifest.model);
  json.at("model_version").get_to(manifest.model_version);
  json.at("seed").get_to(manifest.seed);
  json.at("ticks").get_to(manifest.ticks);
  json.at("parameters").get_to(manifest.parameters);
  json.at("inputs").get_to(manifest.inputs);
  json.at("cell_size").get_to(manifest.cell_size);
  json.at("build").get_to(manifest.build);
  json.at("parent").get_to(manifest.parent);
  json.at("branch_tick").get_to(manifest.branch_tick);
  json.at("state").get_to(manifest.state);
  if (json.contains("snapshots")) manifest.snapshots = ticks_from_json(json.at("snapshots"));
  manifest.further_cell_sizes = json.value("further_cell_sizes", manifest.further_cell_sizes);
  manifest.branch_inputs = json.value("branch_inputs", manifest.branch_inputs);
  manifest.logged = json.value("logged", manifest.logged);
  manifest.has_names = json.value("has_names", false);
  manifest.code = json.value("code", manifest.code);
  manifest.rates = json.value("rates", manifest.rates);
  manifest.parent_code = json.value("parent_code", manifest.parent_code);
  manifest.series = fields_from_json(json.at("series"));
  for (const Json& table : json.at("tables")) manifest.tables.push_back(table_from_json(table));
  for (const Json& kind : json.at("events")) manifest.events.push_back(event_from_json(kind));
  return manifest;
}

}  // namespace

Facts this_build() { return {{"lockstep", LOCKSTEP_VERSION}, {"compiler", LOCKSTEP_COMPILER}, {"cpu", LOCKSTEP_CPU}}; }

Manifest::Manifest(const engine::Schema& schema, u64 run_seed, u64 run_ticks, Facts run_inputs)
    : model(schema.name),
      model_version(schema.spec.version),
      seed(run_seed),
      ticks(run_ticks),
      inputs(std::move(run_inputs)),
      cell_size(schema.spaces.empty() ? 0 : schema.spaces.front().cell_size),
      build(this_build()),
      state(schema.describe_state()),
      code(schema.describe_code()),
      rates(schema.describe_rates()),
      tables(schema.tables),
      series(engine::series_columns(schema)),
      events(engine::EventKinds(schema).all()) {
  for (std::size_t space = 1; space < schema.spaces.size(); ++space)
    further_cell_sizes.push_back(schema.spaces[space].cell_size);
  for (const auto& parameter : schema.spec.parameters) parameters[parameter.name] = parameter.value;
}

Manifest Manifest::read(const fs::path& directory) {
  const fs::path path = directory / manifest_file;
  if (!fs::is_regular_file(path)) refuse("{} holds no run: it has no {}", directory.string(), manifest_file);
  Manifest manifest;
  read_json_file(path, [&](const Json& json) { manifest = manifest_from_json(json); });
  return manifest;
}

void Manifest::write(const fs::path& directory) const {
  Json json{{"model", model},
            {"model_version", model_version},
            {"seed", seed},
            {"ticks", ticks},
            {"parameters", parameters},
            {"inputs", inputs},
            {"cell_size", cell_size},
            {"build", build},
            {"parent", parent},
            {"branch_tick", branch_tick},
            {"state", state},
            {"code", code},
            {"rates", rates},
            {"parent_code", parent_code},
            {"series", fields_to_json(series)},
            {"tables", Json::array()},
            {"events", Json::array()}};
  for (const TableInfo& table : tables) json["tables"].push_back(table_to_json(table));
  for (const EventKind& kind : events) json["events"].push_back(event_to_json(kind));
  if (!further_cell_sizes.empty()) json["further_cell_sizes"] = further_cell_sizes;
  if (!snapshots.empty()) json["snapshots"] = ticks_to_json(snapshots);
  if (!branch_inputs.empty()) json["branch_inputs"] = branch_inputs;
  if (!logged.empty()) json["logged"] = logged;
  if (has_names) json["has_names"] = true;
  write_json_file(directory / manifest_file, json);
  if (names) Names::write(directory, *names);
}

engine::Settings Manifest::settings() const {
  engine::Settings result{
      .values = parameters, .loaded = {}, .cell_size = cell_size, .further_cell_sizes = further_cell_sizes};
  for (const auto& input : inputs) result.loaded.push_back(input.first);
  return result;
}

// The first line has the model's version, which is no part of the shape.
std::optional<std::pair<std::string, std::string>> Manifest::difference_in_shape(const engine::Schema& schema) const {
  const std::vector<std::string> lines = schema.describe_state();
  return engine::first_difference(std::span(state).subspan(state.empty() ? 0 : 1), std::span(lines).subspan(1));
}

void Manifest::check_same_model(const engine::Schema& schema) const {
  if (const auto difference = difference_in_shape(schema)) refuse_executable(*difference);
  auto difference = engine::first_difference(state, schema.describe_state());
  if (!difference && !code.empty()) difference = engine::first_difference(code, schema.describe_code());
  if (!difference && !rates.empty()) difference = engine::first_difference(rates, schema.describe_rates());
  if (!difference) return;
  refuse(
      "the stored run has {} where this executable has {}. Use the executable that made the run; or to go on with this "
      "one, branch with `resume DIR --out NEW`",
      difference->first, difference->second);
}

void refuse_executable(const std::pair<std::string, std::string>& difference) {
  refuse(
      "the stored run has {} where this executable has {}. What was stored still exports; to compute more, use the "
      "executable that made the run",
      difference.first, difference.second);
}

}  // namespace lockstep::record
