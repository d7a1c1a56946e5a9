// One slice's mail: from the senders' buffers, across slices, to rows.
#pragma once

#include <vector>

#include "engine/storage/row_hash.hpp"
#include "engine/storage/store.hpp"

namespace lockstep::engine {

using detail::Delivery;
using detail::Envelope;
using detail::LetterBuffer;

/// The sender of what a system that has no table sends.
inline constexpr Id nobody = ~Id{0};

/// The letters of one channel.
class PostOffice {
 public:
  PostOffice(const Schema& schema, u32 channel, std::span<const Store> stores, u32 threads);

  /// Where a thread puts new letters.
  [[nodiscard]] LetterBuffer& buffer(u32 thread) { return threads_[thread].fresh; }

  /// Takes out the letters whose place is on another slice.
  void export_routed(const Partition& partition, u32 slice, std::vector<Parcel>& parcels);
  void export_copies(u32 to, std::vector<Parcel>& parcels) const;
  void import_letters(const Parcel& parcel);
  [[nodiscard]] Hash hash() const;

  /// How many jobs `sort` takes.
  [[nodiscard]] u32 sorting_jobs(bool is_local) const { return sorts_by_chunk(is_local) ? count_of(threads_) : 1; }
  /// Sets the letters aside for their reader, so that new ones can be sent.
  void sort(bool is_local, u32 job);

  /// The sorted letters for one chunk of one of the reader's tables.
  void deliver(u32 table, u32 chunk, std::vector<Delivery>& out, std::vector<Delivery>& spare,
               ThreadScratch& scratch) const;
  /// Every sorted event.
  [[nodiscard]] const std::vector<Delivery>& events() const { return everything_; }

 private:
  struct alignas(64) ThreadMail {
    LetterBuffer fresh, held;
    std::vector<u32> bins{}, starts{};
    std::vector<const Envelope*> by_bin{};
    CountingSort counting_sort{};
  };

  [[nodiscard]] bool sorts_by_chunk(bool is_local) const;
  void sort_by_chunk(ThreadMail& mail);
  void sort_by_id();
  [[nodiscard]] u32 first_bin(u32 table) const;
  [[nodiscard]] u64 key_of(const Envelope& letter) const;
  [[nodiscard]] std::size_t slot_of(Id id) const;

  const Schema* schema_;
  u32 channel_;
  std::span<const Store> stores_;
  std::vector<u32> reader_tables_;
  std::vector<ThreadMail> threads_;
  bool by_id_ = false;
  std::vector<Delivery> everything_;
  std::vector<u32> first_by_id_;  // Open addressing into `everything_`.
};

}  // namespace lockstep::engine
