// A worker keeps one slice of the world, and runs the ventilator's tasks on it from barrier to barrier.
#pragma once

#include <memory>

#include "proto/role.hpp"
#include "worker/epoch.hpp"
#include "worker/sweep_worker.hpp"

namespace lockstep::worker {

class Worker : public proto::Role {
 public:
  /// Of `options`, only what concerns this machine counts: threads, vector code and chunk size. Without a sink, it
  /// serves only sweeps.
  Worker(proto::Transport& transport, std::span<const Definition> models, const engine::Options& options,
         std::string name, bool has_sink = true);

 protected:
  void receive(proto::Peer from, proto::Message message, proto::Time now) override;
  void lose(const proto::LinkEvent& loss, proto::Time now) override;
  void interrupt() override;
  proto::Time act(proto::Time now) override;
  void fail(proto::Ending ending) override;
  [[nodiscard]] bool opens_epoch(proto::Peer from, const proto::Message& message) const override;

 private:
  void set_up(const proto::Setup& setup);
  void check_arithmetic(const proto::Setup& setup) const;
  void announce_if_ready();

  std::span<const Definition> models_;
  engine::Options options_;
  proto::Hello hello_;
  bool has_sink_, sink_knows_us_ = false, is_leaving_ = false;
  std::unique_ptr<engine::Schema> schema_;
  std::unique_ptr<engine::Schedule> schedule_;
  std::unique_ptr<WorkerEpoch> current_;
  std::unique_ptr<SweepWorker> sweep_;
};

}  // namespace lockstep::worker
