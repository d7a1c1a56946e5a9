// Places the barriers of a tick. It runs every step that can run, and then puts in one barrier that brings all that
// the rest are waiting for: migrants, halos, mail, counts of births and totals.
#include "engine/plan/program.hpp"

#include <utility>

#include "engine/plan/stage_builder.hpp"

namespace lockstep::engine {
namespace {

class BarrierPlacer {
 public:
  BarrierPlacer(const Schema& schema, Program& program, StageBuilder& builder)
      : schema_(schema), steps_(program.plan.steps), known_(program.after), builder_(builder), done_(steps_.size()) {
    for (const FunctionInfo& function : schema.functions) needs_.emplace_back(schema, function);
  }

  void place(std::span<const u32> steps) {
    for (steps = run_what_can(steps); !steps.empty(); steps = run_what_can(steps))
      builder_.add_barrier(barrier_for(steps));
  }

 private:
  [[nodiscard]] bool is_ready(u32 step) const {
    return std::ranges::all_of(steps_[step].hazards, [&](const Hazard& hazard) { return done_[hazard.earlier]; });
  }

  [[nodiscard]] bool can_run(const Step& step) const {
    if (step.kind == Step::Kind::run) return needs_[step.subject].are_met(known_);
    return step.kind == Step::Kind::fence || (step.kind == Step::Kind::commit && builder_.uncounted.empty());
  }

  /// Returns the steps from the first that has to wait.
  std::span<const u32> run_what_can(std::span<const u32> steps) {
    for (const u32 step : steps) {
      if (done_[step]) continue;
      done_[step] = is_ready(step) && can_run(steps_[step]);
      if (!done_[step] && steps_[step].holds_up_all()) break;
      if (done_[step] && steps_[step].kind == Step::Kind::run) builder_.add_run(step);
      if (done_[step] && steps_[step].kind == Step::Kind::commit) builder_.add_commit(step);
    }
    return {std::ranges::find_if(steps, [&](u32 step) { return !done_[step]; }), steps.end()};
  }

  Barrier barrier_for(std::span<const u32> waiting) {
    Barrier barrier{.births = std::exchange(builder_.uncounted, {})};
    KnownState lasting = known_;  // Whether a table, settled or haloed now, would still be so when a step needs it.
    for (auto& table : lasting.tables) table = {true, std::vector<u8>(table.haloed.size(), 1)};
    for (const u32 step : waiting) {
      if (done_[step]) continue;
      if (steps_[step].holds_up_all()) break;
      if (steps_[step].kind == Step::Kind::run) {
        request(needs_[steps_[step].subject], is_ready(step), lasting, barrier);
        lasting.note_writes(schema_, schema_.functions[steps_[step].subject]);
      } else if (is_ready(step)) {
        barrier.closes.push_back(step);
        done_[step] = true;
      }
    }
    // Letters that can be routed go along now, in case that spares their reader a barrier.
    for (u32 channel = 0; channel < known_.channels.size(); ++channel) {
      if (known_.channels[channel].letters != MailScope::known) continue;
      barrier.mail.push_back(channel);
      known_.channels[channel].letters = MailScope::local;
    }
    return barrier;
  }

  void request(const Needs& needs, bool ready, const KnownState& lasting, Barrier& barrier) {
    for (const u32 table : needs.settled) {
      if (lasting.tables[table].settled && !known_.tables[table].settled) intern(barrier.migrants, table);
    }
    for (const auto& [table, component] : needs.haloed) {
      if (lasting.tables[table].haloed[component] != 0 && known_.tables[table].haloed[component] == 0)
        intern(barrier.halos, table);
    }
    for (const u32 channel : needs.channels) {
      if (!ready || known_.channels[channel].letters != MailScope::anywhere) continue;
      barrier.broadcasts.push_back(channel);
      known_.channels[channel].letters = MailScope::copied;
    }
  }

  const Schema& schema_;
  const std::vector<Step>& steps_;
  KnownState& known_;
  StageBuilder& builder_;
  std::vector<Needs> needs_;  // For each function.
  std::vector<bool> done_;
};

/// Sets of steps, each of which ends before the next begins.
std::map<u32, std::vector<u32>> batches_of(const std::vector<Step>& steps, BarrierPolicy policy) {
  std::map<u32, std::vector<u32>> batches;
  for (u32 step = 0, turns = 0; step < steps.size(); ++step) {
    if (step > 0 && steps[step].turn != steps[step - 1].turn) ++turns;
    batches[policy == BarrierPolicy::fused    ? 0
            : policy == BarrierPolicy::strict ? steps[step].phase
                                              : turns]
        .push_back(step);
  }
  return batches;
}

}  // namespace

Program::Program(const Schema& schema, const Schedule& schedule, const Section& section, const KnownState& known,
                 BarrierPolicy barrier_policy, u32 slices)
    : agenda(section.agenda),
      end(section.end),
      before(known),
      after(known),
      plan(schema, schedule, section, after.open_reductions),
      adds_to(schema.reductions.size()),
      radii(schema.tables.size()),
      unhashed_before(schema.channels.size()) {
  for (u32 step = 0; step < plan.steps.size(); ++step) {
    if (plan.steps[step].kind != Step::Kind::run) continue;
    const FunctionInfo& function = schema.functions[plan.steps[step].subject];
    for (const SearchInfo& search : function.instances.front().searches)
      radii[search.table] = std::max(radii[search.table], function.radius);
    for (const u32 channel : function.channels_read)
      unhashed_before[channel] = barrier_policy == BarrierPolicy::fused ? step : 0;
  }
  for (u32 table = 0; table < radii.size(); ++table) {
    if (radii[table] > after.tables[table].halo_radius) std::ranges::fill(after.tables[table].haloed, 0);
  }
  StageBuilder builder(schema, schedule, *this, slices);
  BarrierPlacer placer(schema, *this, builder);
  for (const auto& [number, batch] : batches_of(plan.steps, barrier_policy)) {
    placer.place(batch);
    if (barrier_policy != BarrierPolicy::fused) builder.add_barrier({.step_hash = batch.back()});
  }
  builder.finish();
}

}  // namespace lockstep::engine
