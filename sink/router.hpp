// Knows which worker holds which slice, and passes on the parcels that are too large to wait for a barrier.
//
// Those are passed on at once, so that the sink never holds much of the world. A sender may have only a few in flight,
// and gets credit for more only while few are on their way to receivers.
#pragma once

#include <deque>
#include <map>

#include "proto/role.hpp"

namespace lockstep::sink {

class Router {
 public:
  Router(proto::Role& role, u32 slices) : role_(role), holders_(slices), unsent_(slices) {}

  [[nodiscard]] u32 slices() const { return engine::count_of(holders_); }
  [[nodiscard]] std::optional<u32> slice_of(proto::Peer peer) const;
  /// In order of slice, once every slice has one.
  [[nodiscard]] std::optional<std::vector<proto::Peer>> holders() const;
  /// False if another worker holds that slice.
  bool assign(proto::Peer peer, u32 slice);

  void send(u32 slice, const proto::Message& message);
  /// Sends a parcel to the slice that it names, or to all but the sender's.
  void forward(u32 from, engine::Parcel parcel);
  /// Sends what would make the message that carries these parcels too large.
  void send_overflow(u32 slice, std::vector<engine::Parcel>& parcels);

  void owe_credit(u32 slice) { owed_credit_.push_back(slice); }
  void take_credit() { in_flight_ -= std::min(in_flight_, 1U); }
  void pay_credit();

 private:
  void send_parcel(u32 slice, engine::Parcel parcel);

  proto::Role& role_;
  std::vector<std::optional<proto::Peer>> holders_;
  std::map<proto::Peer, u32> slices_;
  std::vector<std::vector<engine::Parcel>> unsent_;  // For each slice, until it has a holder.
  u32 in_flight_ = 0;                                // Messages of parcels that are not yet answered.
  std::deque<u32> owed_credit_;
};

}  // namespace lockstep::sink
