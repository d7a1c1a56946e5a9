#include "engine/slice.hpp"

#include "engine/commit.hpp"
#include "engine/names.hpp"
#include "engine/static_watch.hpp"

namespace lockstep::engine {
namespace {

constexpr std::size_t most_programs = 64;
/// A table is split finer than usual only into chunks that each take about this long.
constexpr double shortest_chunk_seconds = 100e-6;
/// In a shorter tick, passing rows between the caches of cores costs about what a second thread gains.
constexpr double shortest_shared_tick_seconds = 250e-6;

bool same_bytes(const Agenda& a, const Agenda& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), std::span(a).size_bytes()) == 0);
}

}  // namespace

Slice::Slice(const Schema& schema, const Schedule& schedule, const Options& options, Partition partition, u32 index)
    : schedule_(schedule),
      world_(schema, options, std::move(partition), index),
      crew_(world_),
      workload_(world_),
      known_(schema),
      went_backwards_(schema.tables.size(), true),
      timeline_(options.threads) {
  check_floating_point_mode();  // Threads inherit it.
}

void Slice::load(const Parcel& parcel) {
  if (parcel.kind != Parcel::Kind::rows) return world_.import_parcel(parcel);
  Store& store = world_.stores.at(parcel.subject);
  Rows rows(store.table().state_layout);
  Rows staging(store.table().state_layout);
  store.unpack(parcel, rows, world_.options.simd);
  store.dispatch(rows, nullptr, staging, Store::Strays::keep, crew_.desks[0].bench);
  for (u32 chunk = 0; chunk < store.size(); ++chunk) store[chunk].admit();
  store.split_large(usual_chunk_rows(world_, parcel.subject), crew_.desks[0].bench);
}

void Slice::populate(const Origin& origin) {
  remember_variables();
  engine::populate(world_, crew_, origin);
  if (variables_have_changed()) throw UndeclaredWrite(0, "a table's generator");
  restore();
  std::ranges::fill(known_.channels, Knowledge::Channel{Reach::local, Reach::local, true});
}

void Slice::restore() {
  for (u32 table = 0; table < world_.stores.size(); ++table) {
    Store& store = world_.stores[table];
    crew_.executor.for_each(store.size(),
                            [&](u32 chunk, u32 thread) { store.arrive(chunk, false, crew_.desks[thread].bench); });
    known_.tables[table].settled = true;
  }
}

void Slice::repartition(const Partition& partition) {
  partition.check(world_.schema);
  if (partition.slices() != world_.partition.slices()) throw std::runtime_error("a slice cannot change its number");
  for (u32 table = 0; table < world_.stores.size(); ++table) {
    const u32 domain = world_.schema.tables[table].domain;
    if (partition.cuts[domain] != world_.partition.cuts[domain]) known_.displace(table);
  }
  world_.partition = partition;
  for (Store& store : world_.stores) store.follow_partition();
  first_timed_tick_ = ticks_run_ + 2;
}

void Slice::begin(u64 tick, const Agenda& agenda, bool hashing, std::span<const u64> strides) {
  if (!strides.empty() && strides.size() != world_.stores.size())
    throw std::runtime_error("a glimpse does not fit the model");
  strides_.assign(strides.begin(), strides.end());
  hashing_ = hashing || world_.options.hashing;
  world_.failures.begin_tick();
  world_.has_new_result.assign(world_.has_new_result.size(), false);
  stage_ = 0;
  ++ticks_run_;
  if (ticks_run_ == first_timed_tick_) workload_.forget_times();
  rechunk();
  choose_program(agenda);
  moment_ = {tick, ticks_run_, &program(), &schedule_};
  open_nurseries();
  for (PostOffice& office : world_.mail) office.follow_chunks();
}

void Slice::rechunk() {
  const u32 threads = world_.options.threads;
  const double pieces = threads == 1 || busy_seconds_ < shortest_shared_tick_seconds
                            ? 1
                            : std::min(busy_seconds_ / shortest_chunk_seconds, 24.0 * threads);
  for (u32 table = 0; table < world_.stores.size(); ++table) {
    Store& store = world_.stores[table];
    u32 target = usual_chunk_rows(world_, table);
    if (pieces > 1 && world_.options.chunk_rows == 0) {
      target = static_cast<u32>(std::clamp<double>(static_cast<double>(store.rows()) / pieces, 1, target));
    }
    store.split_large(target, crew_.desks[0].bench);
    if (ticks_run_ > 1) store.merge_small(target, crew_.desks[0].bench);  // Before that, they may be about to fill.
  }
}

