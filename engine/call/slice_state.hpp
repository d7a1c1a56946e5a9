// The state that one slice holds.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/mail/post_office.hpp"
#include "engine/observe/event_log.hpp"
#include "engine/observe/failure.hpp"
#include "engine/observe/reduction.hpp"
#include "engine/plan/program.hpp"
#include "engine/space/halo.hpp"
#include "engine/storage/view.hpp"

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
  std::vector<std::string> logged{};  ///< See EventKinds.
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

/// Which slice holds each entity of a table in space. Each slice keeps the entries for a share of the ids.
struct Holders {
  std::unordered_map<Id, u32> slices;
  // The rows that this slice has last told the others that it holds.
  std::shared_ptr<const Numbering> told;
  std::vector<Id> told_ids;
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
  /// A step's number within the tick, from that within the section.
  [[nodiscard]] u32 step_number(u32 step) const { return first_step + step; }
  /// Whether the tick has given a reduction with no groups the value 0, or has found nothing to reduce.
  [[nodiscard]] bool is_zero(u32 reduction) const;
  [[nodiscard]] bool logs(u32 kind) const { return options.logging && event_kinds.all()[kind].is_logged; }
  void export_globals(std::vector<Parcel>& parcels) const;
  /// The next id, the reductions that systems read, and whether the run has stopped if it can.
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
  std::vector<u64> results;                     ///< The bits of each group of each reduction, if it is read.
  std::vector<bool> has_new_result;             ///< For each of those: this tick has given it a value.
  std::deque<View> views;
  std::vector<Holders> holders;  ///< For each table.
  Id next_id = 0;
  bool has_stopped = false;
  u32 first_step = 0;  ///< Of the current section.
  Failures failures;
  std::map<u32, std::string> remarks;  ///< What a checked run has noticed, at most once for each function.
};

}  // namespace lockstep::engine
