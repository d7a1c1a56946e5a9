// The ventilator decides who works on the run. Each change of workers, wanted or not, begins an epoch at a checkpoint.
#pragma once

#include <map>
#include <memory>

#include "ventilator/epoch.hpp"

namespace lockstep::ventilator {

struct ClusterOptions {
  u32 workers = 1;           ///< The run starts once this many have joined,
  proto::Seconds gather{0};  ///< and no other has for this long.
  bool recovers = true;      ///< Otherwise a lost peer ends the run.
};

class Ventilator : public proto::Role {
 public:
  Ventilator(proto::Transport& transport, const engine::Schema& schema, const record::RunSpec& spec,
             const engine::Inputs& inputs, record::RunOptions run_options, ClusterOptions cluster);

  [[nodiscard]] const record::Summary& summary() const { return run_.policy.summary; }

 protected:
  void receive(proto::Peer from, proto::Message message, proto::Time now) override;
  void lose(const proto::LinkEvent& loss, proto::Time now) override;
  void interrupt() override;
  proto::Time act(proto::Time now) override;
  void fail(proto::Ending ending) override;
  [[nodiscard]] bool opens_epoch(proto::Peer from, const proto::Message& message) const override;

 private:
  enum class State : u8 { calling_sink, awaiting_workers, rewinding, running };

  struct Member {
    std::string name;
    bool ready = false, leaving = false, working = false;
  };

  void greet_sink();
  void from_sink(proto::Message& message, proto::Time now);
  void from_worker(proto::Peer from, Member& member, const proto::Message& message, proto::Time now);
  void note_crash(const Member& member, const std::string& where);
  void abandon_epoch(const std::string& reason);
  void end_epoch();
  void stop();
  void finish();
  proto::Time call_sink(proto::Time now);
  proto::Time await_workers(proto::Time now);
  void start(const proto::Rewound& rewound);
  proto::Time run(proto::Time now);
  [[nodiscard]] u32 count_members(auto test) const;

  proto::Setup setup_;
  RunState run_;
  ClusterOptions cluster_;
  State state_ = State::calling_sink;
  std::map<proto::Peer, Member> members_;
  std::unique_ptr<VentilatorEpoch> current_;
  proto::Time last_joined_, next_call_, next_complaint_;
  bool has_begun_ = false, is_stopping_ = false, was_signalled_ = false;
  std::string last_crash_;
  u64 tick_of_last_death_ = 0;
  u32 deaths_there_ = 0;
};

}  // namespace lockstep::ventilator
