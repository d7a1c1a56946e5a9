#include "engine/outbox.hpp"

namespace lockstep::engine {

void Outbox::stamp(std::size_t first, u32 table, const Rows* senders, u64 tick) const {
  const Schema& schema = world_.schema;
  const ChannelInfo& channel = schema.channels[channel_];
  // Every slice runs a function that has no table, so only the first counts.
  if (senders == nullptr && world_.slice != 0) bag_.truncate(first);
  const u32 sole_table = channel.is_event ? none : schema.sole_table_by_id(channel_);
  const bool placed = senders != nullptr && schema.tables[table].in_space() && channel.reader != none;
  const auto stamp_all = [&, stride = bag_.stride(), step = u64{step_} << 32](const Id* ids, auto key) {
    u64 previous_row = none;
    u64 order = 0;
    u64* words = reinterpret_cast<u64*>(bag_[first]);
    for (std::size_t left = bag_.size() - first; left > 0; --left, words += stride) {
      Envelope& letter = *reinterpret_cast<Envelope*>(words);
      const auto row = static_cast<u32>(letter.from_place);
      if (kept_ != nullptr) kept_->rows.push_back(row);
      order = std::exchange(previous_row, row) == row ? order + 1 : step;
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
  if (placed) {
    with_keys(schema, schema.tables[table], *senders, [&](auto key) { stamp_all(senders->ids(), key); });
  } else {
    stamp_all(senders == nullptr ? &nobody : senders->ids(), [](u32 /*row*/) { return u64{0}; });
  }
  if (channel.is_event && world_.options.logging) log_events(first, table);
  if (channel.reader == none) bag_.truncate(first);
}

void Outbox::log_events(std::size_t first, u32 table) const {
  const u32 kind = world_.event_kinds.emitted(channel_);
  const std::size_t payload_bytes = world_.event_kinds.all()[kind].payload_bytes();
  EventBatch& batch = desk_.journal.batch(journal_step(step_, table), kind);
  std::size_t end = batch.payloads.size();
  batch.payloads.resize(end + (bag_.size() - first) * payload_bytes);
  for (std::size_t place = first; place < bag_.size(); ++place, end += payload_bytes) {
    batch.ids.push_back(bag_[place]->from);
    std::copy_n(detail::body_of(bag_[place]), payload_bytes, batch.payloads.data() + end);
  }
}

}  // namespace lockstep::engine
