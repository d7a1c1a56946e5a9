#include "engine/tick/barrier.hpp"

namespace lockstep::engine {
namespace {

void close_reduction(SliceState& state, const TickContext& context, u32 step, BundleReader& reader) {
  const u32 reduction = context.program->plan.steps[step].subject;
  const ReductionInfo& info = state.schema.reductions[reduction];
  Accumulator total(info);
  total.read(reader);
  for (u32 group = 0; group < info.groups(); ++group) {
    const std::optional<u64> bits = total.result(group);
    if (!bits)
      state.failures.add(
          {.step = Failure::step_of(state.step_number(step)), .message = overflow_message(context.tick, info)});
    state.results[info.first + group] = bits.value_or(0);
    state.has_new_result[info.first + group] = !total.is_empty(group);
  }
}

}  // namespace

Bundle pack_barrier(SliceState& state, Threads& threads, const TickContext& context, const Barrier& barrier) {
  Bundle bundle{.prefixed = count_of(barrier.births)};
  for (const u32 buffer : barrier.births) bundle.sums.push_back(state.birth_buffers[buffer].size());
  for (const u32 step : barrier.closes) threads.collect(context.program->plan.steps[step].subject).write(bundle);
  if (state.partition.slices() == 1) return bundle;
  if (barrier.relay == state.slice) state.export_globals(bundle.parcels);
  for (const u32 table : barrier.migrants) state.stores[table].export_migrants(bundle.parcels);
  for (const u32 table : barrier.halos) state.halos[table]->export_ghosts(bundle.parcels);
  for (const u32 channel : barrier.mail) state.mail[channel].export_routed(bundle.parcels);
  for (const u32 channel : barrier.broadcasts) state.mail[channel].export_copies(Parcel::everyone, bundle.parcels);
  return bundle;
}

void unpack_barrier(SliceState& state, Threads& threads, const TickContext& context, const Barrier& barrier,
                    const Bundle& release) {
  BundleReader reader(release);
  for (const u32 buffer : barrier.births) {
    state.birth_buffers[buffer].total = reader.sum();
    state.birth_buffers[buffer].before = reader.earlier();
  }
  for (const u32 step : barrier.closes) close_reduction(state, context, step, reader);
  if (state.partition.slices() == 1) return;
  for (const u32 table : barrier.migrants) state.stores[table].import_migrants(release.parcels, threads.scratch());
  for (const u32 table : barrier.halos) state.halos[table]->import_ghosts(release.parcels, threads.scratch());
  for (const Parcel& parcel : release.parcels) state.import_parcel(parcel);
}

}  // namespace lockstep::engine
