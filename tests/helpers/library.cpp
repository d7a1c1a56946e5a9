#include "library.hpp"

lockstep::i32 total_of(const lockstep::Inbox<Note>& notes) {
  lockstep::i32 total = 0;
  for (const auto note : notes) total += note.value;
  return total;
}
