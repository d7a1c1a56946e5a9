// The thin shell that gives a role real sockets, real time and signals.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "proto/key.hpp"
#include "proto/role.hpp"

namespace lockstep::proto {

struct ShellOptions {
  Seconds patience{300};           ///< How long a peer that was dialled may go without answering.
  bool is_child = false;           ///< A child of a local cluster leaves Ctrl-C to its parent.
  std::filesystem::path health{};  ///< A file to touch every second.
  int io_threads = 1;              ///< They share the encryption, each link staying with one.
};

class Shell : public Transport {
 public:
  Shell(const Key& key, const ShellOptions& options);
  ~Shell() override;
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;

  /// See Sockets.
  int listen(const std::string& address, int descriptor = -1);
  void dial(Peer peer, const std::string& address);

  /// Any thread may call this.
  void send(Peer peer, u64 epoch, const Message& message) override;
  [[nodiscard]] u64 bytes() const override;

  /// Runs a role to its end.
  Ending run(Role& role);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

/// As SIGHUP is under `nohup`.
bool is_ignored(int signal);

/// The host and process, for messages.
std::string process_name();

}  // namespace lockstep::proto
