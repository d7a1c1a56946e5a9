#include "proto/role.hpp"

#include <spdlog/spdlog.h>

#include "engine/base/errors.hpp"

namespace lockstep::proto {

Time Role::step(std::deque<LinkEvent> events, int interrupts, Time now) {
  try {
    for (; interrupts > 0 && !ending_; --interrupts) interrupt();
    for (; !events.empty() && !ending_; events.pop_front()) {
      LinkEvent& event = events.front();
      if (!event.message) {
        lose(event, now);
        continue;
      }
      if (opens_epoch(event.peer, *event.message)) epoch_ = event.epoch;
      if (!belongs_to_epoch(*event.message) || !is_stale(event.epoch))
        receive(event.peer, std::move(*event.message), now);
    }
    if (!ending_) return act(now);
  } catch (const std::exception& error) {
    fail(ending_of(error));
  }
  return Time::max();
}

bool Role::accepts(Peer peer, const Hello& hello, const char* self) {
  if (hello.protocol == protocol_version) return true;
  const std::string reason =
      fmt::format("{} speaks protocol version {} and the {} speaks version {}; run the same executable everywhere",
                  hello.name, hello.protocol, self, protocol_version);
  spdlog::warn("refused: {}", reason);
  send(peer, Fail{2, reason});
  return false;
}

Ending ending_of(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return {1, "out of memory; use a smaller world or more machines"};
  return {dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1, error.what()};
}

std::unique_ptr<engine::Schema> build_model(std::span<const Definition> models, const Setup& setup) {
  std::unique_ptr<engine::Schema> schema;
  try {
    schema = std::make_unique<engine::Schema>(models[engine::index_by_name(models, setup.spec.model, "model")],
                                              setup.spec.settings);
  } catch (const UsageError& error) {
    engine::refuse("this executable cannot build the ventilator's model: {}", error.what());
  }
  if (const auto difference = engine::first_difference(setup.description, schema->describe())) {
    engine::refuse("the models differ: the ventilator has {} where this executable has {}", difference->first,
                   difference->second);
  }
  return schema;
}

std::vector<BulkParcels> take_overflow(BulkParcels::Purpose purpose, std::vector<engine::Parcel>& parcels) {
  std::vector<BulkParcels> overflow;
  constexpr std::size_t overhead = 32;
  std::size_t bytes = 0;
  auto first = parcels.begin();
  for (auto parcel = first; parcel != parcels.end();) {
    bytes += parcel++->bytes.size() + overhead;
    if (bytes < engine::tuning.parcel_bytes) continue;
    overflow.push_back({purpose, false, {std::move_iterator(first), std::move_iterator(parcel)}});
    first = parcel;
    bytes = 0;
  }
  parcels.erase(parcels.begin(), first);
  return overflow;
}

bool StateStream::pump(Role& sender) {
  constexpr u32 window = 8;
  while (source_ && in_flight_ < window) {
    std::optional<engine::Parcel> parcel = source_->next();
    if (!parcel) {
      for (const Peer peer : peers_) sender.send(peer, BulkParcels{BulkParcels::Purpose::state, true});
      source_.reset();
      break;
    }
    for (engine::Parcel& part : route_state(*schema_, partition_, std::move(*parcel))) {
      const Peer peer = peers_[part.to];
      Message message = BulkParcels{BulkParcels::Purpose::state};
      std::get<BulkParcels>(message).parcels.push_back(std::move(part));
      sender.send(peer, message);
      ++in_flight_;
    }
  }
  return !source_;
}

}  // namespace lockstep::proto
