// What this process may use of the machine, within its affinity and its container's limits.
#pragma once

#include <filesystem>

#include "lockstep/types.hpp"

namespace lockstep::cli {

/// `root` stands for "/" in tests.
u32 usable_cpus(const std::filesystem::path& root = "/");
double usable_bytes(const std::filesystem::path& root = "/");

}  // namespace lockstep::cli
