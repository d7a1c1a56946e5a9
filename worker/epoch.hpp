// One worker's part in one epoch: a slice, and the orders that it has yet to carry out.
#pragma once

#include <deque>

#include "engine/tick/slice.hpp"
#include "proto/role.hpp"

namespace lockstep::worker {

class WorkerEpoch {
 public:
  WorkerEpoch(proto::Role& role, const engine::Schema& schema, const engine::Schedule& schedule,
              engine::Options options, const proto::Assign& assign);

  void receive(proto::Peer from, proto::Message& message);
  /// Goes on until it must wait or a task ends. Returns whether it could do more at once.
  bool work();

 private:
  enum class State : u8 { loading, idle, computing, at_barrier, saving };

  void take(proto::Peer from, proto::BulkParcels& bulk);
  void take(proto::Release& release);
  void start_order();
  void begin_tick();
  void compute();
  void end_tick();
  void save();
  void flush();

  proto::Role& role_;
  const engine::Schema& schema_;
  proto::Assign assignment_;
  engine::Slice slice_;
  State state_ = State::loading;
  std::deque<std::optional<proto::Task>> orders_;  // One without a task is a checkpoint.
  proto::Task task_;                               // What is left of it.
  bool has_reported_stop_ = false;
  u64 barrier_ = 0;
  std::vector<engine::Parcel> early_parcels_;
  proto::Report report_;
  std::size_t report_bytes_ = 0;
  std::optional<engine::StateSource> saving_;
  std::deque<proto::Message> for_sink_;
  u32 bulk_in_flight_ = 0;
};

}  // namespace lockstep::worker