void Slice::choose_program(const Agenda& agenda) {
  const auto found = std::ranges::find_if(compiled_, [&](const Compiled& compiled) {
    return same_bytes(compiled.program.agenda, agenda) && compiled.program.before == known_;
  });
  if (found != compiled_.end()) return compiled_.splice(compiled_.begin(), compiled_, found);
  if (compiled_.size() == most_programs) compiled_.pop_back();
  Program program(world_.schema, schedule_, agenda, known_, world_.options.pacing, world_.partition.slices());
  const std::size_t stages = program.stages.size();
  compiled_.push_front({std::move(program), std::vector<Pace>(stages)});
}

void Slice::open_nurseries() {
  const std::vector<NurseryInfo>& infos = program().nurseries;
  world_.nurseries.resize(infos.size());
  for (std::size_t index = 0; index < infos.size(); ++index) {
    Nursery& nursery = world_.nurseries[index];
    if (std::exchange(nursery.table, infos[index].table) != infos[index].table) nursery.litters.clear();
    const u32 parents = world_.schema.sites[infos[index].site].table;
    const u32 litters = parents == none ? 1 : world_.stores[parents].size();
    const Layout& layout = world_.schema.tables[nursery.table].state_layout;
    while (nursery.litters.size() < litters) nursery.litters.push_back({Rows(layout), Rows(layout)});
    nursery.litters.resize(litters);
  }
}

u32 Slice::width_of(const Pass& pass) const {
  if (pass.table != none) return world_.stores[pass.table].size();
  const Op& op = pass.ops.front();
  if (op.kind == Op::Kind::sort_mail) return world_.mail[op.subject].sorting_jobs(static_cast<Reach>(op.detail));
  return op.kind == Op::Kind::place_births ? count_of(world_.nurseries[op.subject].litters) : 1;
}

// Each pass starts where the last one over its largest table ended, since those chunks are still in the shared cache.
bool Slice::goes_backwards(const Pass& pass) {
  if (pass.table == none || pass.is_pulled) return false;
  u32 largest = pass.table;
  for (const u32 table : pass.searched)
    largest = world_.stores[table].size() > world_.stores[largest].size() ? table : largest;
  const bool backwards = !went_backwards_[largest];
  went_backwards_[pass.table] = went_backwards_[largest] = backwards;
  return backwards;
}

// Comparing a model's large tables at every stage could take longer than the stage, so after the first ticks it is done
// only in some.
bool Slice::watches_variables() {
  constexpr std::size_t bytes_a_tick = 4096;
  return watched_bytes() != 0 &&
         (world_.options.checked || ticks_run_ <= 4 || ticks_run_ % (watched_bytes() / bytes_a_tick + 1) == 0);
}

std::string Slice::systems_of(const Stage& stage) const {
  std::vector<std::string> names;
  for (const u32 step : stage.steps)
    intern(names, world_.schema.systems[program().agenda[program().plan.steps[step].turn].system].name);
  return fmt::format("system {}{}", fmt::join(names, " or "), names.size() > 1 ? " (`verify` tells which)" : "");
}

void Slice::run_stage(const Stage& stage, Pace& pace) {
  ++stages_run_;
  widths_.clear();
  for (const Pass& pass : stage.passes) widths_.push_back({width_of(pass), goes_backwards(pass)});
  const bool watches = !stage.steps.empty() && watches_variables();
  if (watches) remember_variables();
  crew_.executor.run(stage.graph, widths_, pace,
                     [this, &stage](u32 node, u32 index, u32 thread) { run_job(stage, node, index, thread); });
  if (watches && variables_have_changed()) throw UndeclaredWrite(moment_.tick, systems_of(stage));
}

std::optional<Bundle> Slice::advance() {
  const Stopwatch waited_for = workload_.time_stage();
  const Stopwatch busy = workload_.time_busy();
  Compiled& compiled = compiled_.front();
  const Stage& stage = compiled.program.stages[stage_];
  run_stage(stage, compiled.paces[stage_]);
  if (stage.barrier) {
    Bundle bundle = pack(*stage.barrier);
    start_waiting();
    sorted_ahead_ = 0;
    return bundle;
  }
  known_ = compiled.program.after;
  double work = 0;
  for (const Pace& pace : compiled.paces) work += pace.busy_seconds.value_or(0);
  for (Pace& pace : compiled.paces) pace.stays_home = work < shortest_shared_tick_seconds;
  busy_seconds_ = moment_.tick == 0 ? 0 : std::min(work, 2 * busy_seconds_ + shortest_chunk_seconds);
  return std::nullopt;
}

void Slice::start_waiting() {
  if (world_.options.tracing) timeline_.begin(0);
  workload_.arrive_at_barrier();
}

