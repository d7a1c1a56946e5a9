#include "engine/mail/post_office.hpp"

namespace lockstep::engine {
namespace {

/// When it was sent, by whom, and last the sender's own count.
bool sent_before(const Envelope& a, const Envelope& b) {
  const auto rank = [](const Envelope& e) { return std::tuple(e.tick, e.order >> 32, e.from, e.from_place, e.order); };
  return rank(a) < rank(b);
}

void add_letter(const LetterBuffer& buffer, std::size_t index, Parcel head, std::vector<Parcel>& parcels,
                std::size_t& open) {
  const auto bytes = std::span(reinterpret_cast<const std::byte*>(buffer[index]), buffer.stride() * sizeof(u64));
  if (open >= parcels.size() || parcels[open].bytes.size() + bytes.size() > tuning.parcel_bytes) {
    open = parcels.size();
    parcels.push_back(std::move(head));
  }
  parcels[open].bytes.insert(parcels[open].bytes.end(), bytes.begin(), bytes.end());
}

}  // namespace

PostOffice::PostOffice(const Schema& schema, u32 channel, std::span<const Store> stores, u32 threads)
    : schema_(&schema), channel_(channel), stores_(stores) {
  const ChannelInfo& info = schema.channels[channel];
  for (u32 thread = 0; thread < threads; ++thread)
    threads_.push_back({LetterBuffer(info.stride), LetterBuffer(info.stride)});
  if (info.is_event) return;
  for (const FunctionInstance& reader : schema.readers_of(channel)) reader_tables_.push_back(reader.table);
}

u64 PostOffice::key_of(const Envelope& letter) const {
  return schema_->tables[Place::table(letter.to_place)].in_space() ? Place::key(letter.to_place) : letter.to;
}

void PostOffice::export_routed(const Partition& partition, u32 slice, std::vector<Parcel>& parcels) {
  std::vector<std::size_t> open(partition.slices(), none);
  for (ThreadMail& mail : threads_) {
    LetterBuffer& buffer = mail.fresh;
    std::size_t kept = 0;
    for (std::size_t index = 0; index < buffer.size(); ++index) {
      const Envelope& letter = *buffer[index];
      const u32 table = Place::table(letter.to_place);
      // A letter that can reach nobody stays too, since it is part of the hash until it is read.
      const bool stays = table >= stores_.size() || stores_[table].owns(key_of(letter));
      if (const u32 owner = stays ? slice : partition.owner(schema_->tables[table].domain, key_of(letter));
          owner != slice) {
        add_letter(buffer, index, {Parcel::Kind::letters, owner, channel_}, parcels, open[owner]);
        continue;
      }
      if (kept != index) std::memcpy(buffer[kept], &letter, buffer.stride() * sizeof(u64));
      ++kept;
    }
    buffer.truncate(kept);
  }
}

void PostOffice::export_copies(u32 to, std::vector<Parcel>& parcels) const {
  std::size_t open = none;
  for (const ThreadMail& mail : threads_) {
    for (std::size_t index = 0; index < mail.fresh.size(); ++index) {
      add_letter(mail.fresh, index, {Parcel::Kind::letters, to, channel_}, parcels, open);
    }
  }
}

void PostOffice::import_letters(const Parcel& parcel) {
  LetterBuffer& buffer = threads_.back().fresh;
  const std::size_t letter_bytes = buffer.stride() * sizeof(u64);
  if (parcel.bytes.size() % letter_bytes != 0) throw std::runtime_error("a parcel of letters does not fit its type");
  if (!parcel.bytes.empty())
    std::memcpy(buffer.extend(parcel.bytes.size() / letter_bytes), parcel.bytes.data(), parcel.bytes.size());
}

Hash PostOffice::hash() const {
  Hash total;
  const u64 salt = hash_text(schema_->channels[channel_].name);
  for (const ThreadMail& mail : threads_) {
    for (std::size_t index = 0; index < mail.fresh.size(); ++index) {
      total +=
          hash_bytes({reinterpret_cast<const std::byte*>(mail.fresh[index]), mail.fresh.stride() * sizeof(u64)}, salt);
    }
  }
  return total;
}

u32 PostOffice::first_bin(u32 table) const {
  u32 bin = 0;
  for (const u32 reader : reader_tables_) {
    if (reader == table) break;
    bin += stores_[reader].chunk_count();
  }
  return bin;
}

bool PostOffice::sorts_by_chunk(bool is_local) const {
  return is_local && !schema_->channels[channel_].is_event && may_take(Shortcut::mail_by_chunk);
}

void PostOffice::sort(bool is_local, u32 job) {
  const bool by_chunk = sorts_by_chunk(is_local);
  if (job == 0) by_id_ = !by_chunk;
  for (ThreadMail& mail : by_chunk ? std::span(threads_).subspan(job, 1) : std::span(threads_)) {
    std::swap(mail.fresh, mail.held);
    mail.fresh.truncate(0);
  }
  if (by_chunk) return sort_by_chunk(threads_[job]);
  sort_by_id();
}

void PostOffice::sort_by_chunk(ThreadMail& mail) {
  const u32 undeliverable = first_bin(none);
  mail.bins.resize(mail.held.size());
  // Letters come in runs to one chunk, so the last one's is tried first.
  u32 table = none;
  u32 bin = 0;
  u64 low = 0;
  u64 span = 0;
  for (std::size_t index = 0; index < mail.held.size(); ++index) {
    const Envelope& letter = *mail.held[index];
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
    mail.bins[index] = bin;
  }
  mail.by_bin.resize(mail.held.size());
  mail.counting_sort(
      mail.held.size(), undeliverable + 1, mail.starts, [&](std::size_t index) { return mail.bins[index]; },
      [&](std::size_t index, u32 place) { mail.by_bin[place] = mail.held[index]; });
}

std::size_t PostOffice::slot_of(Id id) const {
  const std::size_t mask = first_by_id_.size() - 1;
  std::size_t slot = (id * 0x9E3779B97F4A7C15 >> 32) & mask;
  while (first_by_id_[slot] != none && everything_[first_by_id_[slot]].letter->to != id) slot = (slot + 1) & mask;
  return slot;
}

void PostOffice::sort_by_id() {
  everything_.clear();
  for (const ThreadMail& mail : threads_) {
    for (std::size_t index = 0; index < mail.held.size(); ++index) everything_.push_back({mail.held[index], none});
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
                         ThreadScratch& scratch) const {
  const Chunk& chunk = stores_[table][index];
  out.clear();
  if (!by_id_) {
    const u32 bin = first_bin(table) + index;
    for (const ThreadMail& mail : threads_) {
      for (u32 place = mail.starts[bin]; place < mail.starts[bin + 1]; ++place) {
        __builtin_prefetch(out.emplace_back(Delivery{mail.by_bin[place], none}).letter);
      }
    }
    chunk.find_recipients(out, scratch.simd);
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
  const auto before = [](const Delivery& a, const Delivery& b) {
    return a.row != b.row ? a.row < b.row : sent_before(*a.letter, *b.letter);
  };
  scratch.counting_sort.sort(out, spare, chunk.rows.size(), [](const Delivery& item) { return item.row; }, before);
}

}  // namespace lockstep::engine
