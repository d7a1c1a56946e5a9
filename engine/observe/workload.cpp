#include "engine/observe/workload.hpp"

#include "engine/base/bytes.hpp"

namespace lockstep::engine {

std::vector<Sample> Workload::take_samples(bool is_timed) {
  constexpr u32 per_table = 256;
  std::vector<Sample> samples;
  double total = 0;
  for (u32 table = 0; table < stores_.size(); ++table) {
    const Store& store = stores_[table];
    const std::size_t first = samples.size();
    for (u32 index = 0; index < store.chunk_count(); ++index) {
      const Chunk& chunk = store[index];
      const double weight = is_timed ? chunk.seconds : chunk.rows.size();
      total += weight;
      const std::size_t before = samples.size();
      if (before > first && index % (store.chunk_count() / per_table + 1) != 0) {
        samples.back().weight += weight;
        continue;
      }
      sample_rows(schema_, table, chunk.rows, per_table / store.chunk_count() + 1, samples);
      for (Sample& sample : std::span(samples).subspan(before)) sample.weight *= weight / chunk.rows.size();
    }
  }
  // Chunks' times say where the work is, and the wall clock how long this machine takes for it with all its threads.
  for (Sample& sample : samples) sample.weight *= is_timed && total > 0 ? waited_for_seconds_ / total : 1;
  forget_times();
  return samples;
}

void Workload::forget_times() {
  waited_for_seconds_ = 0;
  for (const Store& store : stores_) {
    for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) store[chunk].seconds = 0;
  }
}

void Workload::add_preview(std::span<const u64> strides, u32 slice, ThreadScratch& scratch,
                           std::vector<Parcel>& parcels) {
  Preview::Load load = std::exchange(load_, {});
  load.elapsed = seconds_since(std::exchange(previewed_, tuning.now()));
  for (u32 table = count_of(strides); table-- > 0;) {
    const Store& store = stores_[table];
    load.entities += store.table().has_entities() ? store.row_count() : 0;
    if (strides[table] == 0) continue;
    if (store.table().has_entities()) {
      load.low = store.bounds().front();
      load.high = store.bounds().back();
    }
    Rows sample(store.table().state_layout);
    for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk)
      append_sampled(store.table(), store[chunk].rows, strides[table], scratch.simd, scratch.finder, sample);
    add_parcels(sample, Parcel::Kind::rows, 0, table, parcels);
  }
  append_bytes(parcels.emplace_back(Parcel{Parcel::Kind::load, 0, slice}).bytes, std::span(&load, 1));
}

}  // namespace lockstep::engine
