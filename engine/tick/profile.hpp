// How long each system and each of the engine's own jobs has taken, for `--profile`.
#pragma once

#include "engine/base/stopwatch.hpp"
#include "engine/plan/op.hpp"

namespace lockstep::engine {

struct ProfileEntry {
  std::string name;
  bool is_system = false;
  double seconds = 0;  ///< Summed over threads.
};

class Profile {
 public:
  Profile(const Schema& schema, u32 threads);

  [[nodiscard]] Stopwatch time(const Op& op, u32 thread);
  [[nodiscard]] Stopwatch time_collectives();
  /// Those that have taken any time, the longest first.
  [[nodiscard]] std::vector<ProfileEntry> entries() const;

 private:
  const Schema& schema_;
  std::vector<std::vector<double>> seconds_;  // For each thread: each kind of the engine's work, then each system.
};

}  // namespace lockstep::engine
