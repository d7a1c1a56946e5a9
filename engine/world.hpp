// The state that one slice holds, and the room that its threads work in.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "engine/failure.hpp"
#include "engine/journal.hpp"
#include "engine/post_office.hpp"
#include "engine/reduction.hpp"
#include "engine/search.hpp"

namespace lockstep::engine {

/// How to run. Only the seed can change the world.
struct Options {
  u64 seed = 1;
  u32 threads = 1;
  Simd simd = Simd::none;
  Pacing pacing = Pacing::fused;
  bool hashing = false;  ///< Hash every tick.
  bool logging = false;  ///< Report every event.
  bool tracing = false;  ///< Report when each job ran.
  bool timing = false;   ///< Keep count of the time spent computing and at barriers.
  bool checked = false;  ///< Watch each call for writes to static variables, and for undone joins. Needs one thread.
  u32 chunk_rows = 0;    ///< Fixes the size of chunks and shares even tiny jobs, to stress small worlds.
};

/// One thread's buffers.
struct alignas(64) Desk {
  Desk(const Schema& schema, Simd simd, u32 index);

  u32 thread;
  Bench bench;
  std::vector<Accumulator> reductions;
  std::vector<detail::Line> lines;
  Journal journal;
};

/// The births of one run of one system into one table: a litter for each chunk of the parents.
struct Nursery {
  struct Litter {
    Rows born, staging;
    Id first_id = 0;
  };
  u32 table = none;
  std::vector<Litter> litters;
  u64 before = 0;  ///< Births on earlier slices.
  u64 total = 0;   ///< Births on all slices.

  [[nodiscard]] u64 size() const;
  /// Of the newborn's fields, since they have no ids yet.
  [[nodiscard]] Hash hash(const Schema& schema, Simd simd);
};

struct World {
  World(const Schema& model, const Options& chosen, Partition cuts, u32 index);
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  /// The hash of what every slice holds alike: globals, reductions that systems read, and the next id.
  [[nodiscard]] Hash hash_shared() const;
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
  std::vector<Nursery> nurseries;
  std::vector<std::vector<std::byte>> globals;  ///< Packed.
  std::vector<u64> results;                     ///< The bits of each reduction that systems read.
  std::vector<bool> has_new_result;             ///< For each of those: this tick has given it a value.
  Id next_id = 0;
  Failures failures;
  std::map<u32, std::string> remarks;  ///< What a checked run has noticed, at most once for each function.
};

}  // namespace lockstep::engine
