// Words for where two worlds differ.
#pragma once

#include <fmt/format.h>

#include "engine/tick/divergence.hpp"

namespace lockstep::cli {

inline std::string describe(const engine::Difference& difference, std::string_view first, std::string_view second) {
  return fmt::format(
      "table {}, column {}, entity {}: {} in {}, {} in {}{}", difference.table, difference.column, difference.entity,
      difference.first, first, difference.second, second,
      difference.entities == 1 ? "" : fmt::format(" ({} entities of this table differ)", difference.entities));
}

inline std::string describe(const engine::Divergence& divergence, std::string_view first, std::string_view second) {
  const std::string when = !divergence.system.empty()
                               ? fmt::format("phase {}, system {}", divergence.phase, divergence.system)
                           : divergence.tick == 0 ? "the starting world"
                                                  : "the commit that ends the tick";
  const std::string what =
      divergence.difference
          ? describe(*divergence.difference, first, second)
          : "the tables agree, so it is in mail, a global, a reduction or a change that awaits its commit";
  return fmt::format("tick {}, {}\n  {}", divergence.tick, when, what);
}

}  // namespace lockstep::cli
