// What slices hand each other at a barrier, and how it merges. A single process and the sink run this same code.
#pragma once

#include <span>
#include <vector>

#include "engine/base/tuning.hpp"

namespace lockstep::engine {

/// Rows or letters on their way to one slice, or to all the others.
struct Parcel {
  enum class Kind : u8 {
    migrants,
    ghosts,
    letters,
    global,
    rows,
    counters,
    lines,
    events,
    trace,
    load,
    keyed,
    failure
  };
  static constexpr u32 everyone = ~0U;

  Kind kind = Kind::migrants;
  u32 to = 0;
  u32 subject = 0;  ///< Which table, channel, global or kind of event.
  std::vector<std::byte> bytes{};
};

/// Calls `take(slice, parcel)` for each slice that a parcel is addressed to.
void deliver(Parcel parcel, u32 from, u32 slices, const auto& take) {
  if (const u32 to = parcel.to; to < slices) return take(to, std::move(parcel));
  if (parcel.to != Parcel::everyone) throw std::runtime_error("a parcel is addressed to a slice that does not exist");
  for (u32 to = 0; to < slices; ++to) {
    if (to != from) take(to, Parcel(parcel));
  }
}

/// What one slice brings to a barrier, or takes from it.
struct Bundle {
  std::vector<u64> sums{};     ///< Added across slices, modulo 2^64.
  std::vector<u64> maxima{};   ///< The largest across slices.
  std::vector<u64> earlier{};  ///< In a release: the first few sums, over the slices before the receiver.
  std::vector<Parcel> parcels{};
  u32 prefixed = 0;  ///< How many sums `earlier` cell ranges.

  /// Adds another slice's numbers, and leaves the parcels alone.
  void merge_numbers(const Bundle& other);
};

/// Reads numbers in the order in which they were written, and throws at the end.
class BundleReader {
 public:
  explicit BundleReader(const Bundle& bundle) : sums_(bundle.sums), maxima_(bundle.maxima), earlier_(bundle.earlier) {}
  u64 sum() { return take(sums_); }
  u64 maximum() { return take(maxima_); }
  u64 earlier() { return take(earlier_); }

 private:
  static u64 take(std::span<const u64>& numbers);
  std::span<const u64> sums_, maxima_, earlier_;
};

/// Turns each slice's bundle into each slice's release, in place. The order of arrival plays no part.
void release(std::span<Bundle> bundles);

}  // namespace lockstep::engine
