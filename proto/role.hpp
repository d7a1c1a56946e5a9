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
  virtual void send(Peer peer, u64 epoch, const Message& message) = 0;
  /// Sent and received so far on the links that others dialled, which counts each link of a cluster once.
  [[nodiscard]] virtual u64 bytes() const = 0;
};

enum class Loss : u8 {
  closed,  ///< The process has most likely ended.
  broken,  ///< Silence, or a gap in its messages.
  final,   ///< A peer that was dialled has not answered for too long, and is not dialled again.
};

/// A message, or the loss of a link. A link that was dialled is at once dialled anew, and starts with a Hello.
struct LinkEvent {
  Peer peer = 0;
  std::optional<Message> message{};
  u64 epoch = 0;
  Loss loss = Loss::broken;
  std::string how{};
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

  /// Takes what has happened and some signals, does what is due, and returns when to be called again.
  Time step(std::deque<LinkEvent> events, int interrupts, Time now);

  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

  /// Stamps it with the current epoch.
  void send(Peer peer, const Message& message) { transport_.send(peer, epoch_, message); }

 protected:
  // What any of these throws ends the role, through `fail`.
  virtual void receive(Peer from, Message message, Time now) = 0;
  virtual void lose(const LinkEvent& loss, Time now) = 0;
  /// SIGINT, SIGTERM or SIGHUP.
  virtual void interrupt() = 0;
  virtual Time act(Time now) = 0;
  /// Tells the other roles, and ends.
  virtual void fail(Ending ending) = 0;

  /// Whether a message begins the epoch that it is stamped with.
  [[nodiscard]] virtual bool opens_epoch(Peer from, const Message& message) const = 0;
  /// Tests override this, to show what stale messages would do.
  [[nodiscard]] virtual bool is_stale(u64 stamped) const { return stamped != epoch_; }

  [[nodiscard]] u64 bytes() const { return transport_.bytes(); }
  void next_epoch() { ++epoch_; }
  void end(Ending ending) {
    if (!ending_) ending_ = std::move(ending);
  }
  /// Refuses a peer that speaks another version of the protocol, and returns false.
  bool accepts(Peer peer, const Hello& hello, const char* self);

 private:
  Transport& transport_;
  u64 epoch_ = 0;
  std::optional<Ending> ending_;
};

/// The exit status and message for the exception being handled.
Ending ending_of(const std::exception& error);

/// Builds the model of a Setup. Throws UsageError, saying what differs, unless it is the ventilator's own.
std::unique_ptr<engine::Schema> build_model(std::span<const Definition> models, const Setup& setup);

/// Takes parcels off a list, in messages of bounded size, until the rest fit in one message with other things.
std::vector<BulkParcels> take_overflow(BulkParcels::Purpose purpose, std::vector<engine::Parcel>& parcels);

inline Time after(Time time, Seconds delay) { return time + std::chrono::duration_cast<Time::duration>(delay); }

/// Streams a world's state to its slices, with a bounded number of messages in flight.
class StateStream {
 public:
  StateStream(std::unique_ptr<engine::ParcelSource> source, const engine::Schema& schema, engine::Partition partition,
              std::vector<Peer> peers)
      : source_(std::move(source)), schema_(&schema), partition_(std::move(partition)), peers_(std::move(peers)) {}

  void credit() { in_flight_ -= std::min(in_flight_, 1U); }
  /// Sends what the window allows. Returns true once all is sent.
  bool pump(Role& sender);

 private:
  std::unique_ptr<engine::ParcelSource> source_;
  const engine::Schema* schema_;
  engine::Partition partition_;
  std::vector<Peer> peers_;
  u32 in_flight_ = 0;
};

}  // namespace lockstep::proto
