#include "view/report.hpp"

#include "engine/base/scalar.hpp"
#include "record/run_writer.hpp"
#include "record/sweep.hpp"
#include "view/scene.hpp"

namespace lockstep::view {
namespace {

namespace fs = std::filesystem;

/// With more pictures than this, each is drawn from a smaller sample, so that the page stays small.
constexpr double most_whole_pictures = 12, least_share = 0.02;
constexpr u64 most_sweep_rows = 200'000;

std::string name_of(const fs::path& directory) { return fs::canonical(directory).filename(); }

void take_picture(const record::StoredRun& run, const engine::Schema& schema, engine::Simd simd, Picture& picture) {
  engine::RowFinder finder;
  run.read_state(picture.tick, [&](engine::ParcelSource& state) {
    picture.parcels.clear();
    while (const std::optional<engine::Parcel> parcel = state.next()) {
      if (parcel->kind != engine::Parcel::Kind::rows) continue;
      const engine::TableInfo& table = schema.tables.at(parcel->subject);
      engine::Rows rows(table.state_layout);
      engine::Rows sample(table.state_layout);
      rows.append_packed(parcel->bytes);
      append_sampled(table, rows, picture.strides[parcel->subject], simd, finder, sample);
      add_parcels(sample, parcel->kind, 0, parcel->subject, picture.parcels);
    }
  });
}

class JsonTable : public record::TableWriter {
 public:
  void add(engine::Scalar scalar, const void* value) override {
    // As text, so that a float keeps its short form and a seed all its digits.
    row_.push_back(engine::to_text(scalar, value));
  }
  void add_text(std::string_view text) override { row_.push_back(text); }
  void add_blank() override { row_.push_back(""); }
  void end_row() override { rows.push_back(std::exchange(row_, Json::array())); }
  void finish() override {}

  Json header = Json::array(), rows = Json::array();

 private:
  void write_header() override {
    for (const record::Column& column : columns_) header.push_back(column.name);
  }

  Json row_ = Json::array();
};

}  // namespace

std::string report_run(const record::StoredRun& run, std::span<const Definition> models, engine::Simd simd) {
  const record::Manifest& manifest = run.manifest();
  const auto schema = rebuild(manifest, models);
  const u64 last = run.resolve(std::nullopt);
  std::set<u64> pictured(run.checkpoints().begin(), run.checkpoints().end());
  pictured.insert(last);
  const double share = std::clamp(most_whole_pictures / static_cast<double>(pictured.size()), least_share, 1.0);
  History history(manifest.series);
  Json pictures = Json::array();
  record::LogReader hashes(run.directory(), record::hashes_log);
  record::LogReader series(run.directory(), record::series_log);
  for (u64 tick = 0; tick <= last; ++tick) {
    const auto hash = hashes.next_hash();
    const auto row = series.next_series(manifest);
    if (!hash || !row) break;  // A run that is going on may have one log a little ahead.
    history.add(tick, *row);
    if (!pictured.contains(tick)) continue;
    Picture picture{.tick = tick, .hash = *hash, .strides = sampling_strides(*schema, *row, share)};
    take_picture(run, *schema, simd, picture);
    pictures.push_back(describe_picture(*schema, picture));
  }
  const record::RunSpec spec{manifest.model, {}, manifest.inputs, manifest.seed, manifest.ticks};
  return page_with(
      {{"run", describe_run(*schema, spec, name_of(run.directory()))},
       {"tick", last},
       {"ending", last == manifest.ticks || record::is_finished(run.directory()) ? "finished" : "unfinished"},
       {"history", describe_history(history)},
       {"pictures", std::move(pictures)}});
}

std::string report_sweep(const fs::path& directory) {
  const record::Sweep sweep = record::Sweep::read(directory);
  const record::Outcomes outcomes(directory, sweep);
  JsonTable table;
  outcomes.write_table(table, outcomes.rows() <= most_sweep_rows);
  return page_with({{"sweep",
                     {{"model", sweep.model},
                      {"name", name_of(directory)},
                      {"parameters", sweep.parameters},
                      {"inputs", sweep.inputs},
                      {"axes", sweep.axes.size()},
                      {"seeds", sweep.seeds},
                      {"runs", sweep.runs()},
                      {"successes", outcomes.successes()},
                      {"failures", outcomes.failures()},
                      {"header", std::move(table.header)},
                      {"rows", std::move(table.rows)}}}});
}

}  // namespace lockstep::view
