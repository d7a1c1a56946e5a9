// The sink's part in one epoch: a seat for each slice, and the barriers, reports and checkpoints that pass between
// them.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "proto/role.hpp"

namespace lockstep::sink {

class RoundTable {
 public:
  using Merge = std::function<void(std::span<engine::Bundle> bundles)>;
  using Tell = std::function<void(proto::Progress& progress)>;

  RoundTable(proto::Role& role, const engine::Schema& schema, record::Recorder& recorder, Merge merge, Tell tell);

  void receive(proto::Peer from, proto::Message& message);
  /// Sends more of the checkpoint that the epoch starts from.
  void pump();

 private:
  struct Seat {
    std::optional<proto::Peer> peer;
    std::optional<engine::Bundle> arrival;
    std::vector<engine::Parcel> unsent;  // Until it is known who holds the slice.
    std::vector<engine::Parcel> report_parcels;
    std::deque<proto::Report::Tick> ticks;
    std::deque<std::pair<u64, std::vector<engine::Sample>>> task_ends;
    std::optional<engine::Hash> saved;
  };

  void seat(proto::Peer from, const proto::Assign& assign);
  void take(u32 slice, proto::Freight& freight);
  void take(u32 slice, proto::Arrive& arrive);
  void take(u32 slice, proto::Report& report);
  void forward(u32 slice, engine::Parcel parcel);
  void settle_credits();
  void seal_checkpoint();
  void record_ticks();
  [[nodiscard]] bool all_seats(auto test) const { return std::ranges::all_of(seats_, test); }

  proto::Role& role_;
  const engine::Schema& schema_;
  record::Recorder& recorder_;
  Merge merge_;
  Tell tell_;
  engine::Tally tally_;
  std::vector<Seat> seats_;
  std::map<proto::Peer, u32> slices_;
  std::optional<proto::StateStream> restoring_;
  bool checks_restore_;
  u64 barrier_ = 0;
  u32 forwarded_ = 0;  // Parcels that were passed on and are not yet answered.
  std::deque<proto::Peer> owed_credit_;
  proto::Progress progress_;
};

}  // namespace lockstep::sink
