#include "cli/sweep_grid.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>

#include "cli/job.hpp"
#include "engine/base/errors.hpp"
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
    if (item.find(':') == std::string::npos) {
      axis.values.push_back(item);
    } else {
      add_range(name, item, axis.values);
    }
  }
  return axis;
}

/// All that the reading of input files depends on.
std::vector<std::string> shape_of(const engine::Schema& schema) {
  std::vector<std::string> shape = schema.describe_state();
  for (const engine::TableInfo& table : schema.tables)
    shape.push_back(fmt::format("{} {}", table.mortal, table.is_lattice()));
  return shape;
}

/// Keeps the schema whose layouts its rows point to.
struct Loaded {
  std::shared_ptr<const engine::Schema> schema;
  engine::Inputs inputs;
};

}  // namespace

void add_inputs(const ModelArguments& model, Sweep& sweep) {
  for (const auto& [table, path] : files_of(model)) sweep.files[table] = std::filesystem::absolute(path);
  add_column_choices(model, sweep.files, sweep.columns);
}

Sweep sweep_of(const Arguments& arguments) {
  Sweep sweep;
  sweep.model = arguments.model.name;
  sweep.parameters = split_pairs(arguments.model.settings, "--set", "KEY=VALUE");
  add_inputs(arguments.model, sweep);
  for (const std::string& option : arguments.sweep.varied) {
    const std::string& name = sweep.axes.emplace_back(axis_of(option)).name;
    if (sweep.parameters.contains(name)) refuse("{} is both set and varied", name);
    if (std::ranges::count(sweep.axes, name, &Sweep::Axis::name) > 1)
      refuse("{} is varied twice; list all its values in one --vary", name);
  }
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
    std::vector<std::string> values = sweep.axes[axis].values;
    std::ranges::sort(values);
    if (const auto repeat = std::ranges::adjacent_find(values); repeat != values.end())
      refuse("--vary {} has {} twice", sweep.axes[axis].name, *repeat);
  }
  load_first(sound_runs);
}

void SweepGrid::load_first(const std::vector<u64>& runs) {
  std::optional<std::string> first_fault;
  for (const u64 run : runs) {
    try {
      prepare(run);
      return;
    } catch (const UsageError& error) {
      first_fault = first_fault.value_or(error.what());
    }
  }
  throw UsageError(first_fault.value());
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
    const auto& parameter = named(axis.name);
    axis.scalar = engine::scalar_named(parameter.type);
    axis.values[sweep_.place_on(index, run)] = parameter.value;
  }
  const std::vector<engine::Field> columns = series_columns(schema);
  for (const engine::Field& column : columns) {
    const auto known = std::ranges::find(sweep_.series, column.name, &engine::Field::name);
    if (known == sweep_.series.end()) {
      sweep_.series.push_back(column);
    } else if (known->scalar != column.scalar) {
      refuse("the column {} changes its type within the sweep", column.name);
    }
  }
  const u64 ticks = sweep_.ticks.value_or(schema.spec.default_ticks);
  const record::Ticks& rows = sweep_.rows;
  if (!rows.at.empty() && *rows.at.rbegin() > ticks)
    refuse("--at {} is past the last tick, {}", *rows.at.rbegin(), ticks);
  if ((rows.at.size() + (rows.every == 0 ? 0 : ticks / rows.every) + 2) * (columns.size() + 1) > Sweep::most_values)
    refuse("each run would write over {} values; give a larger --every", Sweep::most_values);
}

// Files are read again only when a parameter changes the space or a table, and with that how they are checked.
ventilator::Setting SweepGrid::prepare(u64 run) {
  const std::shared_ptr<const engine::Schema> schema = build(run);
  std::vector<std::string> shape = shape_of(*schema);
  if (inputs_ && shape == shape_of_inputs_) return {schema, inputs_};
  if (refusals_.contains(shape)) throw UsageError(refusals_.at(shape));
  const auto warn_once = [&](const std::string& text) {
    if (!warnings_.contains(text)) record::log_warning(text);
    warnings_.insert(text);
  };
  record::Facts sources;
  std::shared_ptr<Loaded> loaded;
  try {
    loaded = std::make_shared<Loaded>(
        Loaded{schema, record::load_inputs(*schema, sweep_.files, sources, sweep_.columns, warn_once)});
  } catch (const UsageError& error) {
    refusals_[shape] = error.what();
    throw;
  }
  if (inputs_ && sources != sweep_.inputs) throw std::runtime_error("an input file has changed since the sweep began");
  sweep_.inputs = sources;
  inputs_ = {loaded, &loaded->inputs};
  shape_of_inputs_ = std::move(shape);
  return {schema, inputs_};
}

}  // namespace lockstep::cli