void Slice::stop_waiting() {
  if (world_.options.tracing) timeline_.end(0, "barrier");
  workload_.leave_barrier();
}

// Most migrants come to the first and last chunks. Any other that gets one is simply sorted again.
bool Slice::sort_ahead() {
  u32 done = sorted_ahead_;
  for (const Pass& pass : program().stages[stage_ + 1].passes) {
    const Op& op = pass.ops.front();
    if (op.kind != Op::Kind::arrive || !world_.schema.tables[op.subject].in_space()) continue;
    const u32 inner = std::max(width_of(pass), 2U) - 2;
    if (done >= inner) {
      done -= inner;
      continue;
    }
    const u32 count = std::min(inner - done, world_.options.threads);
    const Pass sorting{.table = op.subject, .ops = {op}, .name = "sort ahead"};
    stop_waiting();
    const Stopwatch waited_for = workload_.time_stage();
    const Stopwatch busy = workload_.time_busy();
    crew_.executor.for_each(count, [&](u32 job, u32 thread) {
      run_pass(sorting, went_backwards_[op.subject] ? 1 + done + job : inner - done - job, thread);
    });
    start_waiting();
    sorted_ahead_ += count;
    return true;
  }
  return false;
}

void Slice::run_job(const Stage& stage, u32 node, u32 index, u32 thread) {
  const auto run_once = [&](u32 pulled, u32 chunk) {
    const Pass& pass = stage.passes[pulled];
    world_.stores[pass.table][chunk].once(stages_run_ << 20 | pulled, [&] { run_pass(pass, chunk, thread); });
  };
  const Pass& pass = stage.passes[node];
  if (pass.is_pulled) return run_once(node, index);
  if (pass.pulls != none) {
    const u32 table = stage.passes[pass.pulls].table;
    const std::vector<u64>& bounds = world_.stores[pass.table].bounds();
    for (const Cover& chunks : world_.halos[table]->chunks_in_reach(bounds[index], bounds[index + 1])) {
      for (i32 chunk = chunks.first; chunk <= chunks.last; ++chunk) run_once(pass.pulls, static_cast<u32>(chunk));
    }
    if (table == pass.table) run_once(pass.pulls, index);  // It may have no keys at all.
  }
  run_pass(pass, index, thread);
}

void Slice::run_pass(const Pass& pass, u32 index, u32 thread) {
  const Stopwatch stopwatch = workload_.time_chunk(pass.table, index);
  if (world_.options.tracing) timeline_.begin(thread);
  for (std::span<const Op> ops = pass.ops; !ops.empty(); ops = ops.subspan(std::max(ops.front().plain, 1U))) {
    ops.front().plain == 0 ? run_op(ops.front(), index, thread)
                           : crew_.runners[thread].run_plain(ops.first(ops.front().plain), index, moment_);
  }
  check_floating_point_mode();  // A system may have changed this thread's.
  if (world_.options.tracing) timeline_.end(thread, pass.name);
}

void Slice::run_op(const Op& op, u32 index, u32 thread) {
  Desk& desk = crew_.desks[thread];
  switch (op.kind) {
    case Op::Kind::run: return crew_.runners[thread].run(op, index, moment_);
    case Op::Kind::relay:
      if (op.slice != world_.slice) return;
      for (u32 chunk = 0; chunk < world_.stores[world_.schema.sites[op.subject].table].size(); ++chunk)
        crew_.runners[thread].run(op, chunk, moment_);
      return;
    case Op::Kind::snapshot: return world_.stores[op.subject][index].snapshot(op.detail);
    case Op::Kind::export_ghosts: return world_.halos[op.subject]->collect(index, desk.bench);
    case Op::Kind::depart: return world_.stores[op.subject].depart(index, desk.bench);
    case Op::Kind::arrive: return world_.stores[op.subject].arrive(index, op.detail != 0, desk.bench);
    case Op::Kind::commit_marks: return commit_marks(world_, op.subject, index, journal_step(op.step), desk);
    case Op::Kind::admit: return world_.stores[op.subject][index].admit();
    case Op::Kind::sort_mail: return world_.mail[op.subject].sort(static_cast<Reach>(op.detail), index);
    case Op::Kind::number_births: return number_births(world_, program(), op.subject);
    case Op::Kind::place_births: return place_births(world_, program(), op.subject, index, journal_step(op.step), desk);
    case Op::Kind::measure: return world_.stores[op.subject][index].measure(world_.options.simd, hashing_);
  }
}

Accumulator Slice::collect(u32 reduction) {
  Accumulator total(world_.schema.reductions[reduction]);
  for (Desk& desk : crew_.desks) {
    total.merge(desk.reductions[reduction]);
    desk.reductions[reduction].clear();
  }
  return total;
}

