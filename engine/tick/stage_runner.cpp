#include "engine/tick/stage_runner.hpp"

#include "engine/base/errors.hpp"
#include "engine/base/static_watch.hpp"
#include "engine/tick/commit.hpp"

namespace lockstep::engine {

/// Does one job of an op: most often, one chunk.
struct StageRunner::OpRunner {
  SliceState& state;
  ThreadState& thread;
  const TickContext& context;
  u32 index;
  bool hashing;

  void operator()(const op::Run& op) const {
    if (op.only_slice == none) return run_function(state, thread, op, index, context);
    for (u32 chunk = 0; op.only_slice == state.slice && chunk < state.stores[op.instance->table].chunk_count(); ++chunk)
      run_function(state, thread, op, chunk, context);
  }
  void operator()(const op::Snapshot& op) const { state.stores[op.table].snapshot(index, op.component, op.radius); }
  void operator()(const op::CollectGhosts& op) const {
    state.halos[op.table]->collect(index, context.program->radii[op.table], thread.scratch);
  }
  void operator()(const op::Depart& op) const { state.stores[op.table].depart(index, thread.scratch); }
  void operator()(const op::Arrive& op) const { state.stores[op.table].arrive(index, op.has_pending, thread.scratch); }
  void operator()(const op::Admit& op) const { state.stores[op.table][index].admit(); }
  void operator()(const op::CommitChanges& op) const {
    commit_changes(state, op.table, index, event_step(state.step_number(op.step)), thread);
  }
  void operator()(const op::Measure& op) const { state.stores[op.table][index].measure(thread.scratch.simd, hashing); }
  void operator()(const op::SortMail& op) const { state.mail[op.channel].sort(op.is_local, index); }
  void operator()(const op::NumberBirths& op) const { number_births(state, op.buffers); }
  void operator()(const op::PlaceBirths& op) const {
    place_births(state, op.buffer, index, event_step(state.step_number(op.step)), thread);
  }
};

void StageRunner::run(const Stage& stage, GraphTiming& timing, bool hashing) {
  ++stages_run_;
  hashing_ = hashing;
  widths_.clear();
  for (const Pass& pass : stage.passes) widths_.push_back(jobs_of(pass));
  const bool watches = !stage.steps.empty() && watches_variables();
  if (watches) remember_variables();
  threads_.executor.run(stage.graph, widths_, timing,
                        [this, &stage](u32 node, u32 index, u32 thread) { run_job(stage, node, index, thread); });
  if (watches && variables_have_changed()) throw UndeclaredWrite(context_.tick, systems_of(stage));
}

u32 StageRunner::jobs_of(const Pass& pass) const {
  if (pass.table != none) return state_.stores[pass.table].chunk_count();
  if (const auto* op = std::get_if<op::SortMail>(&pass.ops.front()))
    return state_.mail[op->channel].sorting_jobs(op->is_local);
  if (const auto* op = std::get_if<op::PlaceBirths>(&pass.ops.front()))
    return count_of(state_.birth_buffers[op->buffer].by_chunk);
  return 1;
}

// Comparing a model's large arrays at every stage could take longer than the stage, so after the first ticks it is done
// only in some.
bool StageRunner::watches_variables() const {
  constexpr std::size_t bytes_a_tick = 4096;
  const std::size_t bytes = watched_bytes();
  return bytes != 0 &&
         (state_.options.checked || context_.serial <= 4 || context_.serial % (bytes / bytes_a_tick + 1) == 0);
}

std::string StageRunner::systems_of(const Stage& stage) const {
  const Program& program = *context_.program;
  std::vector<std::string> names;
  for (const u32 step : stage.steps)
    intern(names, state_.schema.systems[state_.schema.functions[program.plan.steps[step].subject].system].name);
  return fmt::format("system {}{}", fmt::join(names, " or "), names.size() > 1 ? " (`verify` tells which)" : "");
}

// A pulled pass (see fusion.hpp) runs on each chunk once, for whichever job needs that chunk first. Any other job that
// needs it waits at the chunk's lock until it is done. No job holds two such locks, so none can wait for ever.
void StageRunner::run_job(const Stage& stage, u32 node, u32 index, u32 thread) {
  const auto run_once = [&](u32 pulled, u32 chunk) {
    const Pass& pass = stage.passes[pulled];
    state_.stores[pass.table][chunk].once(stages_run_ << 20 | pulled, [&] { run_pass(pass, chunk, thread); });
  };
  const Pass& pass = stage.passes[node];
  if (pass.is_pulled) return run_once(node, index);
  if (pass.pulls != none) {
    const u32 table = stage.passes[pass.pulls].table;
    const std::vector<u64>& bounds = state_.stores[pass.table].bounds();
    const double radius = context_.program->radii[table];
    for (const CellRange& chunks : state_.halos[table]->chunks_in_reach(bounds[index], bounds[index + 1], radius)) {
      for (i32 chunk = chunks.first; chunk <= chunks.last; ++chunk) run_once(pass.pulls, static_cast<u32>(chunk));
    }
    if (table == pass.table) run_once(pass.pulls, index);  // It may have no keys at all.
  }
  run_pass(pass, index, thread);
}

void StageRunner::run_pass(const Pass& pass, u32 index, u32 thread) {
  const Stopwatch stopwatch = workload_.time_chunk(pass.table, index);
  if (state_.options.tracing) timeline_.begin(thread);
  const OpRunner runner{state_, threads_.states[thread], context_, index, hashing_};
  const bool profiles = state_.options.profiling && context_.tick != 0;
  for (const Op& op : pass.ops) {
    const Stopwatch profiled = profiles ? profile_.time(op, thread) : Stopwatch(nullptr);
    std::visit(runner, op);
    if (checks_invariants && pass.table != none && !state_.failures.skips(none - 1))
      state_.stores[pass.table][index].check_invariants();
  }
  check_floating_point_mode();  // A system may have changed this thread's.
  if (state_.options.tracing) timeline_.end(thread, pass.name);
}

}  // namespace lockstep::engine
