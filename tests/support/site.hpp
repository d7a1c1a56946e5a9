// The roles of one cluster as separate processes on loopback.
#pragma once

#include <fmt/format.h>

#include "tests/support/processes.hpp"

namespace lockstep::test {

/// A key, and the command lines of roles that will find each other.
struct Site {
  Site() { succeed("keygen " + key); }

  [[nodiscard]] std::string sink(const std::string& more = "") const {
    return fmt::format("sink --key {} --bind {} {}", key, sink_address, more);
  }
  [[nodiscard]] std::string ventilator(const std::string& run) const {
    return fmt::format("ventilator {} --json --key {} --bind {} --sink {}", run, key, ventilator_address, sink_address);
  }
  [[nodiscard]] std::string worker() const {
    return fmt::format("worker --threads 1 --key {} --ventilator {} --sink {}", key, ventilator_address, sink_address);
  }

  Folder folder;
  std::string key = folder / "key", sink_address = free_address(), ventilator_address = free_address();
};

inline void await_log(const Process& process, const std::string& text) {
  eventually([&] { return process.err().find(text) != std::string::npos; });
}

}  // namespace lockstep::test
