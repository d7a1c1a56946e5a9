#include "engine/mail/post_office.hpp"

#include "engine/base/scalar.hpp"

namespace lockstep::engine {

LetterBatch PostOffice::ThreadMail::new_batch() {
  if (spare.empty()) return {};
  LetterBatch batch = std::move(spare.back());
  spare.pop_back();
  return batch;
}

// In reverse, so that each is likely to be used for as many letters again.
void PostOffice::ThreadMail::drop_held() {
  std::move(held.rbegin(), held.rend(), std::back_inserter(spare));
  held.clear();
}

PostOffice::PostOffice(const Schema& schema, u32 channel, std::span<const Store> stores, const Partition& partition,
                       u32 threads, Simd simd)
    : schema_(&schema),
      channel_(channel),
      stores_(stores),
      partition_(&partition),
      simd_(simd),
      first_bins_(stores.size(), none),
      threads_(threads) {}

void PostOffice::begin_tick() {
  for (ThreadMail& mail : threads_) {
    mail.drop_held();
    for (LetterBatch& batch : mail.fresh) batch.forget_bins();
  }
  if (channel().is_event) return;
  nobodys_bin_ = 0;
  for (const FunctionInstance& reader : schema_->readers_of(channel_)) {
    first_bins_[reader.table] = nobodys_bin_;
    nobodys_bin_ += stores_[reader.table].chunk_count();
  }
}

void PostOffice::post(u32 thread, const LetterBlock& letters, bool is_read_soon) {
  ThreadMail& mail = threads_[thread];
  LetterBatch& batch = mail.fresh.emplace_back(mail.new_batch());
  if (is_read_soon) return sort_into_bins(mail, letters, batch);
  batch.copy(letters);
}

void PostOffice::sort_into_bins(ThreadMail& mail, const LetterBlock& letters, LetterBatch& into) const {
  // A letter that can reach nobody stays too, since it is part of the hash until it is read.
  const auto is_read_by = [&](u32 table) { return table < stores_.size() && first_bins_[table] != none; };
  const auto bins_of = [&](u32 table) {
    const Store& store = stores_[table];
    return [this, &store, chunks = store.chunk_finder(), first = first_bins_[table], low = store.bounds().front(),
            span = store.bounds().back() - store.bounds().front()](u64 key) {
      if (key - low < span) [[likely]] {
        return first + chunks(key);
      }
      return nobodys_bin_ + 1 + partition_->owner(store.table().domain, key);
    };
  };
  const auto in_one_bin = [&](u32 bin) {
    into.copy(letters);
    into.bins.push_back({bin, 0, letters.size});
  };
  const std::size_t count = letters.size;
  const Id* const to = letters.get(LetterBlock::to);
  const u64* const places = letters.get(LetterBlock::to_place);
  const auto [least, most] = letters.has(LetterBlock::to_place)
                                 ? extremes(simd_, places, count)
                                 : std::pair(letters.shared.to_place, letters.shared.to_place);
  u32* const bins = mail.bins.reserve(count);
  if (const u32 table = Place::table(least); table != Place::table(most)) {
    for (std::size_t i = 0; i < count; ++i) {
      const u32 each = Place::table(places[i]);
      bins[i] = !is_read_by(each) ? nobodys_bin_
                                  : bins_of(each)(stores_[each].table().in_space() ? Place::key(places[i]) : to[i]);
    }
  } else if (!is_read_by(table)) {
    return in_one_bin(nobodys_bin_);
  } else {
    const bool in_space = stores_[table].table().in_space();
    const auto bin_of = bins_of(table);
    const auto [low, high] = in_space ? std::pair(Place::key(least), Place::key(most)) : extremes(simd_, to, count);
    if (bin_of(low) == bin_of(high)) return in_one_bin(bin_of(low));
    const u64* const keys = in_space ? places : to;
    const u64 base = in_space ? Place::encode(table, 0) : 0;
    for (std::size_t i = 0; i < count; ++i) bins[i] = bin_of(keys[i] - base);
  }

  const auto [first, last] = extremes(simd_, bins, count);
  mail.counting_sort(
      count, last - first + 1, mail.bin_starts, [bins, offset = first](std::size_t i) { return bins[i] - offset; },
      [order = mail.order.reserve(count)](std::size_t i, u32 place) { order[place] = static_cast<u32>(i); });
  into.copy(letters, mail.order.data());
  for (u32 bin = 0; bin <= last - first; ++bin) {
    if (const u32 size = mail.bin_starts[bin + 1] - mail.bin_starts[bin]; size != 0)
      into.bins.push_back({first + bin, mail.bin_starts[bin], size});
  }
}

void PostOffice::sort_fresh_into_bins(ThreadMail& mail) const {
  for (LetterBatch& batch : mail.fresh) {
    if (!batch.bins.empty()) continue;
    LetterBatch sorted = mail.new_batch();
    sort_into_bins(mail, batch, sorted);
    mail.spare.push_back(std::exchange(batch, std::move(sorted)));
  }
}

void PostOffice::export_run(const LetterRun& run, u32 to, std::vector<Parcel>& parcels, std::size_t& open) const {
  const std::size_t stride = envelope_bytes(channel().body_bytes);
  for (u32 done = 0; done < run.count;) {
    if (open >= parcels.size() || parcels[open].bytes.size() + stride > tuning.parcel_bytes) {
      open = parcels.size();
      parcels.push_back({Parcel::Kind::letters, to, channel_});
    }
    std::vector<std::byte>& bytes = parcels[open].bytes;
    std::size_t end = bytes.size();
    bytes.resize(end + std::clamp<std::size_t>((tuning.parcel_bytes - end) / stride, 1, run.count - done) * stride);
    for (; end < bytes.size(); end += stride, ++done) run.block->write(run.first + done, &bytes[end]);
  }
}

void PostOffice::export_routed(std::vector<Parcel>& parcels) {
  std::vector<std::size_t> open(partition_->slices(), none);
  for (ThreadMail& mail : threads_) {
    sort_fresh_into_bins(mail);
    for (LetterBatch& batch : mail.fresh) {
      for (; !batch.bins.empty() && batch.bins.back().bin > nobodys_bin_; batch.bins.pop_back()) {
        const auto [bin, first, count] = batch.bins.back();
        const u32 owner = bin - nobodys_bin_ - 1;
        export_run({&batch, first, count}, owner, parcels, open[owner]);
        batch.size = first;
      }
    }
    std::erase_if(mail.fresh, [](const LetterBatch& batch) { return batch.size == 0; });
  }
}

void PostOffice::export_copies(u32 to, std::vector<Parcel>& parcels) const {
  std::size_t open = none;
  for (const ThreadMail& mail : threads_) {
    for (const LetterBatch& batch : mail.fresh) export_run({&batch, 0, batch.size}, to, parcels, open);
  }
}

void PostOffice::import_letters(const Parcel& parcel) {
  const std::size_t stride = envelope_bytes(channel().body_bytes);
  if (parcel.bytes.size() % stride != 0) throw std::runtime_error("a parcel of letters does not fit its type");
  check_packed_booleans(channel().fields, parcel.bytes, sizeof(Envelope), stride);
  ThreadMail& mail = threads_.back();
  for (std::span<const std::byte> rest = parcel.bytes; !rest.empty();)
    rest = mail.fresh.emplace_back(mail.new_batch()).read(rest, channel().body_bytes);
}

Hash PostOffice::hash() const {
  Hash total;
  const u64 salt = hash_text(channel().name);
  std::vector<std::byte> bytes;
  for (const ThreadMail& mail : threads_) {
    for (const LetterBatch& batch : mail.fresh) {
      bytes.assign(envelope_bytes(channel().body_bytes), {});
      for (u32 index = 0; index < batch.size; ++index) {
        batch.write(index, bytes.data());
        total += hash_bytes(bytes, salt);
      }
    }
  }
  return total;
}

bool PostOffice::sorts_by_chunk(bool is_local) const {
  return is_local && !channel().is_event && may_take(Shortcut::mail_by_chunk);
}

void PostOffice::sort(bool is_local, u32 job) {
  const bool by_chunk = sorts_by_chunk(is_local);
  if (job == 0) by_id_ = !by_chunk;
  if (!by_chunk) return sort_by_id();
  ThreadMail& mail = threads_[job];
  mail.drop_held();
  sort_fresh_into_bins(mail);
  std::swap(mail.fresh, mail.held);
  mail.unsorted.clear();
  for (const LetterBatch& batch : mail.held) {
    for (const auto [bin, first, count] : batch.bins) {
      if (bin < nobodys_bin_) mail.unsorted.emplace_back(bin, LetterRun{&batch, first, count});
    }
  }
  mail.runs.resize(mail.unsorted.size());
  mail.counting_sort(
      mail.unsorted.size(), nobodys_bin_, mail.starts, [&](std::size_t run) { return mail.unsorted[run].first; },
      [&](std::size_t run, u32 place) { mail.runs[place] = mail.unsorted[run].second; });
}

void PostOffice::find_runs(u32 table, u32 chunk, std::vector<LetterRun>& runs) const {
  const u32 bin = first_bins_[table] + chunk;
  runs.clear();
  for (const ThreadMail& mail : threads_)
    runs.insert(runs.end(), mail.runs.begin() + mail.starts[bin], mail.runs.begin() + mail.starts[bin + 1]);
}

std::size_t PostOffice::slot_of(Id id) const {
  const std::size_t mask = first_by_id_.size() - 1;
  std::size_t slot = (id * 0x9E3779B97F4A7C15 >> 32) & mask;
  while (first_by_id_[slot] != none && to_[first_by_id_[slot]] != id) slot = (slot + 1) & mask;
  return slot;
}

void PostOffice::sort_by_id() {
  all_runs_.clear();
  for (ThreadMail& mail : threads_) {
    mail.drop_held();
    std::swap(mail.fresh, mail.held);
    for (LetterBatch& batch : mail.held) {
      batch.forget_bins();
      all_runs_.push_back({&batch, 0, batch.size});
    }
  }
  everything_.gather(all_runs_);
  if (channel().is_opened) opened_ = everything_.open(channel().body_bytes, reader_sends());
  links_.resize(everything_.size());
  if (channel().is_event) {
    std::iota(links_.begin(), links_.end(), 0);
    everything_.sort(links_);
    opened_.order = links_.data();
    return;
  }
  to_ = everything_.column(LetterBlock::to);
  to_places_ = everything_.column(LetterBlock::to_place);
  first_by_id_.assign(std::bit_ceil(std::size_t{4} * everything_.size() + 256), none);
  for (u32 index = everything_.size(); index-- > 0;)
    links_[index] = std::exchange(first_by_id_[slot_of(to_[index])], index);
}

void PostOffice::find_by_id(u32 table, const Rows& rows, std::vector<u32>& recipients,
                            std::vector<u32>& indices) const {
  recipients.clear();
  indices.clear();
  for (u32 row = 0; !links_.empty() && row < rows.size(); ++row) {
    for (u32 index = first_by_id_[slot_of(rows.ids()[row])]; index != none; index = links_[index]) {
      if (to_places_[index] != detail::no_place && Place::table(to_places_[index]) != table) continue;
      recipients.push_back(row);
      indices.push_back(index);
    }
  }
}

}  // namespace lockstep::engine
