#include "cli/sweep_grid.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>

#include "cli/job.hpp"
#include "engine/base/errors.hpp"
#include "engine/schema/registry.hpp"
#include "record/csv_reader.hpp"
#include "record/import.hpp"

namespace lockstep::cli {
namespace {

using engine::refuse;
using record::Sweep;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [=](char c) { return c == separator; });
  for (std::string& part : parts) boost::trim(part);
  return parts;
}

using Wide = __int128;

std::optional<Wide> whole_number(const std::string& text) {
  if (u64 number = 0; engine::parse_scalar(engine::Scalar::u64, text, &number)) return number;
  if (i64 number = 0; engine::parse_scalar(engine::Scalar::i64, text, &number)) return number;
  return std::nullopt;
}

[[noreturn]] void refuse_range(const std::string& name, const std::string& range) {
  refuse("--vary {} has '{}', but a range is FIRST:LAST:STEP, with a step that leads from the first to the last", name,
         range);
}

void check_room(const std::string& name, double steps, const std::vector<std::string>& values) {
  if (steps + static_cast<double>(values.size()) >= Sweep::most_runs)
    refuse("--vary {} has over {} values", name, Sweep::most_runs);
}

void add_real_range(const std::string& name, const std::string& range, std::vector<std::string>& values) {
  const std::vector<std::string> parts = split(range, ':');
  std::array<double, 3> numbers{0, 0, 1};
  bool is_read = parts.size() <= numbers.size();
  for (std::size_t part = 0; is_read && part < parts.size(); ++part)
    is_read = engine::parse_scalar(engine::Scalar::f64, parts[part], &numbers[part]);
  const auto [first, last, step] = numbers;
  const double steps = std::floor((last - first) / step + 1e-9);
  if (!is_read || !std::isfinite(steps) || !std::isfinite(step) || steps < 0) refuse_range(name, range);
  if (parts.size() == 2 && std::abs(first + steps - last) > 1e-9)
    refuse("--vary {} has '{}', but steps of 1 do not reach {}; write FIRST:LAST:STEP", name, range, parts[1]);
  check_room(name, steps, values);
  // Rounded to the digits that the range itself has, so that 0.1 + 0.2 is 0.3.
  const int places =
      14 - static_cast<int>(std::floor(std::log10(std::max({std::abs(first), std::abs(last), std::abs(step)}))));
  for (u64 index = 0; index <= static_cast<u64>(steps); ++index) {
    double value = first + static_cast<double>(index) * step;
    engine::parse_scalar(engine::Scalar::f64, fmt::format("{:.{}f}", value, std::max(places, 0)), &value);
    // From 2^53 on it may have been rounded, and with an exponent a whole parameter will not take it.
    values.push_back(std::abs(value) < 0x1p53 ? fmt::to_string(value + 0.0) : fmt::format("{:.16e}", value));
  }
}

void add_range(const std::string& name, const std::string& range, std::vector<std::string>& values) {
  const std::vector<std::string> parts = split(range, ':');
  const std::optional<Wide> first = whole_number(parts[0]);
  const std::optional<Wide> last = whole_number(parts[1]);
  const std::optional<Wide> step = whole_number(parts.size() > 2 ? parts[2] : "1");
  if (!first || !last || !step) return add_real_range(name, range, values);
  if (parts.size() > 3 || *step == 0 || (*step > 0 ? *last < *first : *last > *first)) refuse_range(name, range);
  const Wide steps = (*last - *first) / *step;
  check_room(name, static_cast<double>(steps), values);
  for (Wide index = 0; index <= steps; ++index) values.push_back(fmt::format("{}", *first + index * *step));
}

Sweep::Axis axis_of(const std::string& option) {
  const auto [name, list] = *split_pairs({option}, "--vary", "KEY=A,B,C or KEY=FIRST:LAST:STEP").begin();
  Sweep::Axis axis{name};
  for (const std::string& item : split(list, ',')) {
    if (item.find(':') == std::string::npos || name.starts_with(Sweep::load_prefix)) {
      axis.values.push_back(item);
    } else {
      add_range(name, item, axis.values);
    }
  }
  return axis;
}

