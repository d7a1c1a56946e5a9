#include "engine/world.hpp"

#include "engine/bytes.hpp"

namespace lockstep::engine {

Desk::Desk(const Schema& schema, Simd simd, u32 index)
    : thread(index), bench(schema, simd), reductions(schema.reductions.begin(), schema.reductions.end()) {}

u64 Nursery::size() const {
  u64 count = 0;
  for (const Litter& litter : litters) count += litter.born.size();
  return count;
}

Hash Nursery::hash(const Schema& schema, Simd simd) {
  Hash sum;
  for (Litter& litter : litters) {
    if (!schema.tables[table].is_network()) std::fill_n(litter.born.ids(), litter.born.size(), 0);
    sum += hash_rows(simd, schema.tables[table], litter.born);
  }
  return sum;
}

World::World(const Schema& model, const Options& chosen, Partition cuts, u32 index)
    : schema(model), options(chosen), event_kinds(model), partition(std::move(cuts)), slice(index) {
  partition.check(schema);
  stores.reserve(schema.tables.size());
  for (u32 table = 0; table < schema.tables.size(); ++table) {
    const Store& store = stores.emplace_back(schema, table, partition, slice);
    halos.push_back(store.table().halo ? std::make_unique<Halo>(schema, store, table, partition, slice) : nullptr);
  }
  for (u32 channel = 0; channel < schema.channels.size(); ++channel)
    mail.emplace_back(schema, channel, stores, options.threads);
  for (const GlobalInfo& global : schema.globals) {
    std::vector<std::byte>& bytes = globals.emplace_back();
    for (const Field& field : global.fields) {
      append_bytes(bytes, std::as_bytes(std::span(&field.initial, 1)).first(width_of(field.scalar)));
    }
  }
  for (const ReductionInfo& reduction : schema.reductions) results.push_back(Accumulator::identity(reduction));
  has_new_result.resize(results.size());
}

void World::export_globals(std::vector<Parcel>& parcels) const {
  for (u32 global = 0; global < globals.size(); ++global)
    parcels.push_back({Parcel::Kind::global, Parcel::everyone, global, globals[global]});
}

Parcel World::export_counters() const {
  Parcel parcel{Parcel::Kind::counters, Parcel::everyone};
  append_word(parcel.bytes, next_id);
  append_bytes(parcel.bytes, results);
  return parcel;
}

void World::import_parcel(const Parcel& parcel) {
  if (parcel.kind == Parcel::Kind::letters) mail.at(parcel.subject).import_letters(parcel);
  if (parcel.kind == Parcel::Kind::global) {
    if (parcel.bytes.size() != globals.at(parcel.subject).size())
      throw std::runtime_error("a global's value does not fit its type");
    globals[parcel.subject] = parcel.bytes;
  }
  if (parcel.kind == Parcel::Kind::counters) {
    ByteReader reader(parcel.bytes);
    next_id = reader.take<Id>();
    for (u64& result : results) result = reader.take<u64>();
  }
}

Hash World::hash_shared() const {
  Hash total = hash_bytes(std::as_bytes(std::span(&next_id, 1)), 0);
  for (u32 global = 0; global < globals.size(); ++global)
    total += hash_bytes(globals[global], hash_text(schema.globals[global].name));
  for (u32 reduction = 0; reduction < results.size(); ++reduction) {
    const ReductionInfo& info = schema.reductions[reduction];
    if (info.read) total += hash_bytes(std::as_bytes(std::span(&results[reduction], 1)), hash_text(info.name));
  }
  return total;
}

}  // namespace lockstep::engine
