#include "cli/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The directories of this process's control group and all above it, for cgroup v2 and for one v1 controller.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> groups;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (!controllers.empty() && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) continue;
    fs::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
    groups.push_back(group);
    for (const fs::path& part : fs::path(path).relative_path()) groups.push_back(group /= part);
  }
  return groups;
}

/// The positive numbers that a file starts with. "max" and -1 mean no limit.
std::vector<double> numbers_in(const fs::path& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (double number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

}  // namespace

u32 usable_cpus(const fs::path& root) {
  std::vector<cpu_set_t> sets(8);
  const std::size_t bytes = sets.size() * sizeof(cpu_set_t);
  double cpus = sched_getaffinity(0, bytes, sets.data()) == 0 ? CPU_COUNT_S(bytes, sets.data()) : 1;
  for (const fs::path& group : control_groups(root, "cpu")) {
    std::vector<double> quota = numbers_in(group / "cpu.max");
    if (quota.empty()) {
      quota = numbers_in(group / "cpu.cfs_quota_us");
      for (const double period : numbers_in(group / "cpu.cfs_period_us")) quota.push_back(period);
    }
    // Rounded down, since threads that wait for each other suffer most when one is throttled.
    cpus = std::min(cpus, quota.size() == 2 ? std::floor(quota[0] / quota[1]) : unlimited);
  }
  return static_cast<u32>(std::max(cpus, 1.0));
}

double usable_bytes(const fs::path& root) {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      for (const double limit : numbers_in(group / name)) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace lockstep::cli
