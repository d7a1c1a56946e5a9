// One slice's mail: from the senders' outboxes, across slices, to chunks.
//
// The letters of each call become a batch, sorted into bins while they are still in cache: one bin for each chunk that
// may read them, one for nobody, and one for each other slice. That sort is stable, so letters that were written in
// order of sender stay so. A chunk then takes its bin of every batch.
//
// Where recipients have moved since, or only their ids are known, a directory first gives each letter its place.
#pragma once

#include <vector>

#include "engine/mail/directory.hpp"
#include "engine/storage/row_hash.hpp"
#include "engine/storage/store.hpp"

namespace lockstep::engine {

/// The letters of one channel.
class PostOffice {
 public:
  PostOffice(const Schema& schema, u32 channel, std::span<const Store> stores, const Partition& partition, u32 threads,
             Simd simd);

  /// Drops what has been read, and forgets the bins, since chunks may have changed.
  void begin_tick();
  /// Takes a copy. `is_read_soon` says that the chunks will still be as they are.
  void post(u32 thread, const LetterBlock& letters, bool is_read_soon);

  /// Takes out the letters whose place is on another slice.
  void export_routed(std::vector<Parcel>& parcels);
  void export_copies(u32 to, std::vector<Parcel>& parcels) const;
  void import_letters(const Parcel& parcel);
  [[nodiscard]] Hash hash() const;

  /// How many jobs `sort` takes.
  [[nodiscard]] u32 sorting_jobs(bool is_local) const { return is_local ? count_of(threads_) : 1; }
  /// Sets the letters aside for their reader, so that new ones can be sent.
  void sort(bool is_local, u32 job);

  // The rest are for the sorted letters.
  /// Those whose places lie in one chunk.
  void find_runs(u32 table, u32 chunk, std::vector<LetterRun>& runs) const;
  /// All events.
  [[nodiscard]] const detail::LetterColumns& events() const { return opened_; }
  [[nodiscard]] const ChannelInfo& channel() const { return schema_->channels[channel_]; }
  [[nodiscard]] bool reader_sends() const { return schema_->functions[channel().reader].sends_mail(); }

 private:
  struct alignas(detail::line_bytes) ThreadMail {
    std::vector<LetterBatch> fresh, held, spare;
    // The held letters by bin, which any thread reads.
    std::vector<LetterRun> runs;
    std::vector<u32> starts;
    // Scratch.
    std::vector<u32> bin_starts;
    std::vector<std::pair<u32, LetterRun>> unsorted;
    Scratch<u32> bins, order;
    CountingSort counting_sort;

    LetterBatch new_batch();
    void drop_held();
    void index_held(u32 count);
  };

  void sort_into_bins(ThreadMail& mail, const LetterBlock& letters, LetterBatch& into) const;
  void sort_fresh_into_bins(ThreadMail& mail) const;
  void sort_by_id();
  void sort_events();
  /// Moves the fresh letters of all threads to the first.
  ThreadMail& gather_fresh();
  /// Adds to the parcel at `open`, while that has room.
  void export_run(const LetterRun& run, u32 to, std::vector<Parcel>& parcels, std::size_t& open) const;

  const Schema* schema_;
  u32 channel_;
  std::span<const Store> stores_;
  const Partition* partition_;
  Simd simd_;
  std::vector<u32> first_bins_;  // For each table, or `none` if it does not read these letters.
  u32 nobodys_bin_ = 0;          // The other slices' follow.
  std::vector<ThreadMail> threads_;

  Directory directory_;
  Scratch<u64> places_;

  std::vector<LetterRun> event_runs_;
  LetterPile events_;
  std::vector<u32> event_order_;
  detail::LetterColumns opened_;
};

}  // namespace lockstep::engine
