// The sink gathers each barrier's write buffers, merges and routes them, and acknowledges. It also records the run.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "proto/role.hpp"

namespace lockstep::sink {

class Sink : public proto::Role {
 public:
  Sink(proto::Transport& transport, std::span<const Definition> models, record::Outputs outputs);

  void receive(proto::Peer from, proto::Message message, proto::Time now) override;
  void lose(proto::Peer peer, const std::string& how) override;
  void interrupt() override;
  proto::Time act(proto::Time now) override;
  void fail(proto::Ending ending) override;

 protected:
  /// Sends each slice its release. Tests override this to show what an early one does.
  virtual void acknowledge(u64 barrier, std::vector<engine::Bundle>& bundles);

 private:
  /// What is known of one slice.
  struct Seat {
    std::optional<proto::Peer> peer;
    std::optional<engine::Bundle> arrival;
    std::vector<engine::Parcel> report_parcels;
    std::deque<proto::Report::Tick> ticks;
    std::deque<std::pair<u64, std::vector<engine::Sample>>> task_ends;
    bool saved = false;
  };

  void greet(proto::Peer from, const proto::Hello& hello);
  void from_ventilator(proto::Message& message);
  void set_up(const proto::Setup& setup);
  void finish();
  void seat(proto::Peer from, const proto::Assign& assign);
  void from_worker(u32 slice, proto::Message& message);
  void take(u32 slice, proto::Freight& freight);
  void take(u32 slice, proto::Arrive& arrive);
  void take(u32 slice, proto::Report& report);
  void forward(u32 slice, engine::Parcel parcel);
  void record_ticks();
  void send_progress(bool checkpointed);
  [[nodiscard]] record::RunWriter& run() const;
  [[nodiscard]] bool all_seats(auto test) const { return std::ranges::all_of(seats_, test); }

  std::span<const Definition> models_;
  record::Outputs outputs_;
  std::optional<proto::Peer> ventilator_;
  std::map<proto::Peer, u32> workers_;  // And the slice of each, or none.
  std::unique_ptr<engine::Schema> schema_;
  std::unique_ptr<engine::Tally> tally_;
  std::unique_ptr<record::Recorder> recorder_;
  std::vector<Seat> seats_;
  std::vector<std::vector<engine::Parcel>> unsent_;  // For slices that have not said who holds them.
  std::optional<proto::StateStream> restoring_;
  bool checks_restore_ = false;
  u64 barrier_ = 0;
  proto::Progress progress_;
};

}  // namespace lockstep::sink
