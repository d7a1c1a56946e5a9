#include "engine/observe/timeline.hpp"

#include <chrono>

#include "engine/base/bytes.hpp"

namespace lockstep::engine {

u64 wall_nanoseconds() {
  return static_cast<u64>(std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
}

void Timeline::end(u32 thread, const std::string& name) {
  constexpr u64 same_range_nanoseconds = 2000;
  std::vector<Span>& spans = threads_[thread].spans;
  const u64 began = threads_[thread].began;
  // The jobs of one pass that a thread runs back to back show as one.
  if (spans.empty() || began - spans.back().end > same_range_nanoseconds || spans.back().name != name) {
    spans.push_back({name, 0, thread, began});
  }
  spans.back().end = wall_nanoseconds();
}

void Timeline::export_spans(u32 slice, std::vector<Parcel>& parcels) {
  std::vector<std::byte>& bytes = parcels.emplace_back(Parcel{Parcel::Kind::trace, 0, slice}).bytes;
  for (Thread& thread : threads_) {
    for (const Span& span : std::exchange(thread.spans, {})) {
      append_text(bytes, span.name);
      append_bytes(bytes, std::array{u64{span.thread}, span.begin, span.end});
    }
  }
}

void Timeline::import_spans(const Parcel& parcel, std::vector<Span>& spans) {
  for (ByteReader reader(parcel.bytes); reader.size() != 0;) {
    spans.push_back({reader.take_text(), parcel.subject, static_cast<u32>(reader.take<u64>()), reader.take<u64>(),
                     reader.take<u64>()});
  }
}

}  // namespace lockstep::engine
