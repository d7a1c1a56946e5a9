#include "engine/tick/slice.hpp"

#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"
#include "engine/base/static_watch.hpp"
#include "engine/tick/barrier.hpp"
#include "engine/tick/chunk_sizes.hpp"
#include "engine/tick/populate.hpp"

namespace lockstep::engine {

Slice::Slice(const Schema& schema, const Schedule& schedule, const Options& options, Partition partition, u32 index)
    : state_(schema, options, std::move(partition), index),
      threads_(state_),
      workload_(schema, state_.stores, state_.partition.slices() > 1, options.timing),
      timeline_(options.threads),
      context_{.schedule = &schedule},
      runner_(state_, threads_, context_, workload_, timeline_),
      known_(schema),
      collective_context_{state_, threads_, context_},
      sections_(schedule.sections_of(agenda_)) {
  check_floating_point_mode();  // Threads inherit it.
}

void Slice::load(const Parcel& parcel) {
  if (parcel.kind != Parcel::Kind::rows) return state_.import_parcel(parcel);
  Store& store = state_.stores.at(parcel.subject);
  Rows rows(store.table().state_layout);
  Rows staging(store.table().state_layout);
  store.unpack(parcel, rows, state_.options.simd);
  store.dispatch(rows, nullptr, staging, Store::Strays::keep, threads_.scratch());
  for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) store[chunk].admit();
  store.split_large(usual_chunk_rows(state_, parcel.subject), threads_.scratch());
}

void Slice::populate(const Origin& origin) {
  remember_variables();
  engine::populate(state_, threads_, origin);
  if (variables_have_changed()) throw UndeclaredWrite(0, "a table's generator");
  restore();
  std::ranges::fill(known_.channels, KnownState::Channel{});
}

void Slice::restore() {
  for (u32 table = 0; table < state_.stores.size(); ++table) {
    Store& store = state_.stores[table];
    threads_.executor.for_each(store.chunk_count(), [&](u32 chunk, u32 thread) {
      store.arrive(chunk, false, threads_.states[thread].scratch);
    });
    known_.tables[table].settled = true;
  }
}

void Slice::repartition(const Partition& partition) {
  partition.check(state_.schema);
  if (partition.slices() != state_.partition.slices()) throw std::runtime_error("a slice cannot change its number");
  for (u32 table = 0; table < state_.stores.size(); ++table) {
    const u32 domain = state_.schema.tables[table].domain;
    if (partition.cuts[domain] != state_.partition.cuts[domain]) known_.displace(state_.schema, table);
  }
  state_.partition = partition;
  for (Store& store : state_.stores) store.follow_partition();
  first_timed_serial_ = context_.serial + 2;
}

void Slice::begin(u64 tick, const Agenda& agenda, bool hashing, std::span<const u64> strides) {
  if (!strides.empty() && strides.size() != state_.stores.size())
    throw std::runtime_error("a preview does not fit the model");
  strides_.assign(strides.begin(), strides.end());
  hashing_ = hashing || state_.options.hashing;
  state_.failures.begin_tick();
  std::fill(state_.has_new_result.begin(), state_.has_new_result.end(), false);
  added_to_.assign(state_.schema.reductions.size(), false);
  if (agenda != agenda_) sections_ = context_.schedule->sections_of(agenda);
  agenda_ = agenda;
  section_ = state_.first_step = 0;
  context_ = {.tick = tick, .serial = context_.serial + 1, .schedule = context_.schedule};
  if (context_.serial == first_timed_serial_) workload_.forget_times();
  resize_chunks(state_, threads_.scratch(), shared_seconds_,
                context_.serial > 1);  // Before that, they may be about to fill.
  for (PostOffice& office : state_.mail) office.begin_tick();
  begin_section();
}

void Slice::begin_section() {
  stage_ = 0;
  current_ = &programs_.find(state_, *context_.schedule, sections_[section_], known_);
  context_.program = &program();
  state_.open_birth_buffers(program().birth_buffers);
}

bool Slice::end_section() {
  const Schema& schema = state_.schema;
  if (known_ != program().after) known_ = program().after;
  if (state_.options.threads > 1) note_timings();
  for (std::size_t reduction = 0; reduction < added_to_.size(); ++reduction) {
    if (program().adds_to[reduction]) added_to_[reduction] = true;
  }
  if (program().end.ends_tick) {
    if (schema.stop != none && context_.tick != 0 && added_to_[schema.stop])
      state_.has_stopped = state_.is_zero(schema.stop);
    return false;
  }
  state_.first_step += count_of(program().plan.steps);
  if (state_.first_step >= 1U << 31) throw std::runtime_error("a tick has run over two billion steps");
  const u32 repeat = program().end.repeat, until = repeat == none ? none : schema.untils[repeat];
  const bool goes_on = until != none && program().adds_to[until] && !state_.is_zero(until);
  ++context_.round;
  if (goes_on && context_.round == schema.spec.repeats[repeat].rounds) {
    const ReductionInfo& info = schema.reductions[until];
    state_.failures.add(
        {.step = Failure::step_of(state_.first_step - 1),
         .message = fmt::format("tick {}, system {}: its repeat has not settled in {} rounds; {} is still {}",
                                context_.tick, schema.systems[program().agenda.front().system].name, context_.round,
                                info.name, to_text(info.scalar, &state_.results[info.first]))});
  }
  if (!goes_on || context_.round == schema.spec.repeats[repeat].rounds) {
    context_.round = 0;
    ++section_;
  }
  begin_section();
  return true;
}

