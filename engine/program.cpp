// Runs every step that can run, then puts in one barrier that brings all that the rest are waiting for.
#include "engine/program.hpp"

#include "engine/fusion.hpp"

namespace lockstep::engine {
namespace {

/// What must hold before a function runs.
struct Needs {
  std::vector<u32> settled;                 ///< Tables.
  std::vector<std::pair<u32, u32>> haloed;  ///< Tables and components.
  std::vector<u32> channels;
};

double radius_of(const Schema& schema, const FunctionInfo& function) {
  return schema.systems[function.system].spec->radius.value_or(0);
}

bool sees_other_cells(const Schema& schema, const FunctionInfo& function) {
  return (function.uses(Use::near) || function.uses(Use::fold)) &&
         schema.geometry->reach(radius_of(schema, function)) > 0;
}

Needs needs_of(const Schema& schema, const FunctionInfo& function) {
  Needs needs{.settled = {}, .haloed = {}, .channels = function.inboxes};
  for (const auto& [argument, subject, inner] : function.parameters) {
    if (argument->use == Use::events) needs.channels.push_back(subject);
    if (argument->use == Use::contacts) intern(needs.settled, subject);
  }
  for (const u32 index : function.sites) {
    const Site& site = schema.sites[index];
    if (site.table != none && needs_order(schema, function)) intern(needs.settled, site.table);
    for (const SearchInfo& search : site.searches) {
      intern(needs.settled, search.table);
      if (!sees_other_cells(schema, function)) continue;
      for (const u32 component : search.components) intern(needs.haloed, {search.table, component});
    }
  }
  return needs;
}

class Compiler {
 public:
  Compiler(const Schema& schema, const Schedule& schedule, Program& program, Pacing pacing, u32 slices)
      : schema_(schema),
        schedule_(schedule),
        program_(program),
        steps_(program.plan.steps),
        known_(program.after),
        pacing_(pacing),
        slices_(slices),
        done_(steps_.size()),
        marked_(schema.tables.size()),
        reminders_(schema.channels.size()) {
    for (const FunctionInfo& function : schema.functions) {
      needs_.push_back(function.system == none ? Needs{} : needs_of(schema, function));
    }
  }

  void compile() {
    for (const std::vector<u32>& batch : batches()) {
      std::span<const u32> rest = batch;
      while (!(rest = run_what_can(rest)).empty()) unblock(rest);
      if (pacing_ == Pacing::fused) continue;
      Barrier barrier;
      barrier.probe = batch.back();
      end_stage(std::move(barrier));
    }
    for (u32 table = 0; table < schema_.tables.size(); ++table) ops_.push_back({Op::Kind::measure, table});
    end_stage(std::nullopt);
  }

 private:
  /// Sets of steps, each of which ends before the next begins.
  [[nodiscard]] std::vector<std::vector<u32>> batches() const {
    std::map<u32, std::vector<u32>> sorted;
    u32 turns = 0;
    for (u32 step = 0; step < steps_.size(); ++step) {
      if (step > 0 && steps_[step].turn != steps_[step - 1].turn) ++turns;
      sorted[pacing_ == Pacing::fused ? 0 : pacing_ == Pacing::strict ? steps_[step].phase : turns].push_back(step);
    }
    std::vector<std::vector<u32>> result;
    for (auto& [number, batch] : sorted) result.push_back(std::move(batch));
    return result;
  }

  [[nodiscard]] bool is_ready(u32 step) const {
    return !done_[step] && std::ranges::all_of(steps_[step].hazards, [&](const Hazard& h) { return done_[h.earlier]; });
  }

  [[nodiscard]] bool is_delivered(u32 channel) const {
    const Reach reach = known_.channels[channel].letters;
    return reach == Reach::local || reach == Reach::copied;
  }

  [[nodiscard]] bool can_run(const Step& step) const {
    if (step.kind == Step::Kind::commit) return uncounted_.empty();
    if (step.kind != Step::Kind::run) return step.kind == Step::Kind::fence;
    const Needs& needs = needs_[step.subject];
    return std::ranges::all_of(needs.settled, [&](u32 table) { return known_.tables[table].settled; }) &&
           std::ranges::all_of(needs.haloed,
                               [&](auto part) { return known_.tables[part.first].haloed[part.second]; }) &&
           std::ranges::all_of(needs.channels, [&](u32 channel) { return is_delivered(channel); });
  }

