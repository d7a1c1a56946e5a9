// What each op touches, so that fusion knows which may share a pass and which must wait.
#pragma once

#include "engine/plan/program.hpp"

namespace lockstep::engine {

struct Footprint {
  u32 table = none;  ///< Whose chunks it runs on.
  std::string name;
  std::vector<Touch> touches{};
};

/// Takes the ops of a stage in order.
class Footprints {
 public:
  Footprints(const Schema& schema, const Schedule& schedule, const Program& program)
      : schema_(schema), schedule_(schedule), program_(program) {}

  Footprint operator()(const op::Run& op);
  Footprint operator()(const op::Snapshot& op) const;
  Footprint operator()(const op::CollectGhosts& op) const { return over(op.table, "halo", Mode::read); }
  Footprint operator()(const op::Depart& op) const { return moving(op.table, "migrate", Mode::append); }
  Footprint operator()(const op::Arrive& op) const { return moving(op.table, "sort", Mode::read); }
  Footprint operator()(const op::Admit& op) const { return moving(op.table, "commit", Mode::read); }
  Footprint operator()(const op::CommitChanges& op) const { return over(op.table, "commit", Mode::write); }
  Footprint operator()(const op::Measure& op) const { return over(op.table, "measure", Mode::read); }
  Footprint operator()(const op::SortMail& op) const;
  Footprint operator()(const op::NumberBirths& op) const;
  Footprint operator()(const op::PlaceBirths& op) const;

 private:
  using Kind = Resource::Kind;
  using Mode = Touch::Mode;

  [[nodiscard]] Footprint over(u32 table, const char* verb, Mode arrangement) const;
  [[nodiscard]] Footprint moving(u32 table, const char* verb, Mode transit) const;

  const Schema& schema_;
  const Schedule& schedule_;
  const Program& program_;
  std::pair<u32, u32> pipeline_run_;
  Mode fence_mode_ = Mode::read;
};

}  // namespace lockstep::engine
