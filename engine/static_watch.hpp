// Notices when a system changes a static or global variable, which its signature cannot declare.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::engine {

struct UndeclaredWrite : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Compares the executable's own variables around a call, so no other thread may be running.
class StaticWatch {
 public:
  void before_call();
  /// A byte may change once, since that is how a static constant gets its value. The second time it throws, and
  /// names the first.
  void after_call(u64 tick, const std::string& who);

 private:
  std::vector<std::byte> copy_;
  std::map<std::size_t, std::string> first_changes_;
};

}  // namespace lockstep::engine
