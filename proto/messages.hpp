// The messages of a cluster, as the roles see them. Each link delivers its messages in order.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "record/recorder.hpp"
#include "record/sweep.hpp"

namespace lockstep::proto {

inline constexpr u32 protocol_version = 3;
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

/// The receiver of a frame knows nothing of its link.
struct Reset {};

/// From the ventilator: the run, and what the receiver's own executable must agree with.
struct Setup {
  record::RunSpec spec;
  std::vector<std::string> description;
  std::vector<std::string> arithmetic;
  bool continues = false;  ///< An earlier sink has already served this run.
};

/// From the ventilator to the sink, between its Hello and its Setup: the next piece of `RunSpec::names`.
struct NamesPart {
  std::string text;
};

/// Accepts a Setup, or from the sink a worker's Hello. The fields are the sink's answer to a Setup.
struct Ready {
  bool records = false, traces = false, hashes = false;
  bool has_begun = false;
};

/// A worker has lost the sink, and is not ready until it says so again.
struct Withdraw {};

/// A worker or the sink has been asked to stop, and will once nothing is lost by that.
struct Leave {};

/// A worker's last words.
struct Crash {
  std::string where;
};

/// From the ventilator: a new epoch begins, at the latest checkpoint.
struct Rewind {
  u64 released = 0;  ///< The output of the ticks before this one is known to be out.
};

/// The sink's answer.
struct Rewound {
  std::optional<u64> tick{};  ///< Without a checkpoint, the run starts from its inputs.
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

/// Parcels that travel by themselves. Each but the last of a state is answered with a Credit.
struct BulkParcels {
  enum class Purpose : u8 {
    barrier,  ///< Too large for the Arrive or Release that follows.
    report,   ///< Too large for the Report that follows.
    state,    ///< Inputs or a checkpoint, in or out.
  };
  Purpose purpose = Purpose::barrier;
  bool last = false;
  std::vector<engine::Parcel> parcels{};
  engine::Hash hash{};  ///< With the last of a slice's state, its part of the world hash.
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
  std::vector<u64> strides{};     ///< Empty unless the last tick is to be previewed.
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
  std::vector<u64> series{};           ///< A row for each of its ticks.
  std::vector<u64> entities{};         ///< In each of its ticks.
  u64 barriers = 0, bytes = 0;         ///< Since the last Progress.
  bool checkpointed = false;
  std::vector<engine::Sample> samples{};
  std::vector<engine::Parcel> preview{};
  bool has_stopped = false;  ///< The model has ended the run.
};

/// From a sweep: one whole run, for a worker to do by itself. It answers with an Outcome.
struct SweepRun {
  u64 run = 0;
  Setup setup{};
  record::Ticks rows{};
  Id first_free = 0;
  bool brings_inputs = false;  ///< They follow as BulkParcels. Otherwise they are those of the sweep run before.
  u64 average_from = record::Sweep::no_averages;
};

using record::Outcome;

/// The run is over, or for a worker that asked to leave, its part in it.
struct Finish {};

// Those from Rewound to Progress belong to an epoch, and are dropped once it is over.
using Message =
    std::variant<Hello, Fail, Heartbeat, Reset, Setup, Ready, Withdraw, Leave, Crash, Rewind, Finish, SweepRun, Outcome,
                 NamesPart, Rewound, Assign, BulkParcels, Credit, Task, Arrive, Release, Report, Checkpoint, Progress>;

inline bool belongs_to_epoch(const Message& message) { return message.index() >= Message(Rewound{}).index(); }

/// What goes with a message on the wire.
struct Stamp {
  u64 link = 0;      ///< Chosen by the side that dialled.
  u64 answerer = 0;  ///< Chosen by the other side, so that its restart shows.
  u64 sequence = 0;
  u64 epoch = 0;
};

std::vector<std::byte> encode(const Stamp& stamp, const Message& message);

/// Reads and checks all of a message. Throws if it is malformed.
std::pair<Stamp, Message> decode(std::span<const std::byte> bytes);

}  // namespace lockstep::proto