std::optional<Bundle> Slice::advance_collectives() {
  const Stopwatch profiled =
      state_.options.profiling && context_.tick != 0 ? runner_.profile().time_collectives() : Stopwatch(nullptr);
  if (!collective_) collective_.emplace(run_collectives(collective_context_, stage().collectives));
  while (collective_->advance()) {
    // Alone, its own bundle is its release.
    if (state_.partition.slices() > 1) return std::move(collective_context_.bundle);
  }
  collective_.reset();
  ++stage_;
  return std::nullopt;
}

std::optional<Bundle> Slice::advance() {
  const Stopwatch waited_for = workload_.time_stage();
  const Stopwatch busy = workload_.time_busy();
  std::optional<Bundle> bundle;
  while (!bundle) {
    if (!collective_) runner_.run(stage(), current_->timings[stage_], hashing_);
    if (stage().barrier) {
      if (stage().barrier->step_hash != none) step_hashes_.push_back(state_.hash(true));
      bundle = pack_barrier(state_, threads_, context_, *stage().barrier);
    } else if (!stage().collectives.empty()) {
      bundle = advance_collectives();
    } else if (!end_section()) {
      return std::nullopt;
    }
  }
  if (state_.partition.slices() > 1) state_.failures.write(*bundle);
  if (state_.options.tracing) timeline_.begin(0);
  workload_.arrive_at_barrier();
  return bundle;
}

void Slice::note_timings() {
  // In a shorter tick, passing rows between the caches of cores costs about what a second thread gains.
  constexpr double shortest_shared_seconds = 250e-6;
  double work = 0;
  for (const GraphTiming& timing : current_->timings) work += timing.busy_seconds.value_or(0);
  const bool is_short = work < shortest_shared_seconds;
  for (GraphTiming& timing : current_->timings) timing.stays_on_one_thread = is_short;
  // One slow tick may be an interruption, so the estimate rises by steps.
  shared_seconds_ = is_short || context_.tick == 0 ? 0 : std::min(work, 2 * shared_seconds_ + 100e-6);
}

void Slice::resume(Bundle& release) {
  LOCKSTEP_ASSERT(stage().barrier || collective_);
  if (state_.options.tracing) timeline_.end(0, "barrier");
  workload_.leave_barrier();
  const Stopwatch busy = workload_.time_busy();
  if (state_.partition.slices() > 1) state_.failures.take(release);
  if (!stage().barrier) {
    collective_context_.bundle = std::move(release);
    return;
  }
  unpack_barrier(state_, threads_, context_, *stage().barrier, release);
  ++stage_;
}

Bundle Slice::report() {
  LOCKSTEP_ASSERT(!stage().barrier);
  ReportWriter writer(hashing_ || state_.has_stopped ? std::optional(hash()) : std::nullopt, state_.has_stopped);
  for (const Store& store : state_.stores) writer.add_table(store, state_.options.simd);
  for (u32 reduction = 0; reduction < state_.schema.reductions.size(); ++reduction) {
    const ReductionInfo& info = state_.schema.reductions[reduction];
    if (!info.read) writer.add_share(threads_.collect(reduction), added_to_[reduction]);
    for (u32 place = info.first; info.read && place < info.first + info.groups(); ++place) {
      const bool gives_it = state_.counts(none) && state_.has_new_result[place];
      writer.add_result(gives_it ? std::optional(state_.results[place]) : std::nullopt);
    }
  }
  for (ThreadState& thread : threads_.states) {
    writer.add_lines(thread.lines);
    thread.event_log.export_events(state_.event_kinds, writer.parcels());
  }
  if (const auto& failure = state_.failures.first()) writer.parcels().push_back(failure->to_parcel());
  if (state_.options.tracing) timeline_.export_spans(state_.slice, writer.parcels());
  if (!strides_.empty()) workload_.add_preview(strides_, state_.slice, threads_.scratch(), writer.parcels());
  return std::move(writer).finish(std::exchange(step_hashes_, {}));
}

}  // namespace lockstep::engine
