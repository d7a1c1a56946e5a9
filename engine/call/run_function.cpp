#include "engine/call/run_function.hpp"

#include <ranges>

#include "engine/base/stopwatch.hpp"
#include "engine/call/job.hpp"
#include "engine/call/vector_report.hpp"

namespace lockstep::engine {
namespace {

void set_time(const Job& job, const Clock& clock, const Turn& turn) {
  job.call.clock = clock;
  job.call.key =
      random_key(job.state.options.seed, clock.tick, job.function, turn, job.rows == nullptr ? 0 : job.table().salt);
}

/// A loop over a few scattered rows would otherwise wait for memory at each.
void prefetch(const Job& job, std::span<const u32> rows) {
  if (job.chunk == nullptr || rows.size() >= job.rows->size() / 8 || !may_take(Shortcut::row_prefetch)) return;
  for (const u32 column : job.instance.columns) {
    if (column >= temporary_column) continue;
    touch(*job.rows, column, rows);
  }
}

/// Returns false if no row was deferred.
bool run_loop(const Job& job) {
  const bool has_deferred = job.function.spec->run(job.call);
  if (job.state.options.checked) check_call(job);
  if (job.function.uses(Use::into)) collect_shares(job);
  if (job.function.uses(Use::post) && is_prescan(job.call.kind)) collect_posts(job);
  if (!job.kept.terms.empty() && is_prescan(job.call.kind)) collect_terms(job);
  return has_deferred;
}

void run_listed(const Job& job, std::span<const u32> rows) {
  for (; !rows.empty(); rows = rows.subspan(job.call.count)) {
    job.visit_only(job.function.uses(Use::near)       ? find_neighbours(job, rows)
                   : job.function.uses(Use::contacts) ? prefetch_contacts(job, rows)
                                                      : rows);
    run_loop(job);
  }
}

void run_deferred(const Job& job) {
  std::span<const u32> deferred = take_deferred(job);
  if (is_prescan(job.call.kind)) job.kept.choice.note_acting(deferred.size(), job.call.count);
  prefetch(job, deferred);
  if (job.function.needs_order() && job.chunk->is_unordered && !deferred.empty()) {
    const Id* const ids = job.rows->ids();
    std::vector<u32>& rows = job.thread.rows;
    rows.assign(deferred.begin(), deferred.end());
    const auto [low, high] = std::ranges::minmax(rows | std::views::transform([=](u32 row) { return ids[row]; }));
    job.thread.scratch.counting_sort.sort(
        rows, job.thread.scratch.rows, high - low, [ids, least = low](u32 row) { return ids[row] - least; },
        [=](u32 a, u32 b) { return ids[a] < ids[b]; });
    deferred = rows;
  }
  run_listed(job, deferred);
}

void run_loops(const Job& job) {
  if (job.selected) return run_listed(job, *job.selected);
  if (job.function.spec->vectorises && !views_allow(job, job.call.kind)) {
    job.thread.rows = visited_from(job, 0);  // The list must outlive an exception.
    return run_listed(job, job.thread.rows);
  }
  const bool has_deferred = run_loop(job);
  if (has_deferred) run_deferred(job);
}

bool can_prescan(const Job& job) {
  const FunctionInfo& function = job.function;
  return function.spec->prescans && job.call.simd != Simd::none && job.chunk != nullptr &&
         (job.instance.query == none || (function.spec->masks_prescans && selects_many(job))) &&
         function.with_mail.empty() && function.without_mail.empty() && !function.is_sequential &&
         !function.shares_outbox && (!function.uses(Use::near) || prepare_stencils(job)) &&
         (!function.reads_views() || views_allow(job, prescan_of(function, job.call.simd))) &&
         may_take(Shortcut::prescan);
}

Placement placement_of(const Job& job) {
  return {job.rows->ids(), (*job.rows)[1], job.temporary(deferred_temporary), job.rows->size()};
}

bool can_repeat(const Job& job) {
  constexpr auto bit = [](Use use) { return 1U << static_cast<u32>(use); };
  constexpr u32 bound_once = bit(Use::component) | bit(Use::rules) | bit(Use::global) | bit(Use::result);
  return (job.function.use_bits & ~bound_once) == 0 && job.chunk != nullptr && job.instance.query == none &&
         !job.instance.moves && !job.function.is_sequential && !job.state.options.checked &&
         job.call.kind == detail::LoopKind::all && may_take(Shortcut::repeated_call);
}

/// Many tiny systems would otherwise spend longer on finding their descriptions in memory than on their rows.
void repeat(const Job& job) {
  CallState::Repeat& last = job.kept.repeat;
  if (last.writes) job.chunk->hash.reset();
  running_system = {job.tick, last.system};
  try {
    const bool has_deferred = last.run(job.call);
    if (has_deferred) {
      last = {};
      run_deferred(job);
    }
  } catch (const RowError& error) {
    last = {};
    find_first_failure(job, error);
  }
  running_system = {};
}

void run_all(const Job& job) {
  const FunctionInfo& function = job.function;
  running_system = {job.tick,
                    function.system == none ? "(a generator)" : job.state.schema.systems[function.system].name.c_str()};
  try {
    const bool has_folded = check_radii(job) && (!function.uses(Use::fold) || fold_neighbours(job));
    if (has_folded) run_loops(job);
    if (can_repeat(job))
      job.kept.repeat = {placement_of(job), function.spec->run, running_system.system, !job.instance.writes.empty()};
  } catch (const RowError& error) {
    find_first_failure(job, error);
  }
  running_system = {};
}

void execute(Job& job) {
  const FunctionInfo& function = job.function;
  job.kept.repeat = {};
  job.kept.columns.resize(job.instance.columns.size());
  job.call.simd = job.thread.scratch.simd;
  job.call.count = job.rows == nullptr ? 1 : job.rows->size();
  if (job.call.count == 0) return;
  const bool has_choice = can_prescan(job);
  const bool prescans = has_choice && job.kept.choice.prescans();
  // After a prescan, only the rows that it defers have to be in order.
  if (job.chunk != nullptr && job.chunk->is_unordered &&
      (prescans ? !function.inboxes.empty() : function.needs_order()))
    job.state.stores[job.instance.table].keep_in_order(job.chunk_index, job.thread.scratch);
  const Time began = has_choice ? tuning.now() : Time();
  select_rows(job, has_choice ? std::optional(prescans) : std::nullopt);
  if (job.call.count == 0) return;
  bind(job);
  if (job.selected && !function.spec->vectorises) prefetch(job, *job.selected);
  std::optional<Attempt> attempt;
  if (function.may_fetch && job.state.partition.slices() > 1) {
    attempt.emplace(job);
    ask_for_likely(job);
  }
  if (!attempt || !attempt->has_missed()) run_all(job);
  if (attempt && attempt->has_missed()) return attempt->undo();
  if (has_choice) job.kept.choice.note_time(prescans, seconds_since(began) / job.rows->size());
  finish(job);
}

}  // namespace

// The salts come from names, so adding a system or a table moves no other draw.
detail::RandomKey random_key(u64 seed, u64 tick, const FunctionInfo& function, const Turn& turn, u64 salt) {
  const std::array<u64, 6> parts{seed, tick, function.salt, turn.run, turn.round, salt};
  const Hash hash = hash_bytes(std::as_bytes(std::span(parts)), 0);
  return {hash.low, hash.high};
}

void run_function(SliceState& state, ThreadState& thread, const op::Run& op, u32 index, const TickContext& context) {
  if (state.failures.skips(state.step_number(op.step))) return;
  const FunctionInstance& instance = *op.instance;
  const FunctionInfo& function = state.schema.functions[instance.function];
  Chunk* const chunk = instance.table == none ? nullptr : &state.stores[instance.table][index];
  CallState& kept = thread.calls[instance.index];
  Job job{state,     thread,       op,
          instance,  function,     kept,
          kept.call, context.tick, chunk == nullptr ? nullptr : &chunk->rows,
          chunk,     index,        context.program};
  if (kept.repeat.run != nullptr && kept.repeat.placement == placement_of(job)) return repeat(job);
  const bool needs_time = function.uses(Use::clock) || function.uses(Use::random) || function.uses(Use::inbox);
  if (needs_time && kept.timed_for != std::pair(context.serial, job.step_number())) {
    const Turn turn = context.turn_of(op.step);
    set_time(job, context.schedule->clock(context.tick, turn), turn);
    kept.timed_for = {context.serial, job.step_number()};
  }
  execute(job);
}

void run_generator(SliceState& state, ThreadState& thread, u32 table, Rows& rows) {
  const FunctionInfo& function = state.schema.functions[state.schema.tables[table].generator];
  const op::Run op{&function.instances.front(), 0, 0};
  CallState& kept = thread.calls[op.instance->index];
  Job job{state, thread, op, *op.instance, function, kept, kept.call, 0, &rows, nullptr, 0, nullptr};
  set_time(job, {}, {});
  execute(job);
}

}  // namespace lockstep::engine
