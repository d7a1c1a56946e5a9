#include "engine/base/static_watch.hpp"

#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <vector>

namespace lockstep::engine {
namespace {

struct Watched {
  std::span<const std::byte> variables;
  std::vector<std::byte> copy;
};

constinit std::array<Watched, 2> watched_ranges{};
std::mutex watched_mutex;

}  // namespace

UndeclaredWrite::UndeclaredWrite(u64 tick, std::string_view who)
    : std::runtime_error(fmt::format("tick {}, {}: it changes a static or global variable, which would differ between "
                                     "workers; keep that in a component or a Global, and draw from Random",
                                     tick, who)) {}

void watch_variables(std::array<std::span<const std::byte>, 2> ranges) {
  for (std::size_t range = 0; range < ranges.size(); ++range) watched_ranges[range].variables = ranges[range];
}

std::size_t watched_bytes() { return watched_ranges[0].variables.size() + watched_ranges[1].variables.size(); }

void remember_variables() {
  for (auto& [variables, copy] : watched_ranges) copy.assign(variables.begin(), variables.end());
}

bool variables_have_changed() {
  return std::ranges::any_of(watched_ranges, [](const Watched& range) {
    return !range.copy.empty() && std::memcmp(range.variables.data(), range.copy.data(), range.copy.size()) != 0;
  });
}

void note_initialised(const void* guard) {
  const auto holds_guard = [guard](const Watched& range) {
    return !std::less<const void*>()(guard, range.variables.data()) &&
           std::less<const void*>()(guard, std::to_address(range.variables.end()));
  };
  if (std::ranges::none_of(watched_ranges, holds_guard)) return;
  const std::scoped_lock lock(watched_mutex);
  remember_variables();
}

}  // namespace lockstep::engine
