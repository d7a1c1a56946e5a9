// Makes links out of a wire that may lose, repeat or cut off frames. A link delivers each message once and in order,
// or is reported lost; it is never repaired. This reads no clock, so that it runs unchanged on virtual time.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "proto/role.hpp"

namespace lockstep::proto {

/// A peer that was dialled, or else the wire's name for a caller.
struct Route {
  std::optional<Peer> dialled;
  std::string caller{};
  bool operator==(const Route&) const = default;
};

class Wire {
 public:
  virtual ~Wire() = default;
  virtual void transmit(const Route& route, std::span<const std::byte> frame) = 0;
};

class Switchboard : public Transport {
 public:
  /// `nonce` differs for each process. `patience` is how long a peer that was dialled may go without answering.
  Switchboard(Wire& wire, u64 nonce, Seconds patience) : wire_(wire), nonce_(nonce), patience_(patience) {}

  /// The address is for messages.
  void dial(Peer peer, const std::string& address, Time now);
  void send(Peer peer, u64 epoch, const Message& message) override;
  [[nodiscard]] u64 bytes() const override { return bytes_; }

  void take(const Route& route, std::span<const std::byte> frame, Time now);
  void note_closed(const Route& route, Time now);
  /// Sends heartbeats, and gives up on links that closed, fell silent or were never answered.
  void keep_up(Time now);

  /// What the role has not been told yet.
  [[nodiscard]] const std::deque<LinkEvent>& pending() const { return events_; }
  std::deque<LinkEvent> hand_over();

 private:
  struct Link {
    Route route;
    std::string address{};
    u64 id = 0, answerer = 0;
    u64 sent = 0, received = 0;
    Time heard{};
    bool is_known_to_role = true;  // False from its redialling until the role has heard of that.
    std::optional<Time> closed{}, first_spurned{};
    int times_refused = 0;
    std::vector<std::vector<std::byte>> opening{};  // Sent again until the peer answers.
  };

  std::optional<Peer> link_for(const Route& route, const Stamp& stamp, Time now);
  void drop(Peer peer, Loss loss, std::string how);
  void check(Peer peer, Time now);

  Wire& wire_;
  u64 nonce_;
  Seconds patience_;
  std::map<Peer, Link> links_;
  std::map<u64, Peer> callers_;  // By link id.
  std::set<Peer> has_been_answered_;
  std::deque<LinkEvent> events_;
  Peer next_caller_ = first_caller;
  Time beat_, kept_up_;
  u64 bytes_ = 0;
};

}  // namespace lockstep::proto
