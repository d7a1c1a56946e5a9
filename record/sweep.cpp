#include "record/sweep.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/bytes.hpp"
#include "engine/base/errors.hpp"
#include "engine/schema/series.hpp"
#include "record/import.hpp"
#include "record/json_file.hpp"

namespace lockstep::record {
namespace {

constexpr const char* sweep_file = "sweep.json";

Json to_json(const Sweep& sweep) {
  Json axes = Json::array();
  Json paths = Json::object();
  for (const Sweep::Axis& axis : sweep.axes) {
    axes.push_back(
        {{"name", axis.name}, {"type", axis.is_text ? "text" : engine::name_of(axis.scalar)}, {"values", axis.values}});
    if (axis.follows) axes.back()["follows"] = true;
    if (axis.loads()) paths[axis.name] = axis.paths;
  }
  Json json{{"model", sweep.model},
            {"model_version", sweep.model_version},
            {"code", sweep.code},
            {"cell_size", sweep.cell_size},
            {"parameters", sweep.parameters},
            {"files", sweep.files},
            {"inputs", sweep.inputs},
            {"axes", axes},
            {"first_seed", sweep.first_seed},
            {"seeds", sweep.seeds},
            {"ticks", sweep.ticks ? Json(*sweep.ticks) : Json()},
            {"rows", ticks_to_json(sweep.rows)},
            {"series", fields_to_json(sweep.series)}};
  for (const auto& [table, choice] : sweep.columns)
    json["columns"][table] = {
        {"mapped", choice.mapped}, {"ignored", choice.ignored}, {"text_ids", choice.has_text_ids}};
  json["paths"] = paths;
  json["average_from"] = sweep.average_from == Sweep::no_averages ? Json() : Json(sweep.average_from);
  return json;
}

Sweep sweep_from_json(const Json& json) {
  Sweep sweep;
  json.at("model").get_to(sweep.model);
  json.at("model_version").get_to(sweep.model_version);
  sweep.code = json.value("code", sweep.code);
  sweep.cell_size = json.value("cell_size", engine::Settings::widest_cells);
  json.at("parameters").get_to(sweep.parameters);
  json.at("files").get_to(sweep.files);
  json.at("inputs").get_to(sweep.inputs);
  const Json paths = json.value("paths", Json::object());
  for (const Json& axis : json.at("axes")) {
    const std::string name = axis.at("name"), type = axis.at("type");
    sweep.axes.push_back({name, type == "text" ? engine::Scalar::f64 : engine::scalar_named(type), axis.at("values"),
                          type == "text", axis.value("follows", false), paths.value(name, std::vector<std::string>())});
  }
  if (!json.value("average_from", Json()).is_null()) sweep.average_from = json.at("average_from");
  json.at("first_seed").get_to(sweep.first_seed);
  json.at("seeds").get_to(sweep.seeds);
  if (!json.at("ticks").is_null()) sweep.ticks = json.at("ticks").get<u64>();
  sweep.rows = ticks_from_json(json.at("rows"));
  sweep.series = fields_from_json(json.at("series"));
  const Json columns = json.value("columns", Json::object());
  for (const auto& item : columns.items()) {
    item.value().at("mapped").get_to(sweep.columns[item.key()].mapped);
    item.value().at("ignored").get_to(sweep.columns[item.key()].ignored);
    sweep.columns[item.key()].has_text_ids = item.value().value("text_ids", false);
  }
  return sweep;
}

std::vector<std::byte> encode_outcome(const Outcome& outcome) {
  std::vector<std::byte> bytes;
  engine::append_bytes(bytes,
                       std::array<u64, 4>{outcome.run, outcome.hash.low, outcome.hash.high, outcome.columns.size()});
  engine::append_bytes(bytes, outcome.columns);
  engine::append_text(bytes, outcome.error);
  engine::append_bytes(bytes, outcome.rows);
  return bytes;
}

Outcome decode_outcome(std::span<const std::byte> bytes) {
  engine::ByteReader reader(bytes);
  Outcome outcome{.run = reader.take<u64>(), .hash = {reader.take<u64>(), reader.take<u64>()}};
  reader.take_into(outcome.columns, reader.take<u64>());
  outcome.error = reader.take_text();
  reader.take_into(outcome.rows, reader.size() / sizeof(u64));
  return outcome;
}

/// Takes a row with its tick, and a place among the outcome's columns.
bool is_missing(const Outcome& outcome, std::span<const u64> row, std::size_t place) {
  return outcome.columns.back() == engine::none && engine::is_missing(row.subspan(1), place);
}

/// The columns marked in `as_floats` can hold a NaN.
std::vector<Column> header_of(const Sweep& sweep, const std::vector<bool>& as_floats, std::size_t longest_error) {
  std::vector<Column> rest{{"seed"}, {"tick"}};
  for (std::size_t column = 0; column < sweep.series.size(); ++column) {
    const engine::Field& field = sweep.series[column];
    rest.push_back({field.name, as_floats[column] ? engine::Scalar::f64 : field.scalar});
  }
  rest.push_back(Column::text("hash", engine::Hash{}.hex().size()));
  rest.push_back(Column::text("error", longest_error));
  std::vector<Column> header{{"run"}};
  for (const Sweep::Axis& axis : sweep.axes) {
    const bool clashes = axis.name == "run" || std::ranges::count(rest, axis.name, &Column::name) != 0;
    header.push_back({clashes ? "set_" + axis.name : axis.name, axis.scalar});
    for (const std::string& value : axis.values)
      header.back().letters = std::max(header.back().letters, axis.is_text ? value.size() : 0);
  }
  header.insert(header.end(), rest.begin(), rest.end());
  return header;
}

/// `row` is empty for a run that failed.
void write_row(const Sweep& sweep, const Outcome& outcome, std::span<const u64> row, bool is_last, TableWriter& out) {
  out.add_number(outcome.run);
  for (std::size_t index = 0; index < sweep.axes.size(); ++index) {
    const Sweep::Axis& axis = sweep.axes[index];
    const std::string& text = axis.values[sweep.place_on(index, outcome.run)];
    if (axis.is_text) {
      out.add_text(text);
      continue;
    }
    u64 value = 0;
    engine::parse_scalar(axis.scalar, text, &value);
    out.add(axis.scalar, &value);
  }
  out.add_number(sweep.seed_of(outcome.run));
  if (row.empty()) {
    out.add_blank();
  } else {
    out.add_number(row[0]);
  }
  for (u32 column = 0; column < sweep.series.size(); ++column) {
    const bool is_in_place = column < outcome.columns.size() && outcome.columns[column] == column;
    const auto own =
        is_in_place ? column
                    : static_cast<std::size_t>(std::ranges::find(outcome.columns, column) - outcome.columns.begin());
    if (row.empty() || own == outcome.columns.size() || is_missing(outcome, row, own)) {
      out.add_blank();
    } else {
      out.add(sweep.series[column].scalar, &row[1 + own]);
    }
  }
  out.add_text(is_last ? outcome.hash.hex() : "");
  out.add_text(outcome.error);
  out.end_row();
}

}  // namespace

bool Sweep::is_in(const fs::path& directory) { return fs::exists(directory / sweep_file); }

Sweep Sweep::read(const fs::path& directory) {
  Sweep sweep;
  read_json_file(directory / sweep_file, [&](const Json& json) { sweep = sweep_from_json(json); });
  return sweep;
}

u64 Sweep::runs() const {
  u64 count = std::min(seeds, most_runs + 1);
  for (const Axis& axis : axes) count = std::min(count * (axis.follows ? 1 : axis.values.size()), most_runs + 1);
  return count;
}

std::size_t Sweep::place_on(std::size_t axis, u64 run) const {
  u64 combination = run / seeds;
  for (const Axis& later : std::span(axes).subspan(axis + 1)) combination /= later.follows ? 1 : later.values.size();
  return combination % axes[axis].values.size();
}

engine::Settings Sweep::settings_of(u64 run) const {
  engine::Settings settings{.values = parameters, .cell_size = cell_size};
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis].loads()) settings.values[axes[axis].name] = axes[axis].values[place_on(axis, run)];
  }
  for (const auto& file : files_of(run)) settings.loaded.push_back(file.first);
  return settings;
}

