#include "engine/observe/event_log.hpp"

#include <numeric>

#include "engine/base/bytes.hpp"
#include "engine/base/counting_sort.hpp"
#include "engine/base/errors.hpp"

namespace lockstep::engine {
namespace {

/// A stable radix sort by the low `bits` of `number(item)`.
template <class T>
void radix_sort(std::vector<T>& items, int bits, auto number) {
  const int widest_digit = std::clamp(static_cast<int>(std::bit_width(items.size())), 4, 12);
  const int passes = (bits + widest_digit - 1) / widest_digit;
  const int digit_bits = (bits + passes - 1) / passes;
  const u64 mask = (u64{1} << digit_bits) - 1;
  std::vector<T> spare(items.size());
  std::vector<u32> starts;
  CountingSort counting_sort;
  for (int shift = 0; shift < bits; shift += digit_bits) {
    counting_sort(
        items.size(), mask + 1, starts, [&](std::size_t item) { return number(items[item]) >> shift & mask; },
        [&](std::size_t item, u32 place) { spare[place] = items[item]; });
    items.swap(spare);
  }
}

void sort_by_id(EventBatch& batch, std::size_t payload_bytes) {
  std::vector<Id>& ids = batch.ids;
  if (std::ranges::is_sorted(ids)) return;
  const auto [lowest, highest] = std::ranges::minmax(ids);
  const auto bits = static_cast<int>(std::bit_width(highest - lowest));
  if (payload_bytes == 0) return radix_sort(ids, bits, [least = lowest](Id id) { return id - least; });
  std::vector<u32> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  radix_sort(order, bits, [&, least = lowest](u32 event) { return ids[event] - least; });
  EventBatch sorted{batch.step, batch.kind, std::vector<Id>(ids.size()), std::vector<std::byte>(batch.payloads.size())};
  for (std::size_t place = 0; place < order.size(); ++place) {
    sorted.ids[place] = ids[order[place]];
    std::memcpy(&sorted.payloads[place * payload_bytes], &batch.payloads[order[place] * payload_bytes], payload_bytes);
  }
  batch = std::move(sorted);
}

}  // namespace

u32 EventKind::payload_bytes() const {
  u32 bytes = 0;
  for (const Field& field : fields) bytes += width_of(field.scalar);
  return bytes;
}

EventKinds::EventKinds(const Schema& schema, std::span<const std::string> logged) {
  using Change = EventKind::Change;
  for (const TableInfo& table : schema.tables) {
    first_.push_back(count_of(kinds_));
    kinds_.push_back({Change::born, "born", table.name});
    for (const PresenceInfo& presence : table.presences)
      kinds_.push_back({Change::left, "left", table.name, presence.name});
    for (const PresenceInfo& presence : table.presences)
      kinds_.push_back({Change::entered, "entered", table.name, presence.name});
    kinds_.push_back({Change::died, "died", table.name});
  }
  first_.push_back(count_of(kinds_));
  for (const ChannelInfo& channel : schema.channels) {
    emitted_.push_back(channel.is_event ? count_of(kinds_) : none);
    if (channel.is_event) kinds_.push_back({Change::emitted, snake_case(channel.name), "", "", channel.fields});
  }
  if (logged.empty()) return;
  std::vector<std::string> names{"none"};
  for (EventKind& kind : kinds_) {
    kind.is_logged = std::ranges::count(logged, kind.name) != 0;
    intern(names, kind.name);
  }
  for (const std::string& name : logged) {
    if (std::ranges::count(names, name) == 0)
      refuse("there is no kind of event '{}' to log; {}", name, suggest(name, names));
  }
}

EventBatch& EventLog::batch(u64 step, u32 kind) {
  return batches_.try_emplace({step, kind}, EventBatch{step, kind}).first->second;
}

// A parcel holds the step, then ids, then payloads.
void EventLog::export_events(const EventKinds& kinds, std::vector<Parcel>& parcels) {
  for (const auto& [key, batch] : batches_) {
    const std::size_t payload_bytes = kinds.all()[batch.kind].payload_bytes();
    const std::size_t most = tuning.parcel_bytes / (sizeof(Id) + payload_bytes) + 1;
    for (std::size_t first = 0; first < batch.ids.size(); first += most) {
      const std::size_t count = std::min(most, batch.ids.size() - first);
      std::vector<std::byte>& bytes = parcels.emplace_back(Parcel{Parcel::Kind::events, 0, batch.kind}).bytes;
      bytes.reserve(sizeof batch.step + count * (sizeof(Id) + payload_bytes));
      append_bytes(bytes, std::span(&batch.step, 1));
      append_bytes(bytes, std::span(batch.ids).subspan(first, count));
      append_bytes(bytes, std::span(batch.payloads).subspan(first * payload_bytes, count * payload_bytes));
    }
  }
  batches_.clear();
}

void EventLog::import_events(const EventKinds& kinds, const Parcel& parcel) {
  ByteReader reader(parcel.bytes);
  const auto step = reader.take<u64>();
  const std::size_t event_bytes = sizeof(Id) + kinds.all().at(parcel.subject).payload_bytes();
  const std::size_t count = reader.size() / event_bytes;
  if (reader.size() % event_bytes != 0) throw std::runtime_error("a parcel of events does not fit its kind");
  EventBatch& into = batch(step, parcel.subject);
  reader.take_into(into.ids, count);
  reader.take_into(into.payloads, reader.size());
}

std::vector<EventBatch> EventLog::take_sorted(const EventKinds& kinds) {
  std::vector<EventBatch> sorted;
  for (auto& [key, batch] : std::exchange(batches_, {})) {
    if (!batch.ids.empty()) sorted.push_back(std::move(batch));
  }
  for (EventBatch& batch : sorted) sort_by_id(batch, kinds.all()[batch.kind].payload_bytes());
  return sorted;
}

}  // namespace lockstep::engine
