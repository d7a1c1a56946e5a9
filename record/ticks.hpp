// A choice of ticks: some by number, and every so many from tick 0.
#pragma once

#include <optional>
#include <set>

#include "lockstep/types.hpp"

namespace lockstep::record {

struct Ticks {
  u64 every = 0;
  std::set<u64> at{};

  [[nodiscard]] bool empty() const { return every == 0 && at.empty(); }
  [[nodiscard]] bool contains(u64 tick) const { return (every != 0 && tick % every == 0) || at.contains(tick); }

  /// The first at or after `tick`.
  [[nodiscard]] std::optional<u64> from(u64 tick) const {
    std::optional<u64> next;
    if (every != 0) next = (tick + every - 1) / every * every;
    if (const auto listed = at.lower_bound(tick); listed != at.end()) next = std::min(*listed, next.value_or(*listed));
    return next;
  }

  bool operator==(const Ticks&) const = default;
};

}  // namespace lockstep::record
