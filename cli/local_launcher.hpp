// The child processes of a local cluster or sweep, and all that they share with their parent.
#pragma once

#include "cli/arguments.hpp"
#include "cli/children.hpp"
#include "proto/shell.hpp"

namespace lockstep::cli {

/// A socket that listens on loopback before its role starts, so that no other program can take its port.
class Listener {
 public:
  Listener();

  [[nodiscard]] int descriptor() const { return socket_.number(); }
  std::string address;

 private:
  Descriptor socket_;
};

class LocalLauncher {
 public:
  LocalLauncher();

  /// Makes a shell the ventilator of these children.
  void listen(proto::Shell& shell) const;
  /// Takes the command with its options but the key.
  void spawn(std::vector<std::string> command, std::vector<int> descriptors, bool output_to_stderr);
  /// Until there are `count`, which share this machine.
  void spawn_workers(const MachineArguments& machine, u32 count, const Listener* sink);

  const proto::Key key = proto::Key::generate();
  Children children;

 private:
  Listener ventilator_;
  Descriptor key_file_;
};

}  // namespace lockstep::cli