/// Files are named from `folder`.
void find_files(Sweep::Axis& axis, const std::filesystem::path& folder) {
  if (!axis.name.starts_with(Sweep::load_prefix)) return;
  axis.is_text = true;
  for (const std::string& value : axis.values) axis.paths.push_back(std::filesystem::absolute(folder / value));
}

/// An axis for each column of a file, which change together.
std::vector<Sweep::Axis> read_points(const std::filesystem::path& path, const std::string& model) {
  const auto& models = engine::registered_models();
  Model declared({});
  record::WantedNames wanted;
  try {
    models[engine::index_by_name(models, model, "model")].define(declared);
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): its names only help to find the header.
  }
  wanted.optional = engine::names_of(std::move(declared).finish().parameters);
  record::CsvReader csv(path, wanted, record::log_warning);
  std::vector<Sweep::Axis> axes;
  std::vector<std::size_t> fields;
  for (std::size_t field = 0; field < csv.header().names.size(); ++field) {
    const std::string& name = csv.header().names[field];
    if (name.empty()) continue;
    const auto known = std::ranges::find(wanted.optional, record::plain_name(name), record::plain_name);
    const bool is_respelt = known != wanted.optional.end() && std::ranges::count(wanted.optional, name) == 0;
    axes.push_back({.name = is_respelt ? *known : name, .follows = !axes.empty()});
    fields.push_back(field);
  }
  csv.read([&](record::Record point) {
    if (!axes.empty() && axes.front().values.size() == Sweep::most_runs)
      csv.refuse_at(csv.line(), "there are too many points");
    for (std::size_t index = 0; index < axes.size(); ++index) {
      std::string text(point[fields[index]]);
      if (text.empty()) csv.refuse_field(fields[index], "it is empty");
      if (double number = 0; text.find(',') != std::string::npos && record::is_value(text)) {
        csv.parse(fields[index], engine::Scalar::f64, &number);
        text = fmt::to_string(number);
      }
      axes[index].values.push_back(std::move(text));
    }
  });
  if (axes.empty() || axes.front().values.empty())
    refuse("{} needs a header of parameters, and a row for each point", path.string());
  for (Sweep::Axis& axis : axes) find_files(axis, path.parent_path());
  return axes;
}

/// All that the reading of input files depends on.
std::vector<std::string> shape_of(const engine::Schema& schema) {
  std::vector<std::string> shape = schema.describe_state();
  for (const engine::TableInfo& table : schema.tables)
    shape.push_back(fmt::format("{} {}", table.mortal, table.is_lattice()));
  return shape;
}

/// Keeps the schema whose layouts its rows point to.
struct KeptInputs {
  std::shared_ptr<const engine::Schema> schema;
  engine::Inputs inputs;
};

}  // namespace

void add_inputs(const ModelArguments& model, Sweep& sweep) {
  for (const auto& [table, path] : files_of(model)) sweep.files[table] = std::filesystem::absolute(path);
  add_column_choices(model, sweep.files_of(0), sweep.columns);
}

