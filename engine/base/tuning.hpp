// What tests and benchmarks may change for a whole process. No result depends on any of it.
#pragma once

#include <array>
#include <atomic>
#include <chrono>

#include "engine/base/assert.hpp"

namespace lockstep::engine {

/// Faster ways to the same bits. docs/performance.md says what each is worth.
enum class Shortcut : u8 {
  masked_loop,
  listed_loop,
  repeated_call,
  prescan,
  row_prefetch,
  sort_prefetch,
  own_cell,
  raster,
  cell_entries,
  network_index,
  unordered_gaps,
  tiny_sorts,
  wide_listing,
  mail_by_chunk,
  dense_ids,
  cell_scan,
  fusion,
  pulled_pass,
  one_thread,
  timed_chunks,
  few_changes,
  lattice_near,
  fixed_stencil,
  by_letters,
  edge_snapshot
};
inline constexpr std::array shortcut_names{
    "masked_loop",    "listed_loop",  "repeated_call", "prescan",       "row_prefetch",
    "sort_prefetch",  "own_cell",     "raster",        "cell_entries",  "network_index",
    "unordered_gaps", "tiny_sorts",   "wide_listing",  "mail_by_chunk", "dense_ids",
    "cell_scan",      "fusion",       "pulled_pass",   "one_thread",    "timed_chunks",
    "few_changes",    "lattice_near", "fixed_stencil", "by_letters",    "edge_snapshot"};

using Time = std::chrono::steady_clock::time_point;

struct Tuning {
  u32 shortcuts_off = 0;  ///< A bit for each.
  /// Senders split what is larger, so that no message grows with the world.
  std::size_t parcel_bytes = std::size_t{4} << 20;
  /// The clock by which work is shared out.
  Time (*now)() = std::chrono::steady_clock::now;
};

inline Tuning tuning;
inline std::atomic<u32> shortcuts_taken;  ///< A bit for each.

/// To be asked last, once all else says that the shortcut applies.
inline bool may_take(Shortcut shortcut) {
  const u32 bit = 1U << static_cast<u32>(shortcut);
  if ((tuning.shortcuts_off & bit) != 0) return false;
  if ((shortcuts_taken.load(std::memory_order_relaxed) & bit) == 0) shortcuts_taken |= bit;
  return true;
}

}  // namespace lockstep::engine
