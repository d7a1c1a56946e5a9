// The ventilator slices the world, walks the schedule, and keeps every worker supplied with tasks.
#pragma once

#include <deque>
#include <map>

#include "proto/role.hpp"
#include "record/drive.hpp"

namespace lockstep::ventilator {

struct Muster {
  u32 workers = 1;                               ///< The run starts once this many have joined,
  proto::Seconds gather{0};                      ///< and no other has for this long.
  std::optional<engine::Partition> partition{};  ///< Fixed boundaries, in place of even ones.
};

class Ventilator : public proto::Role {
 public:
  Ventilator(proto::Transport& transport, const engine::Schema& schema, const record::Recipe& recipe,
             const engine::Inputs& inputs, record::Conduct conduct, Muster muster);

  void receive(proto::Peer from, proto::Message message, proto::Time now) override;
  void lose(proto::Peer peer, const std::string& how) override;
  void interrupt() override;
  proto::Time act(proto::Time now) override;
  void fail(proto::Ending ending) override;

  [[nodiscard]] const record::Summary& summary() const { return summary_; }

 private:
  enum class State : u8 { mustering, starting, running, finishing };

  struct Member {
    std::string name;
    bool ready = false;
    u32 slice = engine::none;
  };

  struct Issued {
    u32 ticks;
    bool sampled;
  };

  void from_sink(proto::Message& message, proto::Time now);
  void from_worker(proto::Peer from, Member& member, const proto::Message& message, proto::Time now);
  void take(const proto::Progress& progress, proto::Time now);
  proto::Time start_if_mustered(proto::Time now);
  proto::Time supply(proto::Time now);
  proto::Task next_task(proto::Time now);
  [[nodiscard]] bool wants_checkpoint(proto::Time now) const;
  void rebalance(const std::vector<engine::Sample>& samples);
  void push(const proto::Message& message);
  [[nodiscard]] bool is_over() const { return issued_ >= setup_.recipe.ticks || summary_.interrupted; }

  const engine::Schema& schema_;
  engine::Schedule schedule_;
  proto::Setup setup_;
  const engine::Inputs& inputs_;
  record::Conduct conduct_;
  Muster muster_;

  State state_ = State::mustering;
  std::optional<proto::Ready> sink_;
  std::map<proto::Peer, Member> members_;
  std::vector<proto::Peer> slices_;
  proto::Time last_joined_;
  engine::Partition partition_;
  bool partition_moved_ = false;
  std::optional<proto::StateStream> loading_;

  u64 issued_ = 0;  // The last tick handed out.
  std::deque<Issued> in_flight_;
  u32 task_ticks_ = 1;
  proto::Time began_, last_progress_, next_sampling_;
  proto::Progress first_progress_;
  std::optional<record::Pacer> pacer_;
  std::optional<record::CheckpointTimer> timer_;
  std::optional<proto::Time> checkpoint_began_;
  std::optional<u64> checkpointed_;
  record::Summary summary_;
};

}  // namespace lockstep::ventilator
