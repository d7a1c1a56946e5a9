#include "ventilator/balancer.hpp"

namespace lockstep::ventilator {
namespace {

// A move must promise this much. A small promise may be noise, so it must be made twice running.
constexpr double slight_gain = 1.04, clear_gain = 1.2;

double heaviest_slice(const engine::Partition& partition, u32 domain, const std::vector<engine::Sample>& samples) {
  std::vector<double> weights(partition.slices());
  for (const engine::Sample& sample : samples) {
    if (sample.domain == domain) weights[partition.owner(domain, sample.key)] += sample.weight;
  }
  return std::ranges::max(weights);
}

}  // namespace

bool Balancer::weigh(const std::vector<engine::Sample>& samples, double least_gain) {
  const engine::Partition even = engine::even_partition(*schema_, samples, partition_.slices());
  bool moved = false;
  for (u32 domain = 0; domain < schema_->domains; ++domain) {
    const double now = heaviest_slice(partition_, domain, samples);
    const double then = heaviest_slice(even, domain, samples);
    const bool is_uneven = now > slight_gain * then && now - then > least_gain;
    const bool moves = is_uneven && (was_uneven_[domain] || now > clear_gain * then);
    was_uneven_[domain] = is_uneven && !moves;
    if (moves) partition_.cuts[domain] = even.cuts[domain];
    moved |= moves;
  }
  return moved;
}

}  // namespace lockstep::ventilator
