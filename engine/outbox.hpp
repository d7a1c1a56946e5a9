// Where one job's letters and events go, and the addressing that a system's loop leaves undone.
#pragma once

#include "engine/world.hpp"

namespace lockstep::engine {

/// The letters that one job writes to one channel.
class Outbox {
 public:
  Outbox(World& world, Desk& desk, const Op& op, u32 chunk, u32 channel)
      : world_(world),
        desk_(desk),
        step_(op.step),
        channel_(channel),
        kept_(std::ranges::count(op.keeps, channel) == 0 ? nullptr : &world.mail[channel].kept(chunk)),
        bag_(kept_ == nullptr ? world.mail[channel].bag(desk.thread) : kept_->letters) {}

  [[nodiscard]] Bag& bag() const { return bag_; }
  /// Names the sender of each letter from `first` on, and logs those that are events. A function with no table has no
  /// `senders`.
  void stamp(std::size_t first, u32 table, const Rows* senders, u64 tick) const;

 private:
  void log_events(std::size_t first, u32 table) const;

  World& world_;
  Desk& desk_;
  u32 step_, channel_;
  PostOffice::Kept* kept_;
  Bag& bag_;
};

}  // namespace lockstep::engine
