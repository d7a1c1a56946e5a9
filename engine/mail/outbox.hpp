// The letters of one call, and the addressing that its loop leaves undone.
#pragma once

#include "engine/base/row_finder.hpp"
#include "engine/mail/letters.hpp"
#include "engine/observe/event_log.hpp"

namespace lockstep::engine {

/// A call that has written letters.
struct Sender {
  const FunctionInfo& function;
  u32 table;
  const Rows* rows;  ///< Null if the function has no table.
  u64 tick;
  u32 step;
  bool keeps_all;  ///< The letters may be hashed or stored before they are read.
  bool is_alone;   ///< There is no other slice.
};

/// Each thread has one for each channel.
class Outbox : public detail::Outbox {
 public:
  Outbox(const Schema& schema, u32 channel, Simd simd);

  void reserve(std::size_t letters);
  /// Adds what `count` rows have posted in a prescan. See detail::post_columns.
  void collect(std::byte* const* columns, u32 count, RowFinder& finder);
  /// Empties the outbox into a block, which is valid until the next letter is written.
  LetterBlock stamp(const Sender& sender);

 private:
  void stamp_senders(const Sender& sender, LetterBlock& block);
  void stamp_recipients(const Sender& sender, LetterBlock& block);
  void stamp_serials(LetterBlock& block);

  const Schema* schema_;
  const ChannelInfo* channel_;
  Simd simd_;
  u32 sole_table_;
  Scratch<u64> to_, to_places_, from_, from_places_, bodies_;
  Scratch<u32> senders_, serials_;
};

/// Adds a block of events, which has kept all its columns, to the log.
void log_events(const LetterBlock& events, const EventKind& kind, EventBatch& batch);

}  // namespace lockstep::engine
