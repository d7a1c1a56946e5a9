#include "worker/sweep_worker.hpp"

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
    for (u64 tick = 0; tick <= spec.ticks; ++tick) {
      const engine::TickRecord record = simulation.step(tick == spec.ticks);
      if (tick != spec.ticks && !sweep_run_.rows.contains(tick)) continue;
      outcome.rows.push_back(tick);
      std::ranges::copy(record.series, std::back_inserter(outcome.rows));
      outcome.hash = record.hash.value_or(engine::Hash{});
    }
  } catch (const std::exception& error) {
    outcome = {sweep_run_.run, ending_of(error).reason};
    if (outcome.error.empty()) outcome.error = "it failed";
  }
  role_.send(ventilator_peer, std::move(outcome));
}

}  // namespace lockstep::worker
