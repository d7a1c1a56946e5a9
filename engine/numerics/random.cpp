#include "lockstep/random.hpp"

#include "engine/base/corrections.hpp"

namespace lockstep {

// A Fisher-Yates shuffle that follows one item. A Feistel network on so few bits is far from uniform.
u64 detail::shuffle_exactly(u64 key, u64 index, u64 count) {
  engine::note_correction();
  RowState stream{.draws = mix(key + count)};
  auto random = Access::make<Random>(&stream, key);
  for (u64 last = count - 1; last > 0; --last) {
    const u64 other = random.below(last + 1);
    index = index == last ? other : index == other ? last : index;
  }
  return index;
}

}  // namespace lockstep
