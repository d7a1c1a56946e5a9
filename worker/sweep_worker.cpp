#include "worker/sweep_worker.hpp"

#include "engine/base/scalar.hpp"
#include "engine/tick/simulation.hpp"

namespace lockstep::worker {
namespace {

using namespace proto;

class Copies : public engine::ParcelSource {
 public:
  explicit Copies(std::span<const engine::Parcel> parcels) : rest_(parcels) {}

  std::optional<engine::Parcel> next() override {
    if (rest_.empty()) return std::nullopt;
    return std::exchange(rest_, rest_.subspan(1)).front();
  }

 private:
  std::span<const engine::Parcel> rest_;
};

/// The mean of each column of the series, over the ticks that have a value for it.
class Averages {
 public:
  explicit Averages(const engine::Schema& schema) : columns_(series_columns(schema)), sums_(columns_.size()) {}

  void add(std::span<const u64> row) {
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (engine::is_missing(row, column)) continue;
      sums_[column].first += engine::to_double(columns_[column].scalar, &row[column]);
      ++sums_[column].second;
    }
  }

  /// A row of twice as many columns.
  [[nodiscard]] std::vector<u64> after(std::span<const u64> row) const {
    const std::size_t count = columns_.size();
    std::vector<u64> both(engine::series_width(2 * count));
    for (std::size_t column = 0; column < count; ++column) {
      const auto [sum, ticks] = sums_[column];
      both[column] = row[column];
      both[count + column] = ticks == 0 ? 0 : std::bit_cast<u64>(detail::canonical(sum / static_cast<double>(ticks)));
      if (engine::is_missing(row, column)) engine::set_missing(both, column);
      if (ticks == 0) engine::set_missing(both, count + column);
    }
    return both;
  }

 private:
  std::vector<engine::Field> columns_;
  std::vector<std::pair<double, u64>> sums_;
};

}  // namespace

void SweepWorker::receive(Message& message) {
  if (auto* sweep_run = std::get_if<SweepRun>(&message)) {
    sweep_run_ = std::move(*sweep_run);
    if (!sweep_run_.brings_inputs) return run();
    inputs_.clear();
  }
  if (auto* bulk = std::get_if<BulkParcels>(&message)) {
    std::ranges::move(bulk->parcels, std::back_inserter(inputs_));
    if (bulk->last) return run();
    role_.send(ventilator_peer, Credit{});
  }
}

void SweepWorker::run() {
  const record::RunSpec& spec = sweep_run_.setup.spec;
  const auto schema = build_model(models_, sweep_run_.setup);
  options_.seed = spec.seed;
  Outcome outcome{sweep_run_.run};
  try {
    engine::Simulation simulation(*schema, options_, engine::even_partition(*schema, {}, 1));
    Copies inputs(inputs_);
    simulation.start(inputs, {*schema, sweep_run_.first_free});
    Averages averages(*schema);
    for (u64 tick = 0; tick <= spec.ticks && !simulation.has_stopped(); ++tick) {
      const engine::TickRecord done = simulation.step(tick == spec.ticks);
      if (tick >= sweep_run_.average_from) averages.add(done.series);
      if (tick != spec.ticks && !done.has_stopped && !sweep_run_.rows.contains(tick)) continue;
      outcome.rows.push_back(tick);
      std::ranges::copy(
          sweep_run_.average_from == record::Sweep::no_averages ? done.series : averages.after(done.series),
          std::back_inserter(outcome.rows));
      outcome.hash = done.hash.value_or(engine::Hash{});
    }
  } catch (const std::exception& error) {
    outcome = {sweep_run_.run, ending_of(error).reason};
    if (outcome.error.empty()) outcome.error = "it failed";
  }
  role_.send(ventilator_peer, std::move(outcome));
}

}  // namespace lockstep::worker
