// How a slice executes one tick: stages of fused passes, with a barrier between each two.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/executor.hpp"
#include "engine/plan.hpp"

namespace lockstep::engine {

/// Where to put barriers. Every choice gives the same world.
enum class Pacing : u8 {
  fused,     ///< Only where data crosses slices.
  strict,    ///< Also after every phase, with a hash.
  stepwise,  ///< Also after every system, with a hash.
};

/// How far the letters of a channel may be from their recipients, or a Ref from its entity.
enum class Reach : u8 {
  local,     ///< On this slice.
  known,     ///< On the slice that its place names.
  anywhere,  ///< The recipient has moved since, or only its id is known.
  copied,    ///< Every slice now has every letter.
};

/// What is known between ticks, and so needs no barrier to make sure of.
struct Knowledge {
  struct Table {
    bool settled = false;    ///< Every row is on its own slice, in canonical order.
    std::vector<u8> haloed;  ///< For each component: neighbouring slices hold current copies.

    void unsettle() {
      settled = false;
      std::ranges::fill(haloed, 0);
    }
    bool operator==(const Table&) const = default;
  };
  struct Channel {
    Reach letters = Reach::anywhere;
    Reach refs = Reach::anywhere;
    bool empty = false;
    bool operator==(const Channel&) const = default;
  };
  std::vector<Table> tables;
  std::vector<Channel> channels;

  /// Assumes nothing.
  explicit Knowledge(const Schema& schema);
  /// Forgets what a move of the boundaries through a table makes untrue.
  void displace(u32 table);
  bool operator==(const Knowledge&) const = default;
};

struct Op {
  enum class Kind : u8 {
    run,            ///< Site `subject`, whose first nursery is `detail`.
    relay,          ///< The same in order on one thread, if this is slice `slice`.
    snapshot,       ///< Component `detail` of table `subject`.
    export_ghosts,  ///< This and the next four work on table `subject`.
    depart,
    arrive,  ///< `detail` is 1 if changes await a commit.
    commit_marks,
    admit,
    sort_mail,      ///< Channel `subject`; `detail` is its Reach.
    number_births,  ///< Commit `subject`.
    place_births,   ///< Nursery `subject`.
    measure,        ///< Table `subject`, at the end of the tick.
  };
  Kind kind = Kind::run;
  u32 subject = 0;
  u32 detail = 0;
  u32 step = 0;
  u32 slice = 0;
  u32 plain = 0;  ///< How many ops of its pass, from this one on, run plain sites.
  /// Channels of reminders that it writes, and reads, which are read within the stage and so never leave their chunk.
  std::vector<u32> keeps{}, takes{};
};

/// Ops that run back to back on each chunk of a table while it is in cache, or one op that has no table.
struct Pass {
  u32 table = none;
  std::vector<Op> ops;
  std::string name;
  std::vector<u32> searched{};  ///< Tables.
  /// A pass that it runs on each chunk just before searching that chunk, while both are in cache.
  u32 pulls = none;
  bool is_pulled = false;  ///< It then runs only on the chunks that were not searched.
};

struct Barrier {
  std::vector<u32> migrants;    ///< Tables.
  std::vector<u32> halos;       ///< Tables.
  std::vector<u32> mail;        ///< Channels whose letters go to the slice that their place names.
  std::vector<u32> broadcasts;  ///< Channels whose letters go to every slice.
  std::vector<u32> births;      ///< Nurseries to count.
  std::vector<u32> closes;      ///< The steps that complete a reduction.
  u32 relay = none;             ///< The slice whose globals all take over.
  u32 probe = none;             ///< The last step before a hash is taken.
};

struct Stage {
  std::vector<Pass> passes;
  JobGraph graph;
  std::optional<Barrier> barrier;  ///< Only the last stage has none.
  std::vector<u32> steps;          ///< Those of the plan that it runs.
};

/// Holds the births of one parameter of one run of a site.
struct NurseryInfo {
  u32 site = 0;
  u32 table = 0;
  u32 step = 0;
};

struct Program {
  Program(const Schema& schema, const Schedule& schedule, Agenda turns, const Knowledge& known, Pacing pacing,
          u32 slices);

  Agenda agenda;
  Plan plan;
  Knowledge before, after;
  std::vector<Stage> stages;
  std::vector<NurseryInfo> nurseries;
  std::vector<std::vector<u32>> commits;  ///< The nurseries of each, in the order in which they get ids.
  std::vector<bool> adds_to;              ///< For each reduction.
};

}  // namespace lockstep::engine
