// The sink gathers each barrier's write buffers, merges and routes them, and acknowledges. It also records the run.
#pragma once

#include <memory>
#include <set>

#include "sink/epoch.hpp"

namespace lockstep::sink {

class Sink : public proto::Role {
 public:
  /// `patience` is how long it waits for a ventilator that it has lost.
  Sink(proto::Transport& transport, std::span<const Definition> models, record::Outputs outputs,
       proto::Seconds patience);

 protected:
  void receive(proto::Peer from, proto::Message message, proto::Time now) override;
  void lose(const proto::LinkEvent& loss, proto::Time now) override;
  void interrupt() override;
  proto::Time act(proto::Time now) override;
  void fail(proto::Ending ending) override;
  [[nodiscard]] bool opens_epoch(proto::Peer from, const proto::Message& message) const override;

  /// Turns a barrier's bundles into its releases. Tests override this to show what an early release does.
  virtual void merge(std::span<engine::Bundle> bundles);

 private:
  void set_up(proto::Peer from, const proto::Setup& setup);
  void from_ventilator(proto::Peer from, const proto::Message& message);
  void send_to_all(const proto::Message& message);

  std::span<const Definition> models_;
  record::Outputs outputs_;
  proto::Seconds patience_;
  std::set<proto::Peer> workers_, candidates_;  // The candidates would be its ventilator.
  std::optional<proto::Peer> ventilator_;
  std::optional<proto::Time> deadline_;
  std::map<proto::Peer, std::string> names_;  // From ventilators that have not yet been taken on.
  bool has_stopped_ = false;
  proto::Setup setup_;
  std::unique_ptr<engine::Schema> schema_;
  std::unique_ptr<record::Recorder> recorder_;
  std::unique_ptr<SinkEpoch> current_;
  bool has_begun_ = false, is_leaving_ = false;
  u64 bytes_reported_ = 0;
};

}  // namespace lockstep::sink
