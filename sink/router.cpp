#include "sink/router.hpp"

namespace lockstep::sink {

using namespace proto;

std::optional<u32> Router::slice_of(Peer peer) const {
  const auto found = slices_.find(peer);
  return found == slices_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::vector<Peer>> Router::holders() const {
  if (slices_.size() < holders_.size()) return std::nullopt;
  std::vector<Peer> peers;
  for (const std::optional<Peer>& holder : holders_) peers.push_back(holder.value());
  return peers;
}

bool Router::assign(Peer peer, u32 slice) {
  if (holders_.at(slice)) return false;
  holders_[slice] = peer;
  slices_[peer] = slice;
  for (engine::Parcel& parcel : std::exchange(unsent_[slice], {})) {
    --in_flight_;
    send_parcel(slice, std::move(parcel));
  }
  return true;
}

void Router::send(u32 slice, const Message& message) { role_.send(holders_[slice].value(), message); }

void Router::forward(u32 from, engine::Parcel parcel) {
  engine::deliver(std::move(parcel), from, slices(), std::bind_front(&Router::send_parcel, this));
}

void Router::send_parcel(u32 slice, engine::Parcel parcel) {
  ++in_flight_;
  if (!holders_[slice]) return unsent_[slice].push_back(std::move(parcel));
  Message message = BulkParcels{};
  std::get<BulkParcels>(message).parcels.push_back(std::move(parcel));
  send(slice, message);
}

void Router::send_overflow(u32 slice, std::vector<engine::Parcel>& parcels) {
  for (BulkParcels& bulk : take_overflow(BulkParcels::Purpose::barrier, parcels)) {
    ++in_flight_;
    send(slice, std::move(bulk));
  }
}

void Router::pay_credit() {
  constexpr u32 most_in_flight = 8;
  for (; !owed_credit_.empty() && in_flight_ <= most_in_flight; owed_credit_.pop_front())
    send(owed_credit_.front(), Credit{});
}

}  // namespace lockstep::sink
