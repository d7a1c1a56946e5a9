#include "worker/trials.hpp"

#include "engine/simulation.hpp"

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

void Trials::receive(Message& message) {
  if (auto* trial = std::get_if<Trial>(&message)) {
    trial_ = std::move(*trial);
    trial_.brings_inputs ? inputs_.clear() : run();
  }
  if (auto* freight = std::get_if<Freight>(&message)) {
    std::ranges::move(freight->parcels, std::back_inserter(inputs_));
    freight->last ? run() : role_.send(ventilator_peer, Credit{});
  }
}

void Trials::run() {
  const record::Recipe& recipe = trial_.setup.recipe;
  const auto schema = build_model(models_, trial_.setup);
  options_.seed = recipe.seed;
  Outcome outcome{trial_.run};
  try {
    engine::Simulation simulation(*schema, options_, engine::even_partition(*schema, {}, 1));
    Copies inputs(inputs_);
    simulation.start(inputs, {*schema, trial_.first_free});
    for (u64 tick = 0; tick <= recipe.ticks; ++tick) {
      const engine::TickRecord record = simulation.step(tick == recipe.ticks);
      if (tick != recipe.ticks && !trial_.rows.contains(tick)) continue;
      outcome.rows.push_back(tick);
      std::ranges::copy(record.series, std::back_inserter(outcome.rows));
      outcome.hash = record.hash.value_or(engine::Hash{});
    }
  } catch (const std::exception& error) {
    outcome = {trial_.run, ending_of(error).reason};
    if (outcome.error.empty()) outcome.error = "it failed";
  }
  role_.send(ventilator_peer, std::move(outcome));
}

}  // namespace lockstep::worker
