#include "engine/plan/stage_builder.hpp"

#include <utility>

#include "engine/plan/fusion.hpp"

namespace lockstep::engine {

void StageBuilder::add_run(u32 step) {
  const FunctionInfo& function = schema_.functions[program_.plan.steps[step].subject];
  take_views(function, step);
  for (const u32 channel : function.channels_read)
    ops_.emplace_back(op::SortMail{channel, known_.channels[channel].letters == MailScope::local &&
                                                !schema_.channels[channel].is_event &&
                                                may_take(Shortcut::mail_by_chunk)});
  known_.note_mail(schema_, function);
  std::vector<std::pair<u32, u32>> snapshots;
  for (const FunctionInstance& instance : function.instances) {
    for (const SearchInfo& search : instance.searches) {
      for (const u32 component : search.snapshots) intern(snapshots, {search.table, component});
    }
  }
  // A fold reads the originals of its own chunk.
  const bool only_edges = function.instances.size() == 1 && !function.uses(Use::near);
  for (const auto& [table, component] : snapshots)
    ops_.emplace_back(op::Snapshot{table, component, only_edges ? std::optional(function.radius) : std::nullopt});
  for (const FunctionInstance& instance : function.instances) add_run(instance, step);
  add_aftermath(function, step);
  known_.note_writes(schema_, function);
}

void StageBuilder::take_views(const FunctionInfo& function, u32 step) {
  std::vector<CollectiveOp> stale;
  for (const Reach& reach : function.reaches) {
    if (reach.view == none || known_.views[reach.view]) continue;
    known_.views[reach.view] = true;
    stale.push_back({CollectiveOp::Kind::view, reach.view, step});
  }
  if (!stale.empty()) end_stage(std::nullopt, std::move(stale));
}

void StageBuilder::add_aftermath(const FunctionInfo& function, u32 step) {
  std::vector<CollectiveOp> collectives;
  if (function.may_fetch && slices_ > 1)
    collectives.push_back({CollectiveOp::Kind::fetch, program_.plan.steps[step].subject, step});
  for (const Reach& reach : function.reaches) {
    const Use use = reach.terms == none ? Use::into : schema_.terms[reach.terms].argument->use;
    if (use != Use::into)
      collectives.push_back(
          {use == Use::add ? CollectiveOp::Kind::add : CollectiveOp::Kind::choose, reach.terms, step});
  }
  if (!collectives.empty()) end_stage(std::nullopt, std::move(collectives));
}

void StageBuilder::add_run(const FunctionInstance& instance, u32 step) {
  const FunctionInfo& function = schema_.functions[instance.function];
  op::Run run{&instance, step, count_of(program_.birth_buffers)};
  for (const auto& [argument, subject, inner] : function.parameters) {
    if (argument->use == Use::into) program_.adds_to[subject] = true;
    if (!argument->gives_birth()) continue;
    if (argument->use == Use::spawn && instance.table != none) uncounted.push_back(count_of(program_.birth_buffers));
    unborn_.push_back(count_of(program_.birth_buffers));
    program_.birth_buffers.push_back({instance.table, subject, step});
  }
  if (instance.kills || instance.presences_written != 0) has_pending_[instance.table] = true;
  if (instance.kills) may_die_[instance.table] = true;
  intern(steps_, step);
  if (instance.table == none || !function.is_sequential) return ops_.push_back(run);
  for (run.only_slice = 0; run.only_slice < slices_; ++run.only_slice) {
    intern(steps_, step);
    ops_.emplace_back(run);
    end_stage(Barrier{.relay = run.only_slice});
  }
}

void StageBuilder::add_commit(u32 step) {
  LOCKSTEP_ASSERT(uncounted.empty());
  std::ranges::sort(unborn_, {}, [&](u32 buffer) { return std::pair(program_.birth_buffers[buffer].step, buffer); });
  if (!unborn_.empty()) ops_.emplace_back(op::NumberBirths{unborn_});
  std::vector<bool> grows(schema_.tables.size());
  for (const u32 buffer : std::exchange(unborn_, {})) {
    ops_.emplace_back(op::PlaceBirths{buffer, step});
    grows[program_.birth_buffers[buffer].table] = true;
  }
  Barrier merging;  // Repeated links merge when they are sorted, and that is part of committing them.
  for (u32 table = 0; table < schema_.tables.size(); ++table) {
    const TableInfo& info = schema_.tables[table];
    if (has_pending_[table]) ops_.emplace_back(op::CommitChanges{table, step});
    if (grows[table]) ops_.emplace_back(op::Admit{table});
    // Deaths leave a table in space out of order, but close up in any other.
    if (grows[table] || (has_pending_[table] && info.mortal && info.in_space())) known_.tables[table].unsettle();
    if (has_pending_[table]) std::ranges::fill(known_.tables[table].haloed, 0);
    if (has_pending_[table] || grows[table]) known_.note_commit(schema_, table, may_die_[table] || grows[table]);
    has_pending_[table] = may_die_[table] = false;
    if (grows[table] && info.is_network()) merging.migrants.push_back(table);
  }
  if (!merging.migrants.empty()) add_barrier(std::move(merging));
}

void StageBuilder::add_barrier(Barrier barrier) {
  for (const u32 table : barrier.halos) {
    ops_.emplace_back(op::CollectGhosts{table});
    std::ranges::fill(known_.tables[table].haloed, 1);
    known_.tables[table].halo_radius = program_.radii[table];
  }
  for (const u32 table : barrier.migrants) ops_.emplace_back(op::Depart{table});
  end_stage(barrier);
  for (const u32 table : barrier.migrants) {
    ops_.emplace_back(op::Arrive{table, has_pending_[table]});
    known_.tables[table].settled = true;
    if (slices_ > 1) known_.note_migration(schema_, table);
  }
}

void StageBuilder::finish() {
  for (u32 table = 0; program_.end.ends_tick && table < schema_.tables.size(); ++table)
    ops_.emplace_back(op::Measure{table});
  end_stage(std::nullopt);
}

void StageBuilder::end_stage(std::optional<Barrier> barrier, std::vector<CollectiveOp> collectives) {
  Stage stage{.barrier = std::move(barrier), .collectives = std::move(collectives), .steps = std::exchange(steps_, {})};
  fuse(schema_, schedule_, program_, std::exchange(ops_, {}), stage);
  program_.stages.push_back(std::move(stage));
}

}  // namespace lockstep::engine
