// Notices when a system changes a static or global variable, which its signature cannot declare.
#pragma once

#include <cstddef>
#include <vector>

namespace lockstep::engine {

/// Compares the executable's own variables around a call, so no other thread may be running.
class StaticWatch {
 public:
  void before_call();
  /// A byte may change once, since that is how a static constant gets its value.
  [[nodiscard]] bool saw_a_write();

 private:
  std::vector<std::byte> copy_;
  std::vector<bool> changed_;
};

}  // namespace lockstep::engine