Facts Sweep::files_of(u64 run) const {
  Facts all = files;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].loads()) all[axes[axis].table()] = axes[axis].paths[place_on(axis, run)];
  }
  return all;
}

std::vector<engine::Field> Sweep::columns_of(const engine::Schema& schema) const {
  std::vector<engine::Field> all = series_columns(schema);
  for (std::size_t column = 0, count = all.size(); average_from != no_averages && column < count; ++column)
    all.push_back({"mean." + all[column].name, engine::Scalar::f64});
  return all;
}

std::string Sweep::describe(u64 run) const {
  std::string options;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const Axis& axis = axes[index];
    options += fmt::format("--{} {}={} ", axis.loads() ? "load" : "set", axis.loads() ? axis.table() : axis.name,
                           axis.values[place_on(index, run)]);
  }
  return fmt::format("{}--seed {}", options, seed_of(run));
}

Outcomes::Outcomes(const fs::path& directory, const Sweep& sweep)
    : path_(directory / "outcomes"), sweep_(sweep), places_(sweep.runs()), has_missing_(sweep.series.size()) {
  if (!fs::exists(path_)) return;
  FrameReader reader(path_, "outcome");
  try {
    while (const auto frame = reader.next_whole()) note(decode_outcome(*frame), reader.position());
  } catch (const Damage& damage) {
    spdlog::warn("{}; the runs stored from there on count as not done", damage.what());
  }
}

