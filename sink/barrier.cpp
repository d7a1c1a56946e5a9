#include "sink/barrier.hpp"

namespace lockstep::sink {

bool Barrier::arrive(u32 slice, proto::Arrive& arrival) {
  if (arrival.barrier != number_ || arrivals_[slice])
    throw std::runtime_error("a worker came to a barrier out of turn");
  arrivals_[slice] = std::move(arrival.bundle);
  ++arrived_;
  if (arrived_ < arrivals_.size()) return false;

  std::vector<engine::Bundle> bundles;
  for (std::optional<engine::Bundle>& bundle : arrivals_) bundles.push_back(std::exchange(bundle, {}).value());
  merge_(bundles);
  for (u32 to = 0; to < bundles.size(); ++to) {
    router_.send_overflow(to, bundles[to].parcels);
    router_.send(to, proto::Release{number_, std::move(bundles[to])});
  }
  arrived_ = 0;
  ++number_;
  return true;
}

}  // namespace lockstep::sink
