#include "engine/mail/outbox.hpp"

#include "engine/storage/partition.hpp"

namespace lockstep::engine {

Outbox::Outbox(const Schema& schema, u32 channel, Simd simd)
    : schema_(&schema),
      channel_(&schema.channels[channel]),
      simd_(simd),
      sole_table_(channel_->is_event ? none : schema.sole_table_by_id(channel)) {}

void Outbox::reserve(std::size_t letters) {
  if (letters <= capacity) return;
  if (letters >> 31 != 0) throw std::length_error("a few rows have written more than a billion letters at once");
  capacity = letters;
  to = to_.reserve(capacity);
  to_places = to_places_.reserve(capacity);
  senders = senders_.reserve(capacity);
  bodies = reinterpret_cast<std::byte*>(bodies_.reserve(capacity * channel_->body_bytes / 8));
}

void Outbox::collect(std::byte* const* columns, u32 count, RowFinder& finder) {
  LOCKSTEP_ASSERT(size == 0);
  const std::span<const u32> rows = finder.collect(simd_, reinterpret_cast<u8*>(columns[0]), count);
  reserve(rows.size());
  size = rows.size();
  std::ranges::copy(rows, senders);
  std::fill_n(to_places, size, detail::no_place);
  gather(reinterpret_cast<const Id*>(columns[1]), rows.data(), size, to);
  const std::size_t words = channel_->body_bytes / 8;
  if (channel_->body_bytes == 4)
    gather(reinterpret_cast<const u32*>(columns[2]), rows.data(), size, reinterpret_cast<u32*>(bodies));
  for (std::size_t word = 0; word < words; ++word) {
    const u64* const values = reinterpret_cast<const u64*>(columns[2 + word]);
    for (std::size_t i = 0; i < rows.size(); ++i) bodies_.data()[i * words + word] = values[rows[i]];
  }
}

LetterBlock Outbox::stamp(const Sender& sender) {
  LetterBlock block{.shared = {.to = 0,
                               .to_place = 0,
                               .from = nobody,
                               .from_place = Place::encode(sender.rows == nullptr ? 0 : sender.table, 0),
                               .tick = sender.tick,
                               .order = u64{sender.step} << 32},
                    .size = static_cast<u32>(std::exchange(size, 0)),
                    .ascends = true};
  const bool is_seen = sender.keeps_all || channel_->is_opened;
  block.set(LetterBlock::to, to);
  if (sender.rows != nullptr && (is_seen || sender.function.uses(Use::remind))) stamp_senders(sender, block);
  stamp_recipients(sender, block);
  // Within one slice, letters to the same id in one table stay together, and so in order. Others may part.
  if (sender.keeps_all || (is_seen && (sole_table_ == none || !sender.is_alone))) stamp_serials(block);
  if (is_seen) block.set(LetterBlock::body, bodies, channel_->body_bytes);
  if (!is_seen) block.columns[LetterBlock::from] = {};
  // A sender's place serves only to answer it, or to pass it on.
  if (!sender.keeps_all && !(is_seen && schema_->functions[channel_->reader].sends_mail()))
    block.columns[LetterBlock::from_place] = {};
  return block;
}

void Outbox::stamp_senders(const Sender& sender, LetterBlock& block) {
  const std::size_t count = block.size;
  Id* const from = from_.reserve(count);
  gather(sender.rows->ids(), senders, count, from);
  block.set(LetterBlock::from, from);
  block.ascends = vectorised(simd_, [=] {
    u64 falls = 0;
    for (std::size_t i = 1; i < count; ++i) falls |= from[i] - from[i - 1];
    return falls < id_limit;
  });
  const TableInfo& table = schema_->tables[sender.table];
  if (!table.in_space() || channel_->reader == none) return;
  if (!sender.keeps_all && !sender.function.uses(Use::remind) && !schema_->functions[channel_->reader].sends_mail())
    return;
  u64* const places = from_places_.reserve(count);
  with_keys(table, *sender.rows, [&, rows = senders, base = block.shared.from_place](auto key) {
    for (std::size_t i = 0; i < count; ++i) places[i] = base | key(rows[i]);
  });
  block.set(LetterBlock::from_place, places);
}

void Outbox::stamp_recipients(const Sender& sender, LetterBlock& block) {
  const std::size_t count = block.size;
  for (std::size_t i = 0; sender.function.uses(Use::remind) && i < count; ++i) {
    if (to_places[i] != detail::own_place) continue;
    to[i] = from_.data()[i];
    to_places[i] = block.has(LetterBlock::from_place) ? from_places_.data()[i] : block.shared.from_place;
  }
  const bool vary = vectorised(simd_, [=, places = to_places] {
    u64 differences = 0;
    for (std::size_t i = 0; i < count; ++i) differences |= places[i] ^ places[0];
    return differences != 0;
  });
  if (sole_table_ != none)
    std::replace(to_places, to_places + (vary ? count : 1), detail::no_place, Place::encode(sole_table_, 0));
  block.shared.to_place = to_places[0];
  if (vary) block.set(LetterBlock::to_place, to_places);
}

// Each row writes all its letters before the next begins.
void Outbox::stamp_serials(LetterBlock& block) {
  const std::size_t count = block.size;
  const u32* const rows = senders;
  const bool repeats = vectorised(simd_, [=] {
    u32 found = 0;
    for (std::size_t i = 1; i < count; ++i) found |= rows[i] == rows[i - 1] ? 1 : 0;
    return found != 0;
  });
  if (!repeats) return;
  u32* const serials = serials_.reserve(count);
  serials[0] = 0;
  for (std::size_t i = 1; i < count; ++i) serials[i] = rows[i] == rows[i - 1] ? serials[i - 1] + 1 : 0;
  block.set(LetterBlock::serial, serials);
}

void log_events(const LetterBlock& events, const EventKind& kind, EventBatch& batch) {
  const std::size_t payload_bytes = kind.payload_bytes();
  const auto [bodies, width] = events.columns[LetterBlock::body];
  std::size_t end = batch.payloads.size();
  batch.payloads.resize(end + events.size * payload_bytes);
  for (std::size_t index = 0; index < events.size; ++index, end += payload_bytes) {
    batch.ids.push_back(events.has(LetterBlock::from) ? events.get(LetterBlock::from)[index] : events.shared.from);
    std::copy_n(bodies + index * width, payload_bytes, batch.payloads.data() + end);
  }
}

}  // namespace lockstep::engine

void lockstep::detail::grow(Outbox& outbox) { static_cast<engine::Outbox&>(outbox).reserve(2 * outbox.size + 16); }
