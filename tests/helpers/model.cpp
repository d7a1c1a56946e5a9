// Helpers that the compiler plugin and the engine cannot see through. Its measure is 3 * (100 + 20 + 3).
#include "library.hpp"

#if defined(__x86_64__)
#include <nmmintrin.h>
#endif

/// strong.cpp replaces it.
[[gnu::weak]] int replaceable() { return 1; }

namespace {
using namespace lockstep;

#if defined(__x86_64__)
[[gnu::target("sse4.2")]] u32 checksum(u32 value) { return _mm_crc32_u32(value, value); }
#else
u32 checksum(u32 /*value*/) { return 0; }
#endif

struct Score {
  i32 score = 7;
};
using Total = Count<"total">;

void start(Score& own) { own.score = replaceable() + 20 + static_cast<i32>(checksum(static_cast<u32>(own.score))); }
void tell(With<Score>, Remind<Note> remind) { remind({3}); }
void listen_to(const Score& own, Inbox<Note> notes, Into<Total> total) { total.add(own.score + total_of(notes)); }

}  // namespace

LOCKSTEP_MODEL("helpers", "") {
  model.table<Table<"row", Score>>(3);
  model.systems<start, tell, listen_to>({"start", "tell", "listen_to"});
  model.measure<Total>();
}
