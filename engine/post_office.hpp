// One slice's mail: from the senders' bags, across slices, to rows.
#pragma once

#include <vector>

#include "engine/hash.hpp"
#include "engine/program.hpp"
#include "engine/store.hpp"

namespace lockstep::engine {

using detail::Bag;
using detail::Delivery;
using detail::Envelope;

/// The sender of what a system that has no table sends.
inline constexpr Id nobody = ~Id{0};

/// The letters of one channel.
class PostOffice {
 public:
  PostOffice(const Schema& schema, u32 channel, std::span<const Store> stores, u32 threads);

  /// Where a thread puts new letters.
  [[nodiscard]] Bag& bag(u32 thread) { return trays_[thread].fresh; }

  /// Reminders that stay with one chunk until they are read, and the row of each.
  struct Kept {
    Bag letters;
    std::vector<u32> rows{};
  };
  [[nodiscard]] Kept& kept(u32 chunk) { return kept_[chunk]; }
  /// To be called between ticks, once the chunks are settled.
  void follow_chunks();
  /// Like `deliver`. The letters last until the chunk gets new ones.
  void take_kept(u32 chunk, std::vector<Delivery>& out, std::vector<Delivery>& spare, Bench& bench);

  /// Takes out the letters whose place is on another slice.
  void export_routed(const Partition& partition, u32 slice, std::vector<Parcel>& parcels);
  void export_copies(u32 to, std::vector<Parcel>& parcels) const;
  void import_letters(const Parcel& parcel);
  [[nodiscard]] Hash hash() const;

  /// How many jobs `sort` takes.
  [[nodiscard]] u32 sorting_jobs(Reach reach) const { return sorts_by_chunk(reach) ? count_of(trays_) : 1; }
  /// Sets the letters aside for their reader, so that new ones can be sent.
  void sort(Reach reach, u32 job);

  /// The sorted letters for one chunk of one of the reader's tables.
  void deliver(u32 table, u32 chunk, std::vector<Delivery>& out, std::vector<Delivery>& spare, Bench& bench) const;
  /// Every sorted event.
  [[nodiscard]] const std::vector<Delivery>& events() const { return everything_; }

 private:
  struct alignas(64) Tray {
    Bag fresh, held;
    std::vector<u32> bins{}, starts{};
    std::vector<const Envelope*> by_bin{};
  };

  [[nodiscard]] bool sorts_by_chunk(Reach reach) const;
  void sort_by_chunk(Tray& tray);
  void sort_by_id();
  [[nodiscard]] u32 first_bin(u32 table) const;
  [[nodiscard]] u64 key_of(const Envelope& letter) const;
  [[nodiscard]] std::size_t slot_of(Id id) const;

  const Schema* schema_;
  u32 channel_;
  std::span<const Store> stores_;
  std::vector<u32> reader_tables_;
  std::vector<Tray> trays_;
  std::vector<Kept> kept_;
  bool by_id_ = false;
  std::vector<Delivery> everything_;
  std::vector<u32> first_by_id_;  // Open addressing into `everything_`.
};

}  // namespace lockstep::engine
