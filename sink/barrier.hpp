// Waits until every slice has come to a barrier, and then releases them all.
#pragma once

#include <functional>

#include "sink/router.hpp"

namespace lockstep::sink {

class Barrier {
 public:
  /// Turns each slice's bundle into its release.
  using Merge = std::function<void(std::span<engine::Bundle> bundles)>;

  Barrier(Router& router, Merge merge) : router_(router), merge_(std::move(merge)), arrivals_(router.slices()) {}

  /// Returns true if that slice was the last.
  bool arrive(u32 slice, proto::Arrive& arrival);

 private:
  Router& router_;
  Merge merge_;
  std::vector<std::optional<engine::Bundle>> arrivals_;
  u32 arrived_ = 0;
  u64 number_ = 0;
};

}  // namespace lockstep::sink
