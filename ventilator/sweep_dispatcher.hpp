// The ventilator of a sweep. It hands each run to a worker that is free, and to another if that one is lost.
#pragma once

#include <functional>
#include <map>

#include "proto/role.hpp"

namespace lockstep::ventilator {

/// The model with one combination of a sweep's values.
struct Setting {
  std::shared_ptr<const engine::Schema> schema;
  std::shared_ptr<const engine::Inputs> inputs;  ///< The same object for as long as the rows are the same.
};

class SweepDispatcher : public proto::Role {
 public:
  /// What it throws is the run's failure.
  using Prepare = std::function<Setting(u64 run)>;
  using Take = std::function<void(const record::Outcome&)>;

  SweepDispatcher(proto::Transport& transport, const record::Sweep& sweep, std::deque<u64> runs, Prepare prepare,
                  Take take);

  [[nodiscard]] u64 outcomes_taken() const { return taken_; }

 protected:
  void receive(proto::Peer from, proto::Message message, proto::Time now) override;
  void lose(const proto::LinkEvent& loss, proto::Time now) override;
  void interrupt() override { fail({1, "interrupted"}); }
  proto::Time act(proto::Time now) override;
  void fail(proto::Ending ending) override;
  [[nodiscard]] bool opens_epoch(proto::Peer /*from*/, const proto::Message& /*message*/) const override {
    return false;
  }

 private:
  struct WorkerState {
    std::string name;
    std::optional<u64> run{};
    Setting setting{};
    std::optional<proto::StateStream> loading{};
    bool leaving = false;
  };

  void worker_out(proto::Peer peer, WorkerState& worker);
  void conclude(WorkerState& worker, record::Outcome outcome);

  const record::Sweep& sweep_;
  std::deque<u64> waiting_;
  Prepare prepare_;
  Take take_;
  std::vector<std::string> arithmetic_;
  std::map<std::string, u32> columns_;  // Of the sweep's series.
  std::map<proto::Peer, WorkerState> workers_;
  std::map<u64, u32> deaths_;  // Of workers, by the run that they had.
  u64 taken_ = 0;
};

}  // namespace lockstep::ventilator
