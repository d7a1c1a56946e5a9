#include "engine/mail/outbox.hpp"

namespace lockstep::engine {

void stamp(const Schema& schema, NewLetters letters, u32 table, const Rows* senders, u64 tick, u32 step) {
  const ChannelInfo& channel = schema.channels[letters.channel];
  const u32 sole_table = channel.is_event ? none : schema.sole_table_by_id(letters.channel);
  const auto stamp_all = [&, stride = letters.buffer.stride()](const Id* ids, auto key) {
    u64 previous_row = none;
    u64 order = 0;
    u64* words = reinterpret_cast<u64*>(letters.buffer[letters.first]);
    for (std::size_t left = letters.buffer.size() - letters.first; left > 0; --left, words += stride) {
      Envelope& letter = *reinterpret_cast<Envelope*>(words);
      const auto row = static_cast<u32>(letter.from_place);
      order = row == previous_row ? order + 1 : u64{step} << 32;
      previous_row = row;
      letter.from = ids[row];
      letter.from_place = Place::encode(senders == nullptr ? 0 : table, key(row));
      letter.tick = tick;
      letter.order = order;
      if (letter.to_place == detail::own_place) {
        letter.to = letter.from;
        letter.to_place = letter.from_place;
      } else if (letter.to_place == detail::no_place && sole_table != none) {
        letter.to_place = Place::encode(sole_table, 0);
      }
    }
  };
  if (senders != nullptr && schema.tables[table].in_space() && channel.reader != none) {
    with_keys(schema, schema.tables[table], *senders, [&](auto key) { stamp_all(senders->ids(), key); });
  } else {
    stamp_all(senders == nullptr ? &nobody : senders->ids(), [](u32 /*row*/) { return u64{0}; });
  }
}

void log_events(NewLetters letters, const EventKind& kind, EventBatch& batch) {
  const std::size_t payload_bytes = kind.payload_bytes();
  std::size_t end = batch.payloads.size();
  batch.payloads.resize(end + (letters.buffer.size() - letters.first) * payload_bytes);
  for (std::size_t place = letters.first; place < letters.buffer.size(); ++place, end += payload_bytes) {
    batch.ids.push_back(letters.buffer[place]->from);
    std::copy_n(detail::body_of(letters.buffer[place]), payload_bytes, batch.payloads.data() + end);
  }
}

}  // namespace lockstep::engine
