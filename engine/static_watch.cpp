#include "engine/static_watch.hpp"

#include <fmt/format.h>

#include <cstring>
#include <span>

// The linker's names for the two ends of the executable's writable data.
extern "C" std::byte data_start[], end[];

namespace lockstep::engine {
namespace {

std::span<const std::byte> variables() {
#ifdef LOCKSTEP_SANITIZED
  return {};  // A sanitizer keeps its own books among them.
#else
  return {+data_start, +end};
#endif
}

}  // namespace

void StaticWatch::before_call() { copy_.assign(variables().begin(), variables().end()); }

void StaticWatch::after_call(u64 tick, const std::string& who) {
  const auto now = variables();
  if (now.empty() || std::memcmp(now.data(), copy_.data(), now.size()) == 0) return;
  for (std::size_t byte = 0; byte < now.size(); ++byte) {
    if (now[byte] == copy_[byte]) continue;
    const auto [first, is_first] = first_changes_.try_emplace(byte, fmt::format("tick {}, {}", tick, who));
    if (is_first) continue;
    throw UndeclaredWrite(
        first->second +
        ": it changes a static or global variable, which it cannot declare; keep that in a component or a Global");
  }
}

}  // namespace lockstep::engine
