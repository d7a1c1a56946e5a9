#include <numeric>

#include "engine/tick/state_stream.hpp"
#include "tests/support/worlds.hpp"
#include "ventilator/balancer.hpp"

namespace lockstep::test::balance_test {
namespace {

constexpr u32 strips = 500;

/// The time of the slowest slice, and samples of all, where each strip has a cost and each machine a slowness.
double measure(const engine::Schema& schema, const engine::Partition& partition, const Numbers& costs,
               const Numbers& slowness, std::vector<engine::Sample>& samples) {
  Numbers times(slowness.size());
  for (u32 strip = 0; strip < strips; ++strip) {
    const u64 key = schema.spaces.front().strip_key(static_cast<i32>(strip));
    const u32 slice = partition.owner(0, key);
    samples.push_back({0, key, costs[strip] * slowness[slice]});
    times[slice] += samples.back().weight;
  }
  return std::ranges::max(times);
}

TEST_CASE("boundaries settle within 15% of the balanced time, and then stay put") {
  const bool is_crowded = GENERATE(false, true);
  const Numbers slowness = GENERATE(Numbers{1, 1}, Numbers{1, 2}, Numbers{1, 1, 2, 1, 1, 1, 1, 1});
  const engine::Schema schema(bundled("life"), {{{"width", "10"}, {"height", std::to_string(strips)}}});
  Numbers costs(strips, 1);
  if (is_crowded) std::fill_n(costs.begin() + 50, strips / 5, 16);
  double speed = 0;
  for (const double factor : slowness) speed += 1 / factor;
  const double balanced = std::accumulate(costs.begin(), costs.end(), 0.0) / speed;

  ventilator::Balancer balancer(schema, engine::Inputs(schema).partition(schema, engine::count_of(slowness)));
  Dice dice(8);
  int late_moves = 0;
  for (int round = 0; round < 60; ++round) {
    Numbers noisy = slowness;
    for (double& factor : noisy) factor *= dice.uniform(0.98, 1.02);
    std::vector<engine::Sample> samples;
    const double time = measure(schema, balancer.partition(), costs, noisy, samples);
    const bool moved = balancer.weigh(samples, 0);
    if (round < 10) continue;
    REQUIRE(time < 1.15 * balanced);
    late_moves += moved ? 1 : 0;
  }
  CHECK(late_moves <= 2);
}

}  // namespace
}  // namespace lockstep::test::balance_test
