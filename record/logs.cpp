#include "record/logs.hpp"

#include "engine/base/bytes.hpp"
#include "engine/base/scalar.hpp"

namespace lockstep::record {
namespace {

using engine::EventBatch;
using engine::EventKind;

constexpr std::size_t longest_varint = 10;

std::byte* put_varint(u64 value, std::byte* out) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
  *out++ = static_cast<std::byte>(value);
  return out;
}

u64 take_varint(engine::ByteReader& reader) {
  u64 value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const u64 byte = reader.take<u8>();
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  return value;
}

/// Calls `copy(row_offset, column_offset, T{})` for each field of each of `count` events.
void for_each_value(const EventKind& kind, std::size_t count, auto copy) {
  const std::size_t stride = kind.payload_bytes();
  std::size_t offset = 0;
  for (const engine::Field& field : kind.fields) {
    engine::visit_width(width_of(field.scalar), [&]<class T>(T word) {
      for (std::size_t event = 0; event < count; ++event)
        copy(event * stride + offset, offset * count + event * sizeof(T), word);
      offset += sizeof(T);
    });
  }
}

void encode(const EventKind& kind, const EventBatch& batch, std::vector<std::byte>& frame, std::size_t& size) {
  constexpr std::size_t ids_at_once = 1U << 16;
  const auto room_for = [&](std::size_t bytes) {
    frame.resize(std::max(frame.size(), size + bytes));
    return frame.data() + size;
  };
  const auto used_to = [&](const std::byte* end) { size = static_cast<std::size_t>(end - frame.data()); };
  used_to(put_varint(batch.ids.size(), put_varint(batch.kind, room_for(2 * longest_varint))));
  Id previous = 0;
  for (std::size_t first = 0; first < batch.ids.size(); first += ids_at_once) {
    const auto ids = std::span(batch.ids).subspan(first, std::min(ids_at_once, batch.ids.size() - first));
    std::byte* end = room_for(longest_varint * ids.size());
    for (const Id id : ids) end = put_varint(id - std::exchange(previous, id), end);
    used_to(end);
  }
  std::byte* const out = room_for(batch.payloads.size());
  const std::byte* const rows = batch.payloads.data();
  for_each_value(kind, batch.ids.size(), [=](std::size_t row, std::size_t column, auto word) {
    std::memcpy(out + column, rows + row, sizeof word);
  });
  size += batch.payloads.size();
}

EventBatch decode(const Manifest& manifest, engine::ByteReader& reader) {
  EventBatch batch{.kind = static_cast<u32>(take_varint(reader))};
  const EventKind& kind = manifest.events.at(batch.kind);
  Id id = 0;
  for (u64 count = take_varint(reader); count > 0; --count) batch.ids.push_back(id += take_varint(reader));
  const auto columns = reader.take_bytes(batch.ids.size() * kind.payload_bytes());
  batch.payloads.resize(columns.size());
  for_each_value(kind, batch.ids.size(), [&](std::size_t row, std::size_t column, auto word) {
    std::memcpy(&batch.payloads[row], &columns[column], sizeof word);
  });
  return batch;
}

}  // namespace

void write_hash(File& file, const engine::TickRecord& record) {
  const std::array words{record.hash.value().low, record.hash.value().high};
  write_frame(file, record.tick, std::as_bytes(std::span(words)));
}

std::span<const std::byte> encode_events(const Manifest& manifest, const std::vector<EventBatch>& batches,
                                         std::vector<std::byte>& buffer) {
  std::size_t size = 0;
  for (const EventBatch& batch : batches) encode(manifest.events[batch.kind], batch, buffer, size);
  return std::span(buffer).first(size);
}

engine::Hash decode_hash(std::span<const std::byte> frame) {
  engine::ByteReader reader(frame);
  return {reader.take<u64>(), reader.take<u64>()};
}

std::optional<engine::Hash> LogReader::next_hash() {
  const auto frame = frames_.next_whole();
  return frame ? std::optional(decode_hash(*frame)) : std::nullopt;
}

std::optional<std::vector<u64>> LogReader::next_series(const Manifest& manifest) {
  const auto frame = frames_.next_whole();
  if (!frame) return std::nullopt;
  std::vector<u64> row;
  engine::ByteReader(*frame).take_into(row, frame->size() / sizeof(u64));
  if (!engine::restore_row(row, manifest.series.size())) frames_.damaged("the row before has other columns");
  return row;
}

std::optional<std::vector<EventBatch>> LogReader::next_events(const Manifest& manifest) {
  const auto frame = frames_.next_whole();
  if (!frame) return std::nullopt;
  std::vector<EventBatch> batches;
  for (engine::ByteReader reader(*frame); reader.size() != 0;) batches.push_back(decode(manifest, reader));
  return batches;
}

}  // namespace lockstep::record
