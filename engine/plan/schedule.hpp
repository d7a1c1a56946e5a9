// Which systems run in a tick, and in what order.
#pragma once

#include <string>
#include <vector>

#include "engine/base/ratio.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// One run of one system.
struct Turn {
  u32 system = 0;
  u32 run = 0;  ///< Of its pipeline, within the tick.
  u32 round = 0;
  bool operator==(const Turn&) const = default;
};

/// The turns of a tick. Running them one by one in this order defines the result.
using Agenda = std::vector<Turn>;

/// How a section of a tick ends.
struct SectionEnd {
  bool ends_tick = true;
  u32 repeat = none;  ///< It runs again until this repeat's reduction is 0.
  bool operator==(const SectionEnd&) const = default;
};

/// A tick is one section, but for each `repeat_until_zero`, which is one of its own. Each ends with a commit.
struct Section {
  Agenda agenda;
  SectionEnd end;
};

class Schedule {
 public:
  struct Pipeline {
    std::string name;
    double rate = 0;
    Ratio runs_a_tick{};
    std::vector<u32> systems{};  ///< In order.
  };

  /// Throws UsageError for a cycle, or a constraint that cannot hold.
  explicit Schedule(const Schema& schema);

  /// Tick 0 runs the setup systems, and those that only add to reductions.
  void fill_agenda(u64 tick, Agenda& agenda) const;
  /// Whether all ticks after that have the same agenda.
  [[nodiscard]] bool is_steady() const;
  /// Every system but the setup ones, as if all were due.
  [[nodiscard]] Agenda full_agenda() const;
  [[nodiscard]] std::vector<Section> sections_of(const Agenda& agenda) const;
  /// For each turn, whether it waits until the tick has been committed, so that a row of the series describes one
  /// world. Those are the turns of systems that only measure, with nothing but other such systems after them.
  [[nodiscard]] std::vector<bool> wait_for_commit(const Agenda& agenda) const;
  [[nodiscard]] Clock clock(u64 tick, const Turn& turn) const;

  [[nodiscard]] const std::vector<Pipeline>& pipelines() const { return pipelines_; }
  [[nodiscard]] u32 pipeline_of(u32 system) const { return pipeline_of_[system]; }
  /// The systems that before() and after() put ahead of this one.
  [[nodiscard]] const std::vector<u32>& predecessors(u32 system) const { return predecessors_[system]; }

 private:
  void add_pipelines();
  void add_constraints();
  /// The `repeat_until_zero` that a system is in, or `none`.
  [[nodiscard]] u32 open_repeat_of(u32 system) const;
  [[nodiscard]] u32 rounds_of(u32 system) const;
  void put_stoppers_last(Agenda& agenda) const;
  void add_turns(const std::vector<u32>& systems, u32 run, u64 count, Agenda& agenda) const;

  const Schema* schema_;
  std::vector<Pipeline> pipelines_;  // The first holds the setup systems.
  std::vector<u32> pipeline_of_;
  std::vector<std::vector<u32>> predecessors_;
  std::vector<u32> observers_;  // The systems that only add to reductions.
  std::vector<u32> stoppers_;   // Those of them that decide whether the run ends.
};

}  // namespace lockstep::engine
