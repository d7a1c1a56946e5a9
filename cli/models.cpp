#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/values.hpp"
#include "engine/schema/registry.hpp"

namespace lockstep::cli {
namespace {

std::size_t widest(const auto& items, auto text) {
  std::size_t width = 0;
  for (const auto& item : items) width = std::max(width, std::invoke(text, item).size());
  return width;
}

void print_parameters(const std::vector<detail::ParameterSpec>& parameters) {
  if (!parameters.empty()) fmt::print("\nParameters, for --set KEY=VALUE\n");
  for (const auto& parameter : parameters) {
    const bool unbounded = parameter.range == "finite";
    fmt::print("  {:<{}}  {:<{}}  {} ({}{})\n", parameter.name, widest(parameters, &detail::ParameterSpec::name),
               parameter.value, widest(parameters, &detail::ParameterSpec::value), parameter.help, parameter.type,
               unbounded ? "" : ", " + parameter.range);
  }
}

void print_tables(const std::vector<engine::TableInfo>& tables) {
  if (!tables.empty()) fmt::print("\nTables, for --load TABLE=FILE and export\n");
  for (const engine::TableInfo& table : tables) {
    std::vector<std::string> columns;
    for (u32 column = table.shows_ids() ? 0 : 1; column < table.presences_column(); ++column) {
      const engine::Field& field = table.columns[column];
      columns.push_back(fmt::format("{} {}", field.name, engine::name_of(field)));
      if (!field.enumerators.empty())
        columns.back() += fmt::format(" ({})", fmt::join(engine::names_of(field.enumerators), " | "));
    }
    fmt::print("  {:<{}}  {}", table.name, widest(tables, &engine::TableInfo::name), fmt::join(columns, ", "));
    if (!table.presences.empty()) fmt::print("; presence {}", fmt::join(engine::names_of(table.presences), ", "));
    fmt::print("\n");
  }
}

}  // namespace

int models_command(const Arguments& arguments) {
  const auto& models = engine::registered_models();
  if (arguments.model.name.empty()) {
    for (const Definition& model : models)
      fmt::print("{:<{}}  {}\n", model.name, widest(models, &Definition::name), model.summary);
    return 0;
  }
  const auto schema = build_schema(arguments.model);
  fmt::print("{}: {}\n", schema->name, schema->summary);
  print_parameters(schema->spec.parameters);
  print_tables(schema->tables);
  std::vector<std::string> series;
  for (const engine::Field& column : series_columns(*schema)) {
    const std::size_t end = column.name.find(':');
    const std::string name = end == std::string::npos ? column.name : column.name.substr(0, end) + " (in groups)";
    if (series.empty() || series.back() != name) series.push_back(name);
  }
  fmt::print("\nSeries\n  {}\n", fmt::join(series, ", "));
  return 0;
}

}  // namespace lockstep::cli
