// A run's series in bounded room. Neighbouring ticks merge as it grows, and keep their range, so no spike is lost.
#pragma once

#include <filesystem>
#include <vector>

#include "record/manifest.hpp"

namespace lockstep::view {

class History {
 public:
  /// One value for each period.
  struct Line {
    std::vector<double> last, low, high;
  };

  explicit History(std::vector<engine::Field> series) : columns(std::move(series)), lines(columns.size()) {}

  /// Ignores a tick that it has had, as after a rollback.
  void add(u64 tick, std::span<const u64> row);
  void add_stored(const std::filesystem::path& directory, const record::Manifest& manifest);

  std::vector<engine::Field> columns;
  std::vector<double> ticks;  ///< The last of each period.
  std::vector<Line> lines;

 private:
  void halve();

  u64 period_ = 1, filled_ = 0;
};

}  // namespace lockstep::view
