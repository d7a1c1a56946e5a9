// Authenticated, encrypted ZeroMQ links, turned into a queue of things that happened.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <zmq.hpp>

#include "proto/key.hpp"
#include "proto/role.hpp"

namespace lockstep::proto {

struct Happening {
  Peer peer = 0;
  std::optional<Message> message{};  ///< Without one, the peer is lost.
  std::string how{};
};

class Links {
 public:
  /// `patience` is how long a peer that was dialled may take to answer at all.
  Links(Key key, Seconds patience);
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links();

  /// Takes ADDRESS:PORT, where port 0 means any, and perhaps a socket that already listens. Returns the port.
  int listen(const std::string& address, int descriptor = -1);
  void dial(Peer peer, const std::string& address);

  void send(Peer peer, const Message& message);
  /// Reads every socket until it is empty, as ZeroMQ's edge-triggered descriptors demand.
  void collect(Time now, std::deque<Happening>& out);
  /// Sends heartbeats, and gives up on peers that closed, fell silent or never answered.
  void keep_up(Time now, std::deque<Happening>& out);

  /// Each becomes readable when `collect` may have something to do.
  [[nodiscard]] std::vector<int> descriptors() const;
  [[nodiscard]] u64 bytes() const { return bytes_; }

 private:
  struct Watched {
    zmq::socket_t socket, monitor;
  };
  struct Link {
    std::string address;       // Of a peer that was dialled.
    std::string routing_id{};  // Of one that dialled.
    int descriptor = -1;
    bool answered = false;
    Time heard{};
    std::optional<Time> closed{}, spurned{};
  };

  Watched open(zmq::socket_type type);
  void answer_authentication();
  void read_callers(Time now, std::deque<Happening>& out);
  void read_monitor(Watched& watched, std::optional<Peer> dialled, Time now);
  void take(Peer peer, const zmq::message_t& frame, Time now, std::deque<Happening>& out);
  [[nodiscard]] std::optional<std::string> how_lost(const Link& link, Time now) const;

  Key key_;
  Seconds patience_;
  zmq::context_t context_;
  zmq::socket_t authenticator_;
  std::optional<Watched> listener_;
  std::map<Peer, Watched> dialled_;
  std::map<Peer, Link> links_;
  std::map<std::string, Peer> callers_;
  Peer next_caller_ = first_caller;
  int monitors_ = 0;
  Time beat_{}, kept_up_{}, warned_{};
  u64 bytes_ = 0;
};

}  // namespace lockstep::proto
