// The addressing that a system's loop leaves undone.
#pragma once

#include "engine/mail/post_office.hpp"
#include "engine/observe/event_log.hpp"

namespace lockstep::engine {

/// The letters that one call of a function has written to one channel.
struct NewLetters {
  LetterBuffer& buffer;
  std::size_t first;
  u32 channel;
};

/// Names the sender of each, and says when it was sent. A function with no table has no `senders`.
void stamp(const Schema& schema, NewLetters letters, u32 table, const Rows* senders, u64 tick, u32 step);

/// Adds them, once they are stamped, to a batch of events.
void log_events(NewLetters letters, const EventKind& kind, EventBatch& batch);

}  // namespace lockstep::engine
