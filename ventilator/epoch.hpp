// The ventilator's part in one epoch: it walks the schedule, and keeps a fixed set of workers supplied with tasks.
#pragma once

#include <deque>

#include "proto/role.hpp"
#include "record/run_policy.hpp"
#include "ventilator/balancer.hpp"

namespace lockstep::ventilator {

/// What lasts from one epoch to the next.
struct RunState {
  const engine::Schema& schema;
  engine::Schedule schedule;
  const record::RunSpec& spec;
  const engine::Inputs& inputs;
  record::RunPolicy policy;
  bool recovers = true;
  proto::Ready sink{};
  u64 bytes_counted = 0;
};

class VentilatorEpoch {
 public:
  VentilatorEpoch(proto::Role& role, RunState& run, std::vector<proto::Peer> workers, std::vector<std::string> names,
                  const proto::Rewound& start);

  void credit();
  /// `bytes` is the ventilator's own count.
  void take(proto::Progress progress, u64 bytes, proto::Time now);
  /// Hands out what is due, and returns when more will be. With `pausing`, it ends at a checkpoint instead.
  proto::Time supply(bool pausing, proto::Time now);

  /// Whether it has come to the last tick, or to the checkpoint of a pause, and nothing is under way.
  [[nodiscard]] bool is_at_rest() const { return at_rest_; }
  /// Ends the summary at this epoch's checkpoint, which after a rollback may be short of where the run had been.
  void stop_here() const;
  [[nodiscard]] bool has_issued_all() const { return issued_ >= run_.policy.last_tick(); }

 private:
  struct Issued {
    u32 ticks;
    bool sampled;
    std::vector<u64> strides;
  };

  void take_checkpoint(const proto::Progress& progress, proto::Time now);
  void size_tasks(u32 ticks, std::size_t row_words, proto::Seconds took);
  void balance(const proto::Progress& progress);
  [[nodiscard]] bool wants_checkpoint(bool pausing, proto::Time now) const;
  proto::Task next_task(proto::Time now);
  void issue(proto::Task task, proto::Time now);
  void push(const proto::Message& message);

  proto::Role& role_;
  RunState& run_;
  std::vector<proto::Peer> workers_;
  std::vector<std::string> names_;
  Balancer balancer_;
  bool has_moved_ = false, is_loaded_ = false, at_rest_ = false;
  std::optional<proto::StateStream> loading_;
  u64 issued_;  // The last tick handed out.
  u64 sampled_tick_;
  std::deque<Issued> in_flight_;
  u32 task_ticks_ = 1;
  proto::Time last_progress_, next_sampling_;
  std::optional<proto::Time> checkpoint_began_;
  std::optional<u64> checkpointed_;
  engine::Hash hash_;
  std::vector<u64> series_;
};

}  // namespace lockstep::ventilator
