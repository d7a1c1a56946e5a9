// Copies of this executable that never outlive it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <vector>

namespace lockstep::cli {

/// Closes a file descriptor.
class Descriptor {
 public:
  /// Throws if a call has failed to make one.
  explicit Descriptor(int number);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

class Children {
 public:
  Children() = default;
  /// Kills what is left.
  ~Children() { reap(std::chrono::milliseconds(0)); }
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;

  /// The first argument is the command. The child inherits only the standard streams and `descriptors`.
  void spawn(std::vector<std::string> arguments, const std::vector<int>& descriptors, bool output_to_stderr);
  /// Forgets those that have ended.
  void collect();
  [[nodiscard]] std::size_t count(const std::string& command) const;
  /// Gives them this long to end by themselves.
  void reap(std::chrono::milliseconds grace);

 private:
  struct Child {
    pid_t id;
    std::string command;
  };
  std::vector<Child> children_;
};

}  // namespace lockstep::cli
