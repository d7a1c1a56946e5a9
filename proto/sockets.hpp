// Authenticated, encrypted ZeroMQ sockets.
#pragma once

#include <map>
#include <string>
#include <zmq.hpp>

#include "proto/key.hpp"
#include "proto/switchboard.hpp"

namespace lockstep::proto {

class Sockets : public Wire {
 public:
  Sockets(Key key, int io_threads) : key_(std::move(key)), context_(io_threads) {}

  /// Takes ADDRESS:PORT, where port 0 means any, and perhaps a socket that already listens. Returns the port.
  int listen(const std::string& address, int descriptor = -1);
  void dial(Peer peer, const std::string& address);

  void transmit(const Route& route, std::span<const std::byte> frame) override;
  /// Reads every socket until it is empty, as ZeroMQ's edge-triggered descriptors demand.
  void collect(Switchboard& board, Time now);

  /// Each becomes readable when `collect` may have something to do.
  [[nodiscard]] std::vector<int> descriptors() const;

 private:
  struct Watched {
    zmq::socket_t socket, monitor;
    bool lingers = false;
  };

  Watched open(zmq::socket_type type);
  void answer_authentication();

  Key key_;
  zmq::context_t context_;
  zmq::socket_t authenticator_;
  std::optional<Watched> listener_;
  std::map<Peer, Watched> dialled_;
  std::map<int, std::string> callers_;  // By descriptor, which is all that a monitor names.
  int monitors_ = 0;
  Time warned_;
};

}  // namespace lockstep::proto
