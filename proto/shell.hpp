// The thin shell that gives a role real sockets, real time and signals.
#pragma once

#include <memory>
#include <string>

#include "proto/key.hpp"
#include "proto/role.hpp"

namespace lockstep::proto {

class Shell : public Transport {
 public:
  /// A child of a local cluster leaves Ctrl-C to its parent.
  Shell(const Key& key, Seconds patience, bool is_child);
  ~Shell() override;
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;

  /// See Links.
  int listen(const std::string& address, int descriptor = -1);
  void dial(Peer peer, const std::string& address);

  void send(Peer peer, const Message& message) override;
  [[nodiscard]] u64 bytes() const override;

  /// Runs a role to its end.
  Ending run(Role& role);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

/// The host and process, for messages.
std::string process_name();

}  // namespace lockstep::proto
