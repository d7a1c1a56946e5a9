#include "engine/post_office.hpp"

namespace lockstep::engine {
namespace {

/// When it was sent, by whom, and last the sender's own count.
bool sent_before(const Envelope& a, const Envelope& b) {
  const auto rank = [](const Envelope& e) { return std::tuple(e.tick, e.order >> 32, e.from, e.from_place, e.order); };
  return rank(a) < rank(b);
}

void sort_by_row(std::vector<Delivery>& letters, std::vector<Delivery>& spare, u32 rows, Bench& bench) {
  const auto before = [](const Delivery& a, const Delivery& b) {
    return a.row != b.row ? a.row < b.row : sent_before(*a.letter, *b.letter);
  };
  distribution_sort(letters, spare, bench.starts, rows, [](const Delivery& d) { return d.row; }, before);
}

void add_letter(const Bag& bag, std::size_t index, Parcel head, std::vector<Parcel>& parcels, std::size_t& open) {
  const auto bytes = std::span(reinterpret_cast<const std::byte*>(bag[index]), bag.stride() * sizeof(u64));
  if (open >= parcels.size() || parcels[open].bytes.size() + bytes.size() > Parcel::max_bytes) {
    open = parcels.size();
    parcels.push_back(std::move(head));
  }
  parcels[open].bytes.insert(parcels[open].bytes.end(), bytes.begin(), bytes.end());
}

}  // namespace

PostOffice::PostOffice(const Schema& schema, u32 channel, std::span<const Store> stores, u32 threads)
    : schema_(&schema), channel_(channel), stores_(stores) {
  const ChannelInfo& info = schema.channels[channel];
  for (u32 thread = 0; thread < threads; ++thread) trays_.push_back({Bag(info.stride), Bag(info.stride)});
  if (info.is_event) return;
  for (const u32 site : schema.functions[info.reader].sites) reader_tables_.push_back(schema.sites[site].table);
}

u64 PostOffice::key_of(const Envelope& letter) const {
  return schema_->tables[Place::table(letter.to_place)].in_space() ? Place::key(letter.to_place) : letter.to;
}

void PostOffice::export_routed(const Partition& partition, u32 slice, std::vector<Parcel>& parcels) {
  std::vector<std::size_t> open(partition.slices(), none);
  for (Tray& tray : trays_) {
    Bag& bag = tray.fresh;
    std::size_t kept = 0;
    for (std::size_t index = 0; index < bag.size(); ++index) {
      const Envelope& letter = *bag[index];
      const u32 table = Place::table(letter.to_place);
      // A letter that can reach nobody stays too, since it is part of the hash until it is read.
      const bool stays = table >= stores_.size() || stores_[table].owns(key_of(letter));
      if (const u32 owner = stays ? slice : partition.owner(schema_->tables[table].domain, key_of(letter));
          owner != slice) {
        add_letter(bag, index, {Parcel::Kind::letters, owner, channel_}, parcels, open[owner]);
        continue;
      }
      if (kept != index) std::memcpy(bag[kept], &letter, bag.stride() * sizeof(u64));
      ++kept;
    }
    bag.truncate(kept);
  }
}

void PostOffice::export_copies(u32 to, std::vector<Parcel>& parcels) const {
  std::size_t open = none;
  for (const Tray& tray : trays_) {
    for (std::size_t index = 0; index < tray.fresh.size(); ++index) {
      add_letter(tray.fresh, index, {Parcel::Kind::letters, to, channel_}, parcels, open);
    }
  }
}

void PostOffice::import_letters(const Parcel& parcel) {
  Bag& bag = trays_.back().fresh;
  const std::size_t letter_bytes = bag.stride() * sizeof(u64);
  if (parcel.bytes.size() % letter_bytes != 0) throw std::runtime_error("a parcel of letters does not fit its type");
  if (!parcel.bytes.empty())
    std::memcpy(bag.extend(parcel.bytes.size() / letter_bytes), parcel.bytes.data(), parcel.bytes.size());
}

Hash PostOffice::hash() const {
  Hash total;
  const u64 salt = hash_text(schema_->channels[channel_].name);
  for (const Tray& tray : trays_) {
    for (std::size_t index = 0; index < tray.fresh.size(); ++index) {
      total +=
          hash_bytes({reinterpret_cast<const std::byte*>(tray.fresh[index]), tray.fresh.stride() * sizeof(u64)}, salt);
    }
  }
  return total;
}

u32 PostOffice::first_bin(u32 table) const {
  u32 bin = 0;
  for (const u32 reader : reader_tables_) {
    if (reader == table) break;
    bin += stores_[reader].size();
  }
  return bin;
}

bool PostOffice::sorts_by_chunk(Reach reach) const {
  return reach == Reach::local && !schema_->channels[channel_].is_event;
}

void PostOffice::sort(Reach reach, u32 job) {
  const bool by_chunk = sorts_by_chunk(reach);
  if (job == 0) by_id_ = !by_chunk;
  for (Tray& tray : by_chunk ? std::span(trays_).subspan(job, 1) : std::span(trays_)) {
    std::swap(tray.fresh, tray.held);
    tray.fresh.truncate(0);
  }
  by_chunk ? sort_by_chunk(trays_[job]) : sort_by_id();
}

void PostOffice::sort_by_chunk(Tray& tray) {
  const u32 undeliverable = first_bin(none);
  tray.starts.assign(undeliverable + 3, 0);
  tray.bins.resize(tray.held.size());
  // Letters come in runs to one chunk, so the last one's is tried first.
  u32 table = none;
  u32 bin = 0;
  u64 low = 0;
  u64 span = 0;
  for (std::size_t index = 0; index < tray.held.size(); ++index) {
    const Envelope& letter = *tray.held[index];
    const u64 key = Place::table(letter.to_place) < stores_.size() ? key_of(letter) : 0;
    if (Place::table(letter.to_place) != table || key - low >= span) {
      table = Place::table(letter.to_place);
      bin = first_bin(table);
      span = 0;
      if (bin != undeliverable) {
        const u32 chunk = stores_[table].chunk_for(key);
        bin += chunk;
        low = stores_[table].bounds()[chunk];
        span = stores_[table].bounds()[chunk + 1] - low;
      }
    }
    tray.bins[index] = bin;
    ++tray.starts[bin + 2];
  }
  running_sums(tray.starts);
  tray.by_bin.resize(tray.held.size());
  for (std::size_t index = 0; index < tray.held.size(); ++index) {
    tray.by_bin[tray.starts[tray.bins[index] + 1]++] = tray.held[index];
  }
}

std::size_t PostOffice::slot_of(Id id) const {
  const std::size_t mask = first_by_id_.size() - 1;
  std::size_t slot = (id * 0x9E3779B97F4A7C15 >> 32) & mask;
  while (first_by_id_[slot] != none && everything_[first_by_id_[slot]].letter->to != id) slot = (slot + 1) & mask;
  return slot;
}

void PostOffice::sort_by_id() {
  everything_.clear();
  for (const Tray& tray : trays_) {
    for (std::size_t index = 0; index < tray.held.size(); ++index) everything_.push_back({tray.held[index], none});
  }
  if (schema_->channels[channel_].is_event) {
    std::ranges::sort(everything_,
                      [](const Delivery& a, const Delivery& b) { return sent_before(*a.letter, *b.letter); });
    return;
  }
  // The letters for one id form a chain, linked through their `row`.
  first_by_id_.assign(std::bit_ceil(4 * everything_.size() + 256), none);
  for (u32 index = 0; index < everything_.size(); ++index) {
    everything_[index].row = std::exchange(first_by_id_[slot_of(everything_[index].letter->to)], index);
  }
}

void PostOffice::deliver(u32 table, u32 index, std::vector<Delivery>& out, std::vector<Delivery>& spare,
                         Bench& bench) const {
  const Chunk& chunk = stores_[table][index];
  out.clear();
  if (!by_id_) {
    const u32 bin = first_bin(table) + index;
    for (const Tray& tray : trays_) {
      for (u32 place = tray.starts[bin]; place < tray.starts[bin + 1]; ++place) {
        __builtin_prefetch(out.emplace_back(Delivery{tray.by_bin[place], none}).letter);
      }
    }
    chunk.find_recipients(out, bench.simd);
    std::erase_if(out, [](const Delivery& item) { return item.row == none; });
  } else if (!everything_.empty()) {
    for (u32 row = 0; row < chunk.rows.size(); ++row) {
      for (u32 link = first_by_id_[slot_of(chunk.rows.ids()[row])]; link != none; link = everything_[link].row) {
        const Envelope* letter = everything_[link].letter;
        if (letter->to_place == detail::no_place || Place::table(letter->to_place) == table)
          out.push_back({letter, row});
      }
    }
  }
  sort_by_row(out, spare, chunk.rows.size(), bench);
}

void PostOffice::follow_chunks() {
  if (reader_tables_.size() != 1) return;
  while (kept_.size() < stores_[reader_tables_.front()].size())
    kept_.push_back({Bag(schema_->channels[channel_].stride)});
}

void PostOffice::take_kept(u32 chunk, std::vector<Delivery>& out, std::vector<Delivery>& spare, Bench& bench) {
  auto& [letters, rows] = kept_[chunk];
  out.resize(rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) out[index] = {letters[index], rows[index]};
  letters.truncate(0);
  rows.clear();
  sort_by_row(out, spare, stores_[reader_tables_.front()][chunk].rows.size(), bench);
}

}  // namespace lockstep::engine
