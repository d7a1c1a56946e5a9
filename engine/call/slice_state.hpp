// The state that one slice holds.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/mail/post_office.hpp"
#include "engine/observe/event_log.hpp"
#include "engine/observe/failure.hpp"
#include "engine/observe/reduction.hpp"
#include "engine/plan/program.hpp"
#include "engine/space/halo.hpp"

namespace lockstep::engine {

/// How to run. Only the seed can change the world.
struct Options {
  u64 seed = 1;
  u32 threads = 1;
  Simd simd = Simd::none;
  BarrierPolicy barrier_policy = BarrierPolicy::fused;
  bool hashing = false;    ///< Hash every tick.
  bool logging = false;    ///< Report every event.
  bool tracing = false;    ///< Report when each job ran.
  bool timing = false;     ///< Keep count of the time spent computing and at barriers.
  bool profiling = false;  ///< Keep count of the time that each system takes.
  bool checked = false;    ///< Watch each call for writes to static variables, and for undone joins. Needs one thread.
  u32 chunk_rows = 0;      ///< Fixes the size of chunks and shares even tiny jobs, to stress small worlds.
};

/// The births of one run of one system into one table, kept apart for each chunk of the parents.
struct BirthBuffer {
  struct ChunkBirths {
    Rows born, staging;
    Id first_id = 0;
  };
  u32 parents = none, table = none;
  std::vector<ChunkBirths> by_chunk;
  u64 before = 0;  ///< Births on earlier slices.
  u64 total = 0;   ///< Births on all slices.

  [[nodiscard]] u64 size() const;
};

struct SliceState {
  SliceState(const Schema& model, const Options& chosen, Partition cuts, u32 index);
  SliceState(const SliceState&) = delete;
  SliceState& operator=(const SliceState&) = delete;

  /// This slice's part of the world hash. `with_pending` adds what awaits a commit.
  [[nodiscard]] Hash hash(bool with_pending);
  /// Makes a buffer for each source of births in the next tick.
  void open_birth_buffers(const std::vector<BirthSource>& sources);
  /// Every slice runs a function that has no table, so what it does counts only on the first.
  [[nodiscard]] bool counts(u32 table) const { return table != none || slice == 0; }
  void export_globals(std::vector<Parcel>& parcels) const;
  /// The next id and the reductions that systems read.
  [[nodiscard]] Parcel export_counters() const;
  /// Takes letters, a global or the counters, and ignores any other parcel.
  void import_parcel(const Parcel& parcel);

  const Schema& schema;
  const Options options;
  const EventKinds event_kinds;
  Partition partition;
  const u32 slice;
  std::vector<Store> stores;
  std::vector<std::unique_ptr<Halo>> halos;  ///< For each table that is searched.
  std::vector<PostOffice> mail;
  std::vector<BirthBuffer> birth_buffers;
  std::vector<std::vector<std::byte>> globals;  ///< Packed.
  std::vector<u64> results;                     ///< The bits of each reduction that systems read.
  std::vector<bool> has_new_result;             ///< For each of those: this tick has given it a value.
  Id next_id = 0;
  Failures failures;
  std::map<u32, std::string> remarks;  ///< What a checked run has noticed, at most once for each function.
};

}  // namespace lockstep::engine
