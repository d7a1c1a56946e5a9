// The messages of a cluster, as the roles see them. Each link delivers its messages in order.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "record/recorder.hpp"

namespace lockstep::proto {

inline constexpr u32 protocol_version = 1;
inline constexpr std::size_t max_message_bytes = std::size_t{32} << 20;
inline constexpr u32 max_workers = 4096;
inline constexpr u32 max_task_ticks = 4096;

/// Opens every link, from the side that connected.
struct Hello {
  u32 protocol = protocol_version;
  bool is_worker = false;
  std::string name{};
};

/// The sender refuses the receiver, or the run has failed.
struct Fail {
  int status = 1;
  std::string reason;
};

struct Heartbeat {};

/// From the ventilator: the run, and what the receiver's own executable must agree with.
struct Setup {
  record::Recipe recipe;
  std::vector<std::string> description;
  std::vector<std::string> arithmetic;
};

/// Accepts a Setup, or from the sink a worker's Hello. The fields are the sink's answer to a Setup.
struct Ready {
  bool records = false, traces = false, hashes = false;
  std::optional<u64> restores{};  ///< The tick of the checkpoint that the run goes on from.
  std::vector<engine::Sample> samples{};
};

/// From the ventilator: a worker's slice. The worker passes it on, so that the sink knows who holds which.
struct Assign {
  u32 slice = 0;
  engine::Partition partition{};
  Id first_free = 0;
  bool restores = false;
  bool hashing = false, logging = false, tracing = false;
};

/// Parcels that travel by themselves.
struct Freight {
  enum class Purpose : u8 {
    barrier,  ///< Too large for the Arrive or Release that follows.
    report,   ///< Too large for the Report that follows.
    state,    ///< Inputs or a checkpoint, in or out. Each is answered with a Credit.
  };
  Purpose purpose = Purpose::barrier;
  bool last = false;
  std::vector<engine::Parcel> parcels{};
};

struct Credit {};

/// From the ventilator: ticks that all run the same systems, in this order.
struct Task {
  u64 first_tick = 0;
  u32 ticks = 1;
  engine::Agenda agenda{};
  bool hashes_last = false;
  bool wants_samples = false;
  engine::Partition partition{};  ///< Empty unless the boundaries move first.
};

/// A worker's write buffers at a barrier.
struct Arrive {
  u64 barrier = 0;
  engine::Bundle bundle{};
};

/// The sink's acknowledgement of a barrier, with what was merged and routed.
struct Release {
  u64 barrier = 0;
  engine::Bundle bundle{};
};

/// A worker's part of some finished ticks.
struct Report {
  struct Tick {
    u64 tick = 0;
    engine::Bundle bundle{};
  };
  std::vector<Tick> ticks{};
  bool ends_task = false;
  std::vector<engine::Sample> samples{};
};

/// From the ventilator: send the sink your state, after the tasks that you have.
struct Checkpoint {};

/// From the sink, when a task or a checkpoint is complete.
struct Progress {
  u64 tick = 0;
  std::vector<engine::Hash> hashes{};  ///< Of the task's last ticks, as many as were hashed.
  std::vector<u64> series{};
  u64 entity_ticks = 0, barriers = 0, bytes = 0;  ///< Since the sink started.
  bool checkpointed = false;
  std::vector<engine::Sample> samples{};
};

/// The run is over. The sink answers the ventilator's with its own, once all is written.
struct Finish {};

using Message = std::variant<Hello, Fail, Heartbeat, Setup, Ready, Assign, Freight, Credit, Task, Arrive, Release,
                             Report, Checkpoint, Progress, Finish>;

std::vector<std::byte> encode(const Message& message);

/// Reads and checks all of a message. Throws if it is malformed.
Message decode(std::span<const std::byte> bytes);

}  // namespace lockstep::proto
