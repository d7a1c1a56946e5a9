#include "cli/job.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <iostream>

#include "cli/machine.hpp"
#include "engine/base/errors.hpp"
#include "engine/schema/registry.hpp"
#include "record/import.hpp"

namespace lockstep::cli {
using engine::refuse;

namespace {

/// Splits TABLE.NAME. Either may have dots of its own, so the table is the longest loaded one that fits.
std::pair<std::string, std::string> split_table(const std::string& text, const record::Facts& files,
                                                std::string_view option, std::string_view form) {
  const auto file = std::find_if(files.rbegin(), files.rend(), [&](const auto& entry) {
    return text.starts_with(entry.first + '.') && text.size() > entry.first.size() + 1;
  });
  if (file == files.rend()) refuse("{} takes {}, for a table that --load names, and not '{}'", option, form, text);
  return {file->first, text.substr(file->first.size() + 1)};
}

}  // namespace

double estimated_bytes(const engine::Schema& schema) {
  constexpr double slack = 1.15, index_bytes = 8;
  double bytes = 0;
  for (const engine::TableInfo& table : schema.tables) {
    if (!table.loaded || table.is_lattice())
      bytes +=
          static_cast<double>(table.count) * (table.layout.row_bytes * slack + (table.in_space() ? index_bytes : 0));
  }
  return bytes;
}

void check_memory(const engine::Schema& schema) {
  if (const double bytes = estimated_bytes(schema), usable = usable_bytes(); bytes > usable) {
    refuse(
        "this world needs about {:.1f} GB of memory, and this machine allows {:.1f} GB; make it smaller, or spread it "
        "over several machines",
        bytes / 1e9, usable / 1e9);
  }
}

record::Facts split_pairs(const std::vector<std::string>& pairs, std::string_view option, std::string_view form) {
  record::Facts result;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) refuse("{} takes {}, not '{}'", option, form, pair);
    result[boost::trim_copy(pair.substr(0, equals))] = boost::trim_copy(pair.substr(equals + 1));
  }
  return result;
}

record::Facts files_of(const ModelArguments& model) {
  record::Facts files = split_pairs(model.loads, "--load", "TABLE=FILE");
  for (const auto& [table, path] : files) {
    if (path.empty()) refuse("--load {} is given no file", table);
  }
  return files;
}

void add_column_choices(const ModelArguments& model, const record::Facts& files, record::ColumnChoices& choices) {
  constexpr std::string_view form = "TABLE.COLUMN=HEADER";
  for (const auto& [key, header] : split_pairs(model.columns, "--column", form)) {
    if (header.empty()) refuse("--column {} is given no header or position", key);
    const auto [table, column] = split_table(key, files, "--column", form);
    choices[table].mapped[column] = header;
  }
  for (const std::string& text : model.ignored_columns) {
    const auto [table, header] = split_table(text, files, "--ignore-column", "TABLE.HEADER");
    choices[table].ignored.insert(header);
  }
  for (const std::string& table : model.text_ids) {
    if (!files.contains(table)) refuse("--text-ids takes a table that --load names, and not '{}'", table);
    choices[table].has_text_ids = true;
  }
}

std::unique_ptr<engine::Schema> build_schema(const std::string& model, engine::Settings settings) {
  const auto& models = engine::registered_models();
  auto schema =
      std::make_unique<engine::Schema>(models[engine::index_by_name(models, model, "model")], std::move(settings));
  static_cast<void>(engine::Schedule(*schema));  // It refuses a cycle now, before anything has been started.
  return schema;
}

std::unique_ptr<engine::Schema> build_schema(const ModelArguments& model) {
  engine::Settings settings{.values = split_pairs(model.settings, "--set", "KEY=VALUE"),
                            .places = model.setting_places};
  const record::Facts files = files_of(model);
  for (const auto& file : files) settings.loaded.push_back(file.first);
  record::ColumnChoices unused;
  add_column_choices(model, files, unused);  // `plan` reads no file, but refuses a mistake here as `run` does.
  return build_schema(model.name, std::move(settings));
}

Job prepare_job(const Arguments& arguments, bool is_local) {
  auto schema = build_schema(arguments.model);
  if (is_local) check_memory(*schema);
  if (!arguments.output.out.empty()) record::check_vacant(arguments.output.out);
  record::RunSpec spec{
      .model = schema->name,
      .settings = schema->settings,
      .inputs = {},
      .seed = arguments.run.seed.value_or(1),
      .ticks = arguments.run.ticks.value_or(schema->spec.default_ticks),
      .barrier_policy = arguments.run.strict ? engine::BarrierPolicy::strict : engine::BarrierPolicy::fused,
      .snapshots = arguments.run.snapshots,
      .logged = arguments.run.logged};
  static_cast<void>(engine::EventKinds(*schema, spec.logged));  // It refuses a kind that the model lacks.
  if (const std::set<u64>& at = spec.snapshots.at; !at.empty() && *at.rbegin() > spec.ticks)
    refuse("--snapshot-at {} is past the last tick, {}", *at.rbegin(), spec.ticks);
  const record::Facts files = files_of(arguments.model);
  record::ColumnChoices columns;
  add_column_choices(arguments.model, files, columns);
  record::Loaded loaded = record::load_inputs(*schema, files, {columns});
  spec.inputs = std::move(loaded.sources);
  if (std::string names = loaded.names.encode(); !names.empty())
    spec.names = std::make_shared<std::string>(std::move(names));
  return {std::move(spec), std::move(schema), std::move(loaded.inputs)};
}

engine::Options machine_options(const MachineArguments& machine, u32 processes) {
  return {.threads = machine.threads ? *machine.threads : std::max(usable_cpus() / processes, 1U),
          .simd = engine::parse_simd(machine.simd)};
}

record::Outputs outputs_of(const OutputArguments& output) {
  return {output.out, output.trace, output.hashes, output.is_silent ? nullptr : output.json ? &std::cerr : &std::cout};
}

}  // namespace lockstep::cli