  /// The steps that may run before the next commit or fence, and that step itself.
  [[nodiscard]] std::span<const u32> up_to_fence(std::span<const u32> steps) const {
    const auto fence = std::ranges::find_if(steps, [&](u32 step) {
      return !done_[step] && (steps_[step].kind == Step::Kind::commit || steps_[step].kind == Step::Kind::fence);
    });
    return {steps.begin(), fence == steps.end() ? fence : fence + 1};
  }

  /// Returns the steps from the first that has to wait.
  std::span<const u32> run_what_can(std::span<const u32> steps) {
    for (const u32 step : steps) {
      if (done_[step]) continue;
      const Step::Kind kind = steps_[step].kind;
      if (!is_ready(step) || !can_run(steps_[step])) {
        if (kind == Step::Kind::commit || kind == Step::Kind::fence) break;
        continue;
      }
      if (kind == Step::Kind::run) run(step);
      if (kind == Step::Kind::commit) commit(step);
      done_[step] = true;
    }
    return {std::ranges::find_if(steps, [&](u32 step) { return !done_[step]; }), steps.end()};
  }

  void unblock(std::span<const u32> waiting) {
    Barrier barrier;
    Knowledge lasting = known_;  // Whether a table, settled or haloed now, would still be so when a step needs it.
    for (auto& table : lasting.tables) table = {true, std::vector<u8>(table.haloed.size(), 1)};
    for (const u32 step : up_to_fence(waiting)) {
      if (done_[step]) continue;
      if (steps_[step].kind == Step::Kind::close && is_ready(step)) {
        barrier.closes.push_back(step);
        done_[step] = true;
      }
      if (steps_[step].kind != Step::Kind::run) continue;
      request(needs_[steps_[step].subject], is_ready(step), lasting, barrier);
      for (const u32 site : schema_.functions[steps_[step].subject].sites) forget_written(schema_.sites[site], lasting);
    }
    // Letters that can be routed go along now, in case that spares their reader a barrier.
    for (u32 channel = 0; channel < known_.channels.size(); ++channel) {
      if (known_.channels[channel].letters != Reach::known) continue;
      barrier.mail.push_back(channel);
      known_.channels[channel].letters = Reach::local;
    }
    barrier.births = std::exchange(uncounted_, {});
    cross(std::move(barrier));
  }

  void request(const Needs& needs, bool ready, const Knowledge& lasting, Barrier& barrier) {
    for (const u32 table : needs.settled) {
      if (lasting.tables[table].settled && !known_.tables[table].settled) intern(barrier.migrants, table);
    }
    for (const auto& [table, component] : needs.haloed) {
      if (lasting.tables[table].haloed[component] != 0 && known_.tables[table].haloed[component] == 0)
        intern(barrier.halos, table);
    }
    for (const u32 channel : needs.channels) {
      if (!ready || known_.channels[channel].letters != Reach::anywhere) continue;
      barrier.broadcasts.push_back(channel);
      known_.channels[channel].letters = Reach::copied;
    }
  }

  void cross(Barrier barrier) {
    for (const u32 table : barrier.halos) {
      ops_.push_back({Op::Kind::export_ghosts, table});
      std::ranges::fill(known_.tables[table].haloed, 1);
    }
    const std::vector<u32> migrants = barrier.migrants;
    for (const u32 table : migrants) ops_.push_back({Op::Kind::depart, table});
    end_stage(std::move(barrier));
    for (const u32 table : migrants) {
      ops_.push_back({Op::Kind::arrive, table, marked_[table] ? 1U : 0U});
      known_.tables[table].settled = true;
    }
  }

  void end_stage(std::optional<Barrier> barrier) {
    Stage stage;
    fuse(schema_, schedule_, program_, std::exchange(ops_, {}), stage);
    stage.barrier = std::move(barrier);
    for (std::vector<u32>& steps : reminders_) steps.clear();
    stage.steps = std::exchange(stage_steps_, {});
    program_.stages.push_back(std::move(stage));
  }

  void run(u32 step) {
    const FunctionInfo& function = schema_.functions[steps_[step].subject];
    note_mail(step, needs_[steps_[step].subject].channels);
    std::vector<std::pair<u32, u32>> snapshots;
    for (const u32 site : function.sites) {
      for (const SearchInfo& search : schema_.sites[site].searches) {
        for (const u32 component : search.snapshots) intern(snapshots, {search.table, component});
      }
    }
    for (const auto& [table, component] : snapshots) ops_.push_back({Op::Kind::snapshot, table, component});
    for (const u32 site : function.sites) run_site(site, step);
    for (const u32 index : function.sites) {
      const Site& site = schema_.sites[index];
      forget_written(site, known_);
      if (site.moves) note_move(site.table);
      if (site.kills || site.marks_written != 0) marked_[site.table] = true;
    }
  }

