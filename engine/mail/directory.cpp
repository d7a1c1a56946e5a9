#include "engine/mail/directory.hpp"

namespace lockstep::engine {

std::size_t Directory::probe(Id id) const {
  std::size_t slot = (id * 0x9E3779B97F4A7C15 >> 32) & (slots_ - 1);
  while (ids_[slot] != nobody && ids_[slot] != id) slot = (slot + 1) & (slots_ - 1);
  return slot;
}

std::size_t Directory::slot_of(Id id) const {
  if (ids_.empty()) return std::min<u64>(id - low_, slots_);
  const std::size_t slot = probe(id);
  return ids_[slot] == nobody ? slots_ : slot;
}

void Directory::ask_for(std::span<const LetterBatch> batches, Simd simd) {
  Id high = 0;
  low_ = nobody;
  std::size_t count = 0;
  for (const LetterBatch& batch : batches) {
    const auto [least, most] = extremes(simd, batch.get(LetterBlock::to), batch.size);
    low_ = std::min(low_, least);
    high = std::max(high, most);
    count += batch.size;
  }
  ids_.clear();
  constexpr std::size_t slots_per_letter = 8;
  if (count != 0 && high - low_ < slots_per_letter * count) {
    slots_ = high - low_ + 1;
    return;
  }
  // Where letters are few, most rows have none, and find that out quickly in a table that is nearly empty.
  slots_ = std::bit_ceil(std::max(4 * count, std::min<std::size_t>(32 * count, 1U << 15)) + 1);
  ids_.assign(slots_, nobody);
  for (const LetterBatch& batch : batches) {
    for (const Id id : std::span(batch.get(LetterBlock::to), batch.size)) ids_[probe(id)] = id;
  }
}

void Directory::enter(u32 table, const Store& store) {
  table_ = table;
  places_.assign(slots_ + 1, nowhere);
  const u64 base = Place::encode(table, 0), key_mask = store.table().in_space() ? ~u64{0} : 0;
  for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) {
    const Rows& rows = store[chunk].rows;
    with_keys(store.table(), rows, [&, ids = rows.ids(), count = rows.size()](auto key) {
      for (u32 row = 0; row < count; ++row) {
        if (const std::size_t slot = slot_of(ids[row]); slot != slots_) places_[slot] = base | (key(row) & key_mask);
      }
    });
  }
}

void Directory::look_up(const LetterBlock& letters, u64* places) const {
  const Id* const to = letters.get(LetterBlock::to);
  for (std::size_t i = 0; i < letters.size; ++i) {
    const u64 given =
        letters.has(LetterBlock::to_place) ? letters.get(LetterBlock::to_place)[i] : letters.shared.to_place;
    places[i] = places_[given == detail::no_place || Place::table(given) == table_ ? slot_of(to[i]) : slots_];
  }
}

}  // namespace lockstep::engine
