// When each job ran, for `--trace`.
#pragma once

#include <string>
#include <vector>

#include "engine/base/exchange.hpp"

namespace lockstep::engine {

struct Span {
  std::string name;
  u32 slice = 0, thread = 0;
  u64 begin = 0, end = 0;  ///< Nanoseconds on the wall clock, which processes share.
};

u64 wall_nanoseconds();

class Timeline {
 public:
  explicit Timeline(u32 threads) : threads_(threads) {}

  void begin(u32 thread) { threads_[thread].began = wall_nanoseconds(); }
  void end(u32 thread, const std::string& name);

  /// Empties it into a parcel.
  void export_spans(u32 slice, std::vector<Parcel>& parcels);
  static void import_spans(const Parcel& parcel, std::vector<Span>& spans);

 private:
  struct alignas(64) Thread {
    u64 began = 0;
    std::vector<Span> spans;
  };
  std::vector<Thread> threads_;
};

}  // namespace lockstep::engine