Bundle Slice::pack(const Barrier& barrier) {
  if (barrier.probe != none) probes_.push_back(hash_now(true));
  Bundle bundle;
  bundle.prefixed = count_of(barrier.births);
  for (const u32 nursery : barrier.births) bundle.sums.push_back(world_.nurseries[nursery].size());
  for (const u32 step : barrier.closes) collect(program().plan.steps[step].subject).write(bundle);
  if (world_.partition.slices() == 1) return bundle;
  world_.failures.write(bundle);
  if (barrier.relay == world_.slice) world_.export_globals(bundle.parcels);
  for (const u32 table : barrier.migrants) world_.stores[table].export_migrants(bundle.parcels);
  for (const u32 table : barrier.halos) world_.halos[table]->export_ghosts(bundle.parcels);
  for (const u32 channel : barrier.mail)
    world_.mail[channel].export_routed(world_.partition, world_.slice, bundle.parcels);
  for (const u32 channel : barrier.broadcasts) world_.mail[channel].export_copies(Parcel::everyone, bundle.parcels);
  return bundle;
}

void Slice::resume(const Bundle& release) {
  stop_waiting();
  const Stopwatch busy = workload_.time_busy();
  const Barrier& barrier = program().stages[stage_++].barrier.value();
  BundleReader reader(release);
  for (const u32 nursery : barrier.births) {
    world_.nurseries[nursery].total = reader.sum();
    world_.nurseries[nursery].before = reader.earlier();
  }
  for (const u32 step : barrier.closes) close(step, reader);
  if (world_.partition.slices() == 1) return;
  world_.failures.read(reader);
  Bench& bench = crew_.desks[0].bench;
  for (const u32 table : barrier.migrants) world_.stores[table].import_migrants(release.parcels, bench);
  for (const u32 table : barrier.halos) world_.halos[table]->import_ghosts(release.parcels, bench);
  for (const Parcel& parcel : release.parcels) world_.import_parcel(parcel);
}

void Slice::close(u32 step, BundleReader& reader) {
  const u32 reduction = program().plan.steps[step].subject;
  const ReductionInfo& info = world_.schema.reductions[reduction];
  Accumulator total(info);
  total.read(reader);
  const std::optional<u64> bits = total.result();
  if (!bits) world_.failures.add({.step = Failure::step_of(step), .message = overflow_message(moment_.tick, info)});
  world_.results[reduction] = bits.value_or(0);
  world_.has_new_result[reduction] = !total.is_empty();
}

Hash Slice::hash_now(bool with_pending) {
  Hash total = world_.slice == 0 ? world_.hash_shared() : Hash{};
  for (const PostOffice& office : world_.mail) total += office.hash();
  for (const Store& store : world_.stores) {
    for (u32 chunk = 0; chunk < store.size(); ++chunk) {
      store[chunk].measure(world_.options.simd, true);
      total += store[chunk].hash.value_or(Hash{});
      if (with_pending) total += hash_pending(world_.options.simd, store.table(), store[chunk].rows);
    }
  }
  for (u32 index = 0; with_pending && index < world_.nurseries.size(); ++index) {
    if (world_.slice != 0 && world_.schema.sites[program().nurseries[index].site].table == none) continue;
    total += world_.nurseries[index].hash(world_.schema, world_.options.simd);
  }
  return total;
}

Bundle Slice::report() {
  const Schema& schema = world_.schema;
  ReportWriter writer(hashing_ ? std::optional(hash_now(false)) : std::nullopt);
  for (const Store& store : world_.stores) writer.add_table(store, world_.options.simd);
  for (u32 reduction = 0; reduction < schema.reductions.size(); ++reduction) {
    if (schema.reductions[reduction].read) {
      const bool gives_it = world_.slice == 0 && world_.has_new_result[reduction];
      writer.add_result(gives_it ? std::optional(world_.results[reduction]) : std::nullopt);
    } else {
      writer.add_share(collect(reduction), program().adds_to[reduction]);
    }
  }
  for (Desk& desk : crew_.desks) {
    writer.add_lines(desk.lines);
    desk.journal.export_events(world_.event_kinds, writer.parcels());
  }
  if (const auto& failure = world_.failures.first()) writer.parcels().push_back(failure->to_parcel());
  if (world_.options.tracing) timeline_.export_spans(world_.slice, writer.parcels());
  if (!strides_.empty()) workload_.add_glimpse(strides_, crew_.desks[0].bench.finder, writer.parcels());
  return std::move(writer).finish(std::exchange(probes_, {}));
}

}  // namespace lockstep::engine
