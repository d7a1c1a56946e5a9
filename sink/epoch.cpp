#include "sink/epoch.hpp"

namespace lockstep::sink {

using namespace proto;

void SinkEpoch::receive(Peer from, Message& message) {
  if (const auto* assignment = std::get_if<Assign>(&message)) return assign(from, *assignment);
  const std::optional<u32> slice = router_ ? router_->slice_of(from) : std::nullopt;
  if (!slice) return;
  if (auto* arrival = std::get_if<Arrive>(&message)) {
    const bool is_released = barrier_->arrive(*slice, *arrival);
    if (is_released) collector_->count_barrier();
  }
  if (auto* report = std::get_if<Report>(&message)) collector_->take(*slice, *report);
  if (auto* bulk = std::get_if<BulkParcels>(&message)) take(*slice, *bulk);
  if (std::holds_alternative<Credit>(message)) {
    if (restoring_) return restoring_->credit();
    router_->take_credit();
  }
  router_->pay_credit();
}

void SinkEpoch::pump() {
  if (restoring_ && restoring_->pump(role_)) restoring_.reset();
}

void SinkEpoch::assign(Peer from, const Assign& assignment) {
  const u32 slices = assignment.partition.slices();
  if (!router_) {
    assignment.partition.check(schema_);
    barrier_.emplace(router_.emplace(role_, slices), merge_);
    collector_.emplace(schema_, recorder_, slices, tell_);
  }
  const bool is_assigned = slices == router_->slices() && router_->assign(from, assignment.slice);
  if (!is_assigned) return role_.send(from, Fail{2, "another worker holds that slice"});
  if (const auto holders = router_->holders(); holders && recorder_.start() != nullptr)
    restoring_.emplace(recorder_.read_start(), schema_, assignment.partition, *holders);
}

void SinkEpoch::take(u32 slice, BulkParcels& bulk) {
  if (bulk.purpose == BulkParcels::Purpose::barrier) {
    for (engine::Parcel& parcel : bulk.parcels) router_->forward(slice, std::move(parcel));
  } else {
    collector_->take(slice, bulk);
  }
  if (!bulk.last) router_->owe_credit(slice);
}

}  // namespace lockstep::sink
