// Runs the real executable, in folders that clean up after themselves.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/scratch.hpp"

namespace lockstep::test {

namespace fs = std::filesystem;

class Folder {
 public:
  Folder() { fs::create_directory(path_); }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& text) const;  // NOLINT(modernize-use-nodiscard)

 private:
  cli::ScratchDirectory scratch_;
  fs::path path_ = scratch_.path();
};

std::string read_file(const fs::path& path);

struct Outcome {
  int status = 0;  ///< 128 and up for a signal.
  std::string out, err;

  /// The text of a key's value in what `--json` printed.
  [[nodiscard]] std::string json(const std::string& key) const;
};

/// The executable that has the bundled models and those of test_models.cpp.
class Process {
 public:
  /// The shell reads `arguments`, and `prefix` before the executable's name.
  explicit Process(const std::string& arguments, const std::string& prefix = "exec");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Throws if it takes longer.
  Outcome wait(std::chrono::seconds limit = std::chrono::seconds(120));
  void signal(int number) const;
  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] std::string err() const { return read_file(folder_ / "err"); }
  /// Waits for a role to say which port it listens on.
  [[nodiscard]] std::string address() const;
  /// Its child processes that run this command.
  [[nodiscard]] std::vector<pid_t> children(const std::string& command) const;

 private:
  Folder folder_;
  pid_t id_;
  std::optional<int> status_;
};

Outcome lockstep(const std::string& arguments, const std::string& prefix = "exec");
/// Throws unless it succeeds.
Outcome succeed(const std::string& arguments);

/// Throws if it does not hold within 40 seconds.
void eventually(const std::function<bool()>& holds);
bool is_running(pid_t id);
/// A port on loopback that was free a moment ago.
std::string free_address();

}  // namespace lockstep::test
