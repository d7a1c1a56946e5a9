#include "engine/static_watch.hpp"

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

void StaticWatch::before_call() {
  copy_.assign(variables().begin(), variables().end());
  changed_.resize(copy_.size());
}

bool StaticWatch::saw_a_write() {
  const auto now = variables();
  if (now.empty() || std::memcmp(now.data(), copy_.data(), now.size()) == 0) return false;
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (now[i] == copy_[i]) continue;
    if (changed_[i]) return true;
    changed_[i] = true;
  }
  return false;
}

}  // namespace lockstep::engine