void Outcomes::note(const Outcome& outcome, u64 end) {
  places_.at(outcome.run) = {std::exchange(end_, end), frames_++, !outcome.error.empty()};
  const std::size_t width = 1 + outcome.columns.size();
  for (std::span rest(outcome.rows); rest.size() >= width; rest = rest.subspan(width), ++rows_) {
    for (std::size_t place = 0; place + 1 < width && outcome.columns[place] != engine::none; ++place) {
      if (is_missing(outcome, rest.first(width), place)) has_missing_.at(outcome.columns[place]) = true;
    }
  }
  reader_.reset();
  longest_error_ = std::max(longest_error_, outcome.error.size());
}

u64 Outcomes::successes() const {
  return static_cast<u64>(std::ranges::count_if(places_, [](const auto& place) { return place && !place->failed; }));
}

u64 Outcomes::failures() const {
  return static_cast<u64>(std::ranges::count_if(places_, [](const auto& place) { return place && place->failed; }));
}

Outcome Outcomes::read(u64 run) const {
  if (!reader_) reader_.emplace(path_, "outcome");
  reader_->seek(places_[run].value().position, places_[run].value().frame);
  return decode_outcome(reader_->next().value());
}

void Outcomes::write_table(TableWriter& out, bool all_ticks) const {
  const std::vector<bool> as_floats = out.has_blanks() ? std::vector<bool>(has_missing_.size()) : has_missing_;
  out.begin(header_of(sweep_, as_floats, failures() == 0 ? 0 : longest_error_));
  for (u64 run = 0; run < places_.size(); ++run) {
    if (!places_[run]) continue;
    const Outcome outcome = read(run);
    if (!outcome.error.empty()) write_row(sweep_, outcome, {}, false, out);
    const std::size_t width = 1 + outcome.columns.size();
    for (std::span rest(outcome.rows); rest.size() >= width; rest = rest.subspan(width)) {
      if (all_ticks || rest.size() == width) write_row(sweep_, outcome, rest.first(width), rest.size() == width, out);
    }
  }
  out.finish();
}

DirectoryLock SweepWriter::claim(const fs::path& directory, const Sweep& sweep, const CheckCode& check) {
  if (!Sweep::is_in(directory)) check_vacant(directory);
  DirectoryLock lock(directory);
  const Json wanted = to_json(sweep);
  const Json stored = Sweep::is_in(directory) ? to_json(Sweep::read(directory)) : wanted;
  for (const auto& item : wanted.items()) {
    // A file may have moved or been renamed. Its checksum covers its contents, and which of its columns are read.
    if (item.key() == "files" || item.key() == "paths" || item.key() == "columns" || item.key() == "code") continue;
    if (item.key() == "inputs" && have_same_contents(stored.at("inputs").get<Facts>(), sweep.inputs)) continue;
    if (stored.at(item.key()) == item.value()) continue;
    engine::refuse("{} holds another sweep: its {} is {:.200}, not {:.200}; give another --out", directory.string(),
                   item.key(), dump(stored.at(item.key())), dump(item.value()));
  }
  const std::vector<std::string> code = stored.at("code");
  if (code.empty()) {
    check(Outcomes(directory, sweep));
  } else if (const auto difference = engine::first_difference(code, sweep.code)) {
    engine::refuse(
        "the sweep in {} was made with {}, but this executable has {}; use the one that made it, or give "
        "another --out",
        directory.string(), difference->first, difference->second);
  }
  write_json_file(directory / sweep_file, wanted);
  return lock;
}

SweepWriter::SweepWriter(DirectoryLock lock, const Sweep& sweep)
    : Outcomes(lock.path(), sweep), lock_(std::move(lock)), file_(path_, "ab") {
  file_.truncate(end_);
}

void SweepWriter::add(const Outcome& outcome) {
  write_frame(file_, frames_, encode_outcome(outcome));
  file_.flush();
  note(outcome, file_.position());
}

void SweepWriter::finish() {
  file_.sync();
  file_.close();
  write_table(*file_writer(lock_.path() / "results.csv"));
}

}  // namespace lockstep::record