Sweep sweep_of(const Arguments& arguments) {
  Sweep sweep;
  sweep.model = arguments.model.name;
  sweep.parameters = split_pairs(arguments.model.settings, "--set", "KEY=VALUE");
  if (!arguments.sweep.points.empty()) sweep.axes = read_points(arguments.sweep.points, sweep.model);
  // Files change most slowly, so that each is read once.
  for (const std::string& option : arguments.sweep.varied) {
    Sweep::Axis axis = axis_of(option);
    find_files(axis, "");
    sweep.axes.insert(axis.loads() ? sweep.axes.begin() : sweep.axes.end(), axis);
  }
  add_inputs(arguments.model, sweep);
  for (const Sweep::Axis& axis : sweep.axes) {
    if (sweep.parameters.contains(axis.name) || (axis.loads() && sweep.files.contains(axis.table())))
      refuse("{} is both set and varied", axis.name);
    if (std::ranges::count(sweep.axes, axis.name, &Sweep::Axis::name) > 1)
      refuse("{} is varied twice; list all its values in one --vary", axis.name);
  }
  sweep.average_from = arguments.sweep.average_from.value_or(Sweep::no_averages);
  sweep.first_seed = arguments.run.seed.value_or(1);
  sweep.seeds = arguments.sweep.seeds.value_or(1);
  if (sweep.seeds - 1 > ~u64{0} - sweep.first_seed)
    refuse("{} seeds from {} go past the largest, {}", sweep.seeds, sweep.first_seed, ~u64{0});
  sweep.ticks = arguments.run.ticks;
  sweep.rows = arguments.extract.chosen;
  if (sweep.runs() > Sweep::most_runs) refuse("this sweep has over {} runs, which is the limit", Sweep::most_runs);
  return sweep;
}

SweepGrid::SweepGrid(Sweep& sweep, const std::map<std::string, std::string>& places) : sweep_(sweep), places_(places) {
  // For each value of each axis: nothing until it has been tried, and then why it failed, or "" once it has not.
  std::vector<std::vector<std::optional<std::string>>> faults;
  for (const Sweep::Axis& axis : sweep.axes) faults.emplace_back(axis.values.size());
  std::vector<u64> sound_runs;
  sweep.series.clear();
  for (u64 run = 0; run < sweep.runs(); run += sweep.seeds) {
    std::string fault;
    std::unique_ptr<engine::Schema> schema;
    try {
      schema = build(run);
    } catch (const UsageError& error) {
      if (sweep.axes.empty()) throw;
      fault = error.what();
    }
    if (schema) note(*schema, run);
    if (schema) sound_runs.push_back(run);
    for (std::size_t axis = 0; axis < faults.size(); ++axis) {
      std::optional<std::string>& known = faults[axis][sweep.place_on(axis, run)];
      if (!known || schema) known = fault;
    }
  }
  for (std::size_t axis = 0; axis < faults.size(); ++axis) {
    for (const std::optional<std::string>& fault : faults[axis]) {
      if (!fault.value().empty()) throw UsageError(*fault);
    }
    if (sweep.axes[axis].follows || (axis + 1 < faults.size() && sweep.axes[axis + 1].follows)) continue;
    std::vector<std::string> values = sweep.axes[axis].values;
    std::ranges::sort(values);
    if (const auto repeat = std::ranges::adjacent_find(values); repeat != values.end())
      refuse("--vary {} has {} twice", sweep.axes[axis].name, *repeat);
  }
  load_first(sound_runs);
}

// Each file is read now, so that a mistake in one ends the sweep before it begins, and its checksum is stored.
void SweepGrid::load_first(const std::vector<u64>& runs) {
  std::map<std::pair<std::string, std::string>, std::string> faults;  // For each file: why it has not loaded, or "".
  for (const u64 run : runs) {
    const record::Facts files = sweep_.files_of(run);
    const auto has_loaded = [&](const auto& file) { return faults.contains(file) && faults.at(file).empty(); };
    if (std::ranges::all_of(files, has_loaded)) continue;
    std::string fault;
    try {
      prepare(run);
    } catch (const UsageError& error) {
      fault = error.what();
    }
    for (const auto& file : files) {
      if (fault.empty() || !faults.contains(file)) faults[file] = fault;
    }
  }
  for (const auto& [file, fault] : faults) {
    if (!fault.empty()) throw UsageError(fault);
  }
  sweep_.inputs = sources_;
}

std::unique_ptr<engine::Schema> SweepGrid::build(u64 run) const {
  engine::Settings settings = sweep_.settings_of(run);
  settings.places = places_;
  return build_schema(sweep_.model, std::move(settings));
}

