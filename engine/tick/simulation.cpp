#include "engine/tick/simulation.hpp"

namespace lockstep::engine {
namespace {

class AllSlices : public ParcelSource {
 public:
  explicit AllSlices(const std::deque<Slice>& slices) {
    for (const Slice& slice : slices) sources_.emplace_back(slice.state());
  }

  std::optional<Parcel> next() override {
    for (; !sources_.empty(); sources_.pop_front()) {
      if (std::optional<Parcel> parcel = sources_.front().next()) return parcel;
    }
    return std::nullopt;
  }

 private:
  std::deque<StateSource> sources_;
};

}  // namespace

Simulation::Simulation(const Schema& schema, const Options& options, const Partition& partition)
    : schema_(schema), schedule_(schema), merger_(schema), bundles_(partition.slices()) {
  for (u32 index = 0; index < partition.slices(); ++index)
    slices_.emplace_back(schema, schedule_, options, partition, index);
}

void Simulation::load(ParcelSource& source) {
  while (std::optional<Parcel> parcel = source.next()) {
    for (const Parcel& part : route_state(schema_, slices_.front().state().partition, std::move(*parcel)))
      slices_[part.to].load(part);
  }
}

void Simulation::start(const Inputs& inputs) {
  InputSource source(inputs);
  start(source, inputs.origin(schema_));
}

void Simulation::start(ParcelSource& inputs, const Origin& origin) {
  load(inputs);
  for (Slice& slice : slices_) slice.populate(origin);
}

Hash Simulation::restore(ParcelSource& saved, u64 tick) {
  load(saved);
  for (Slice& slice : slices_) slice.restore();
  // A tick with no systems changes nothing, and reports the hash.
  agenda_.clear();
  keeps_agenda_ = false;
  next_tick_ = tick;
  begin(true);
  return step().hash.value_or(Hash{});
}

void Simulation::begin(bool hashing, std::span<const u64> strides) {
  for (Slice& slice : slices_) slice.begin(next_tick_, agenda_, hashing, strides);
  in_tick_ = true;
}

void Simulation::begin_next(bool hashing, std::span<const u64> strides) {
  if (!keeps_agenda_) {
    schedule_.fill_agenda(next_tick_, agenda_);
    keeps_agenda_ = next_tick_ != 0 && schedule_.is_steady();
  }
  begin(hashing, strides);
}

std::optional<Hash> Simulation::run_to_step_hash() {
  if (!in_tick_) begin_next(false, {});
  for (;;) {
    for (std::size_t index = 0; index < slices_.size(); ++index) {
      std::optional<Bundle> bundle = slices_[index].advance();
      in_tick_ = bundle.has_value();
      bundles_[index] = bundle ? std::move(*bundle) : slices_[index].report();
    }
    const std::optional<Barrier>& barrier = slices_.front().stage().barrier;
    if (!in_tick_) return std::nullopt;
    release(bundles_);
    for (std::size_t index = 0; index < slices_.size(); ++index) slices_[index].resume(bundles_[index]);
    if (!barrier || barrier->step_hash == none) continue;
    hashed_step_ = barrier->step_hash;
    Hash hash;
    for (const Slice& slice : slices_) hash += slice.latest_step_hash();
    return hash;
  }
}

TickRecord Simulation::step(bool hashing, std::span<const u64> strides) {
  if (!in_tick_) begin_next(hashing, strides);
  while (run_to_step_hash()) continue;
  return end_tick();
}

void Simulation::repartition(const Partition& partition) {
  for (Slice& slice : slices_) slice.repartition(partition);
}

std::unique_ptr<ParcelSource> Simulation::state() const { return std::make_unique<AllSlices>(slices_); }

Rows Simulation::gather(u32 table) const {
  Rows rows(schema_.tables[table].state_layout);
  for (const Slice& slice : slices_) {
    const Store& store = slice.state().stores[table];
    for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk)
      rows.append(store[chunk].rows, 0, store[chunk].rows.size());
  }
  return sorted_by_id(schema_.tables[table], rows);
}

}  // namespace lockstep::engine
