// A worker keeps one slice of the world, and runs the ventilator's tasks on it from barrier to barrier.
#pragma once

#include <deque>
#include <memory>

#include "engine/slice.hpp"
#include "proto/role.hpp"

namespace lockstep::worker {

class Worker : public proto::Role {
 public:
  /// Of `options`, only what concerns this machine counts: threads, vector code and chunk size.
  Worker(proto::Transport& transport, std::span<const Definition> models, const engine::Options& options,
         const std::string& name);

  void receive(proto::Peer from, proto::Message message, proto::Time now) override;
  void lose(proto::Peer peer, const std::string& how) override;
  void interrupt() override;
  proto::Time act(proto::Time now) override;
  void fail(proto::Ending ending) override;

 private:
  enum class State : u8 { joining, loading, idle, computing, at_barrier, saving };

  void on(proto::Peer from, proto::Setup& setup);
  void on(proto::Peer from, proto::Ready& ready);
  void on(proto::Peer from, proto::Assign& assign);
  void on(proto::Peer from, proto::Freight& freight);
  void on(proto::Peer from, proto::Credit& credit);
  void on(proto::Peer from, proto::Task& task);
  void on(proto::Peer from, proto::Checkpoint& checkpoint);
  void on(proto::Peer from, proto::Release& release);
  void on(proto::Peer from, proto::Finish& finish);
  void on(proto::Peer from, proto::Fail& fail);
  static void on(proto::Peer from, auto& unexpected);

  void announce_if_ready();
  void start_order();
  void compute();
  void end_tick();
  void send_report();
  [[nodiscard]] engine::Slice& slice() const;

  std::span<const Definition> models_;
  engine::Options options_;
  bool sink_knows_us_ = false;
  std::unique_ptr<engine::Schema> schema_;
  std::unique_ptr<engine::Schedule> schedule_;
  std::unique_ptr<engine::Slice> slice_;
  proto::Assign assignment_;
  State state_ = State::joining;
  std::deque<std::optional<proto::Task>> orders_;  // One without a task is a checkpoint.
  proto::Task task_;                               // What is left of it.
  u64 barrier_ = 0;
  std::vector<engine::Parcel> early_parcels_;
  proto::Report report_;
  std::size_t report_bytes_ = 0;
  std::optional<proto::StateStream> saving_;
};

}  // namespace lockstep::worker