  void run_site(u32 index, u32 step) {
    const Site& site = schema_.sites[index];
    const FunctionInfo& function = schema_.functions[site.function];
    const u32 first_nursery = count_of(program_.nurseries);
    for (const auto& [argument, subject, inner] : function.parameters) {
      if (argument->use == Use::into) program_.adds_to[subject] = true;
      if (argument->use != Use::spawn && argument->use != Use::link) continue;
      // Every slice runs a function that has no table, so each knows those births without asking.
      if (argument->use == Use::spawn && site.table != none) uncounted_.push_back(count_of(program_.nurseries));
      unborn_.push_back(count_of(program_.nurseries));
      program_.nurseries.push_back({index, subject, step});
    }
    if (site.table == none || !schema_.systems[function.system].spec->sequential) {
      intern(stage_steps_, step);
      ops_.push_back({.kind = Op::Kind::run, .subject = index, .detail = first_nursery, .step = step, .takes = taken_});
      return;
    }
    for (u32 slice = 0; slice < slices_; ++slice) {
      intern(stage_steps_, step);
      ops_.push_back({Op::Kind::relay, index, first_nursery, step, slice});
      Barrier barrier;
      barrier.relay = slice;
      end_stage(std::move(barrier));
    }
  }

  void forget_written(const Site& site, Knowledge& knowledge) const {
    for (const u32 component : site.writes) knowledge.tables[site.table].haloed[component] = 0;
    if (site.moves) knowledge.tables[site.table].unsettle();
  }

  /// Sorts the mail that a function reads, and works out how far what it sends may have to go.
  void note_mail(u32 step, const std::vector<u32>& read) {
    const FunctionInfo& function = schema_.functions[steps_[step].subject];
    taken_.clear();
    const bool at_home = std::ranges::all_of(function.sites, [&](u32 site) {
      const u32 table = schema_.sites[site].table;
      return table != none && known_.tables[table].settled;
    });
    const Reach self = at_home ? Reach::local : Reach::known;
    Reach refs = sees_other_cells(schema_, function) || function.uses(Use::contacts) ? Reach::known : self;
    for (const u32 channel : read) {
      Knowledge::Channel& state = known_.channels[channel];
      if (!keep_in_chunks(channel, function))
        ops_.push_back({Op::Kind::sort_mail, channel, static_cast<u32>(state.letters)});
      refs = std::max(refs, state.refs);
      state = {Reach::local, Reach::local, true};
    }
    note_reminders(step, read);
    for (const auto& [argument, subject, inner] : function.parameters) {
      if (argument->use == Use::send) note_letters(subject, refs, refs);
      if (argument->use == Use::remind) note_letters(subject, self, refs);
      if (argument->use == Use::emit) note_letters(subject, Reach::anywhere, Reach::known);
      if (argument->use == Use::post) {
        const bool routed = schema_.sole_table_by_id(subject) != none;
        note_letters(subject, routed ? Reach::known : Reach::anywhere, std::max(refs, Reach::known));
      }
    }
  }

  /// The one table that a function runs over in parallel, or `none`.
  [[nodiscard]] u32 only_table(const FunctionInfo& function) const {
    const bool has_one = function.sites.size() == 1 && !schema_.systems[function.system].spec->sequential;
    return has_one ? schema_.sites[function.sites.front()].table : none;
  }

  void note_reminders(u32 step, const std::vector<u32>& read) {
    const FunctionInfo& function = schema_.functions[steps_[step].subject];
    for (const auto& [argument, channel, inner] : function.parameters) {
      if (argument->use == Use::remind && (known_.channels[channel].empty || !reminders_[channel].empty()))
        reminders_[channel].push_back(step);
    }
    for (const auto& [argument, channel, inner] : function.parameters) {
      if (argument->sends() && (argument->use != Use::remind || std::ranges::count(read, channel) != 0))
        reminders_[channel].clear();
    }
  }