void SweepGrid::note(const engine::Schema& schema, u64 run) {
  sweep_.model_version = schema.spec.version;
  const std::vector<std::string> code = schema.describe_code();
  rules_digest_ = engine::hash_text(fmt::format("{} {}", rules_digest_, fmt::join(code, "\n")));
  sweep_.code = {code.back(), fmt::format("rules with digest {:016x}", rules_digest_)};
  most_bytes_ = std::max(most_bytes_, estimated_bytes(schema));
  const auto named = [&](const std::string& name) -> const auto& {
    return schema.spec.parameters[engine::index_by_name(schema.spec.parameters, name, "parameter")];
  };
  // In one spelling, so that a sweep goes on however its values are typed.
  for (auto& [name, value] : sweep_.parameters) value = named(name).value;
  for (std::size_t index = 0; index < sweep_.axes.size(); ++index) {
    Sweep::Axis& axis = sweep_.axes[index];
    if (axis.loads()) continue;
    const auto& parameter = named(axis.name);
    axis.is_text = parameter.type == "day";
    if (!axis.is_text) axis.scalar = engine::scalar_named(parameter.type);
    axis.values[sweep_.place_on(index, run)] = parameter.value;
  }
  const std::vector<engine::Field> columns = sweep_.columns_of(schema);
  for (const engine::Field& column : columns) {
    const auto [known, is_new] = columns_.try_emplace(column.name, column.scalar);
    if (is_new) sweep_.series.push_back(column);
    if (known->second != column.scalar) refuse("the column {} changes its type within the sweep", column.name);
  }
  const u64 ticks = sweep_.ticks.value_or(schema.spec.default_ticks);
  const record::Ticks& rows = sweep_.rows;
  if (!rows.at.empty() && *rows.at.rbegin() > ticks)
    refuse("--at {} is past the last tick, {}", *rows.at.rbegin(), ticks);
  if (sweep_.average_from != Sweep::no_averages && sweep_.average_from > ticks)
    refuse("--average-from {} is past the last tick, {}", sweep_.average_from, ticks);
  if ((rows.at.size() + (rows.every == 0 ? 0 : ticks / rows.every) + 2) * (columns.size() + 1) > Sweep::most_values)
    refuse("each run would write over {} values; give a larger --every", Sweep::most_values);
}

// Files are read again only when a parameter changes the space or a table, and with that how they are checked.
ventilator::Setting SweepGrid::prepare(u64 run) {
  const std::shared_ptr<const engine::Schema> schema = build(run);
  const record::Facts files = sweep_.files_of(run);
  std::vector<std::string> shape = shape_of(*schema);
  for (const auto& [table, path] : files) shape.push_back(path);
  if (inputs_ && shape == shape_of_inputs_) return {schema, inputs_};
  if (refusals_.contains(shape)) throw UsageError(refusals_.at(shape));
  const auto warn_once = [&](const std::string& text) {
    if (!warnings_.contains(text)) record::log_warning(text);
    warnings_.insert(text);
  };
  record::Facts sources;
  std::shared_ptr<KeptInputs> loaded;
  try {
    record::Loaded read = record::load_inputs(*schema, files, {sweep_.columns, warn_once});
    sources = std::move(read.sources);
    loaded = std::make_shared<KeptInputs>(KeptInputs{schema, std::move(read.inputs)});
  } catch (const UsageError& error) {
    refusals_[shape] = error.what();
    throw;
  }
  for (std::size_t index = 0; index < sweep_.axes.size(); ++index) {
    const Sweep::Axis& axis = sweep_.axes[index];
    if (!axis.loads()) continue;
    auto source = sources.extract(axis.table());
    source.key() += ' ' + axis.values[sweep_.place_on(index, run)];
    sources.insert(std::move(source));
  }
  for (const auto& [name, source] : sources) {
    if (sources_.try_emplace(name, source).first->second != source)
      throw std::runtime_error("an input file has changed since the sweep began");
  }
  inputs_ = {loaded, &loaded->inputs};
  shape_of_inputs_ = std::move(shape);
  return {schema, inputs_};
}

}  // namespace lockstep::cli
