// A role is a state machine: messages and time go in, and messages come out. It owns no socket and reads no clock.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <optional>

#include "lockstep/model.hpp"
#include "proto/messages.hpp"

namespace lockstep::proto {

using Time = std::chrono::steady_clock::time_point;
using Seconds = std::chrono::duration<double>;

/// The other end of a link. Those that a role dials have fixed numbers; those that dial it count up from there.
using Peer = u64;
inline constexpr Peer ventilator_peer = 0, sink_peer = 1, first_caller = 2;

class Transport {
 public:
  virtual ~Transport() = default;
  virtual void send(Peer peer, const Message& message) = 0;
  /// Sent and received so far on the links that others dialled, which counts each link of a cluster once.
  [[nodiscard]] virtual u64 bytes() const = 0;
};

/// How a role ended.
struct Ending {
  int status = 0;
  std::string reason{};
};

class Role {
 public:
  explicit Role(Transport& transport) : transport_(transport) {}
  virtual ~Role() = default;
  Role(const Role&) = delete;
  Role& operator=(const Role&) = delete;

  /// Any of these may throw, which is then to be passed to `fail`.
  virtual void receive(Peer from, Message message, Time now) = 0;
  virtual void lose(Peer peer, const std::string& how) = 0;
  /// SIGINT or SIGTERM.
  virtual void interrupt() = 0;
  /// Does what is due, and returns when to be called again if nothing else happens first.
  virtual Time act(Time now) = 0;

  /// Tells the other roles, and ends.
  virtual void fail(Ending ending) = 0;

  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

 protected:
  void send(Peer peer, const Message& message) { transport_.send(peer, message); }
  [[nodiscard]] Transport& transport() const { return transport_; }
  void end(Ending ending) {
    if (!ending_) ending_ = std::move(ending);
  }
  /// Refuses a peer that speaks another version of the protocol, and returns false.
  bool accepts(Peer peer, const Hello& hello, const char* self);

 private:
  Transport& transport_;
  std::optional<Ending> ending_;
};

/// The exit status and message for the exception being handled.
Ending ending_of(const std::exception& error);

/// Builds the model of a Setup. Throws UsageError, saying what differs, unless it is the ventilator's own.
std::unique_ptr<engine::Schema> build_model(std::span<const Definition> models, const Setup& setup);

/// Takes parcels off a list, in messages of bounded size, until the rest fit in one message with other things.
void send_overflow(Transport& transport, Peer peer, Freight::Purpose purpose, std::vector<engine::Parcel>& parcels);

/// Streams a world's state, with a bounded number of messages in flight.
class StateStream {
 public:
  /// Sends all of it to the sink.
  explicit StateStream(std::unique_ptr<engine::ParcelSource> source) : source_(std::move(source)), peers_{sink_peer} {}
  /// Sends each slice its own part.
  StateStream(std::unique_ptr<engine::ParcelSource> source, const engine::Schema& schema, engine::Partition partition,
              std::vector<Peer> peers)
      : source_(std::move(source)), schema_(&schema), partition_(std::move(partition)), peers_(std::move(peers)) {}

  void credit() { in_flight_ -= std::min(in_flight_, 1U); }
  /// Sends what the window allows. Returns true once all is sent.
  bool pump(Transport& transport);

 private:
  std::unique_ptr<engine::ParcelSource> source_;
  const engine::Schema* schema_ = nullptr;
  engine::Partition partition_;
  std::vector<Peer> peers_;
  u32 in_flight_ = 0;
};

}  // namespace lockstep::proto
