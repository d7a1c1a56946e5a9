#include "engine/call/slice_state.hpp"

#include "engine/base/bytes.hpp"
#include "engine/base/scalar.hpp"

namespace lockstep::engine {

u64 BirthBuffer::size() const {
  u64 count = 0;
  for (const ChunkBirths& chunk_births : by_chunk) count += chunk_births.born.size();
  return count;
}

SliceState::SliceState(const Schema& model, const Options& chosen, Partition cuts, u32 index)
    : schema(model), options(chosen), event_kinds(model, chosen.logged), partition(std::move(cuts)), slice(index) {
  partition.check(schema);
  stores.reserve(schema.tables.size());
  for (u32 table = 0; table < schema.tables.size(); ++table) {
    const Store& store = stores.emplace_back(schema, table, partition, slice);
    halos.push_back(store.table().is_searched ? std::make_unique<Halo>(store, table, partition, slice) : nullptr);
  }
  for (u32 channel = 0; channel < schema.channels.size(); ++channel)
    mail.emplace_back(schema, channel, stores, partition, options.threads, options.simd);
  for (const GlobalInfo& global : schema.globals) {
    std::vector<std::byte>& bytes = globals.emplace_back();
    for (const Field& field : global.fields) {
      append_bytes(bytes, std::as_bytes(std::span(&field.initial, 1)).first(width_of(field.scalar)));
    }
  }
  for (const ReductionInfo& reduction : schema.reductions)
    results.insert(results.end(), reduction.groups(), Accumulator::identity(reduction));
  has_new_result.resize(results.size());
  for (u32 view = 0; view < schema.views.size(); ++view) views.emplace_back(schema, view, partition.slices());
  holders.resize(stores.size());
}

bool SliceState::is_zero(u32 reduction) const {
  const ReductionInfo& info = schema.reductions[reduction];
  return !has_new_result[info.first] || to_double(info.scalar, &results[info.first]) == 0;
}

void SliceState::export_globals(std::vector<Parcel>& parcels) const {
  for (u32 global = 0; global < globals.size(); ++global)
    parcels.push_back({Parcel::Kind::global, Parcel::everyone, global, globals[global]});
}

Parcel SliceState::export_counters() const {
  Parcel parcel{Parcel::Kind::counters, Parcel::everyone};
  append_word(parcel.bytes, next_id);
  append_bytes(parcel.bytes, results);
  if (schema.stop != none) append_word(parcel.bytes, has_stopped ? 1 : 0);
  return parcel;
}

void SliceState::import_parcel(const Parcel& parcel) {
  if (parcel.kind == Parcel::Kind::letters) mail.at(parcel.subject).import_letters(parcel);
  if (parcel.kind == Parcel::Kind::global) {
    if (parcel.bytes.size() != globals.at(parcel.subject).size())
      throw std::runtime_error("a global's value does not fit its type");
    check_packed_booleans(schema.globals[parcel.subject].fields, parcel.bytes, 0, parcel.bytes.size());
    globals[parcel.subject] = parcel.bytes;
  }
  if (parcel.kind == Parcel::Kind::counters) {
    ByteReader reader(parcel.bytes);
    next_id = reader.take<Id>();
    for (u64& result : results) result = reader.take<u64>();
    has_stopped = schema.stop != none && reader.take<u64>() != 0;
  }
}

void SliceState::open_birth_buffers(const std::vector<BirthSource>& sources) {
  birth_buffers.resize(sources.size());
  for (std::size_t index = 0; index < sources.size(); ++index) {
    BirthBuffer& buffer = birth_buffers[index];
    if (buffer.table != sources[index].table) buffer.by_chunk.clear();
    buffer.table = sources[index].table;
    buffer.parents = sources[index].parents;
    const u32 chunks = buffer.parents == none ? 1 : stores[buffer.parents].chunk_count();
    const RowLayout& layout = schema.tables[buffer.table].state_layout;
    while (buffer.by_chunk.size() < chunks) buffer.by_chunk.push_back({Rows(layout), Rows(layout)});
    buffer.by_chunk.resize(chunks);
  }
}

Hash SliceState::hash(bool with_pending) {
  Hash total;
  for (const PostOffice& office : mail) total += office.hash();
  for (const Store& store : stores) {
    for (u32 chunk = 0; chunk < store.chunk_count(); ++chunk) {
      store[chunk].measure(options.simd, true);
      total += store[chunk].hash.value_or(Hash{});
      if (with_pending) total += hash_pending(options.simd, store.table(), store[chunk].rows);
    }
  }
  for (BirthBuffer& buffer : birth_buffers) {
    if (!with_pending || !counts(buffer.parents)) continue;
    for (BirthBuffer::ChunkBirths& births : buffer.by_chunk) {
      // The newborn have no ids yet.
      if (!schema.tables[buffer.table].is_network()) std::fill_n(births.born.ids(), births.born.size(), 0);
      total += hash_rows(options.simd, schema.tables[buffer.table], births.born);
    }
  }
  if (!counts(none)) return total;
  total += hash_bytes(std::as_bytes(std::span(&next_id, 1)), 0);
  for (u32 global = 0; global < globals.size(); ++global)
    total += hash_bytes(globals[global], hash_text(schema.globals[global].name));
  for (const ReductionInfo& info : schema.reductions) {
    if (info.read)
      total += hash_bytes(std::as_bytes(std::span(results).subspan(info.first, info.groups())), hash_text(info.name));
  }
  if (has_stopped) total += hash_bytes({}, hash_text("/stopped"));
  return total;
}

}  // namespace lockstep::engine