  bool keep_in_chunks(u32 channel, const FunctionInfo& reader) {
    const std::vector<u32> writers = std::exchange(reminders_[channel], {});
    const auto is_elsewhere = [&](u32 step) {
      return only_table(schema_.functions[steps_[step].subject]) != only_table(reader);
    };
    if (writers.empty() || only_table(reader) == none || std::ranges::any_of(writers, is_elsewhere)) return false;
    for (Op& op : ops_) {
      if (op.kind == Op::Kind::run && std::ranges::count(writers, op.step) != 0) op.keeps.push_back(channel);
    }
    taken_.push_back(channel);
    return true;
  }

  void note_letters(u32 channel, Reach letters, Reach refs) {
    if (schema_.channels[channel].reader == none) return;
    Knowledge::Channel& state = known_.channels[channel];
    state = {std::max(state.letters, letters), std::max(state.refs, refs), false};
  }

  void note_move(u32 table) {
    for (u32 channel = 0; channel < known_.channels.size(); ++channel) {
      Knowledge::Channel& state = known_.channels[channel];
      if (state.empty) continue;
      state.refs = Reach::anywhere;
      const auto& sites = schema_.functions[schema_.channels[channel].reader].sites;
      if (std::ranges::any_of(sites, [&](u32 site) { return schema_.sites[site].table == table; })) {
        state.letters = std::max(state.letters, Reach::anywhere);
      }
    }
  }

  void commit(u32 step) {
    for (std::vector<u32>& steps : reminders_) steps.clear();  // Rows may move.
    std::vector<u32> nurseries = std::exchange(unborn_, {});
    std::ranges::sort(nurseries, {}, [&](u32 nursery) { return std::pair(program_.nurseries[nursery].step, nursery); });
    std::vector<bool> grows(schema_.tables.size());
    if (!nurseries.empty()) {
      ops_.push_back({Op::Kind::number_births, count_of(program_.commits)});
      program_.commits.push_back(nurseries);
    }
    for (const u32 nursery : nurseries) {
      ops_.push_back({Op::Kind::place_births, nursery, 0, step});
      grows[program_.nurseries[nursery].table] = true;
    }
    Barrier merging;  // Repeated links merge when they are sorted, and that is part of committing them.
    for (u32 table = 0; table < schema_.tables.size(); ++table) {
      const TableInfo& info = schema_.tables[table];
      if (marked_[table]) ops_.push_back({Op::Kind::commit_marks, table, 0, step});
      if (grows[table]) ops_.push_back({Op::Kind::admit, table});
      // Deaths leave a table in space out of order, but close up in any other.
      if (grows[table] || (marked_[table] && info.mortal && info.in_space())) known_.tables[table].unsettle();
      if (marked_[table]) std::ranges::fill(known_.tables[table].haloed, 0);
      marked_[table] = false;
      if (grows[table] && info.is_network()) merging.migrants.push_back(table);
    }
    if (!merging.migrants.empty()) cross(std::move(merging));
  }

  const Schema& schema_;
  const Schedule& schedule_;
  Program& program_;
  const std::vector<Step>& steps_;
  Knowledge& known_;
  Pacing pacing_;
  u32 slices_;
  std::vector<Needs> needs_;  // For each function.
  std::vector<bool> done_;
  std::vector<bool> marked_;  // For each table: deaths or changes of presence await a commit.
  // For each channel, the steps of this stage that wrote all its letters, if they are all reminders.
  std::vector<std::vector<u32>> reminders_;
  std::vector<u32> taken_;  // The channels of those that the step in hand reads.
  std::vector<u32> uncounted_, unborn_;
  std::vector<Op> ops_;
  std::vector<u32> stage_steps_;
};

}  // namespace

Knowledge::Knowledge(const Schema& schema) {
  for (const TableInfo& table : schema.tables) tables.push_back({false, std::vector<u8>(table.components.size())});
  for (const ChannelInfo& channel : schema.channels) {
    channels.push_back(channel.reader == none ? Channel{Reach::local, Reach::local, true} : Channel{});
  }
}

void Knowledge::displace(u32 table) {
  tables[table].unsettle();
  for (Channel& channel : channels) {
    if (channel.empty) continue;
    channel.letters = std::max(channel.letters, Reach::known);
    channel.refs = std::max(channel.refs, Reach::known);
  }
}

Program::Program(const Schema& schema, const Schedule& schedule, Agenda turns, const Knowledge& known, Pacing pacing,
                 u32 slices)
    : agenda(std::move(turns)),
      plan(schema, schedule, agenda),
      before(known),
      after(known),
      adds_to(schema.reductions.size()) {
  Compiler(schema, schedule, *this, pacing, slices).compile();
}

}  // namespace lockstep::engine
