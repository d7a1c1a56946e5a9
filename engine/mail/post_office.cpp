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

void PostOffice::ThreadMail::index_held(u32 count) {
  unsorted.clear();
  for (const LetterBatch& batch : held) {
    for (const auto [bin, first, size] : batch.bins) {
      if (bin < count) unsorted.emplace_back(bin, LetterRun{&batch, first, size});
    }
  }
  runs.resize(unsorted.size());
  counting_sort(
      unsorted.size(), count, starts, [&](std::size_t run) { return unsorted[run].first; },
      [&](std::size_t run, u32 place) { runs[place] = unsorted[run].second; });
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
    std::fill_n(bins, count, nobodys_bin_);
    for (const FunctionInstance& reader : schema_->readers_of(channel_)) {
      const auto bin_of = bins_of(reader.table);
      const bool in_space = stores_[reader.table].table().in_space();
      for (std::size_t i = 0; i < count; ++i) {
        if (Place::table(places[i]) == reader.table) bins[i] = bin_of(in_space ? Place::key(places[i]) : to[i]);
      }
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

void PostOffice::sort(bool is_local, u32 job) {
  if (channel().is_event) return sort_events();
  if (!is_local) return sort_by_id();
  ThreadMail& mail = threads_[job];
  mail.drop_held();
  sort_fresh_into_bins(mail);
  std::swap(mail.fresh, mail.held);
  mail.index_held(nobodys_bin_);
}

void PostOffice::find_runs(u32 table, u32 chunk, std::vector<LetterRun>& runs) const {
  const u32 bin = first_bins_[table] + chunk;
  runs.clear();
  for (const ThreadMail& mail : threads_)
    runs.insert(runs.end(), mail.runs.begin() + mail.starts[bin], mail.runs.begin() + mail.starts[bin + 1]);
}

// Each thread gets a spare batch for each that it gives, or the first would collect ever more.
PostOffice::ThreadMail& PostOffice::gather_fresh() {
  ThreadMail& first = threads_.front();
  first.drop_held();
  for (ThreadMail& mail : std::span(threads_).subspan(1)) {
    mail.drop_held();
    for (LetterBatch& batch : mail.fresh) {
      first.fresh.push_back(std::move(batch));
      mail.spare.push_back(first.new_batch());
    }
    mail.fresh.clear();
  }
  for (LetterBatch& batch : first.fresh) batch.forget_bins();
  return first;
}

void PostOffice::sort_by_id() {
  ThreadMail& mail = gather_fresh();
  directory_.ask_for(mail.fresh, simd_);
  for (const FunctionInstance& reader : schema_->readers_of(channel_)) {
    if (mail.fresh.empty()) break;
    directory_.enter(reader.table, stores_[reader.table]);
    for (const LetterBlock& addressed : mail.fresh) {
      LetterBlock letters = addressed;
      directory_.look_up(letters, places_.reserve(letters.size));
      letters.set(LetterBlock::to_place, places_.data());
      sort_into_bins(mail, letters, mail.held.emplace_back(mail.new_batch()));
    }
  }
  std::move(mail.fresh.begin(), mail.fresh.end(), std::back_inserter(mail.spare));
  mail.fresh.clear();
  for (ThreadMail& each : threads_) each.index_held(nobodys_bin_);
}

void PostOffice::sort_events() {
  ThreadMail& mail = gather_fresh();
  std::swap(mail.fresh, mail.held);
  event_runs_.clear();
  for (const LetterBatch& batch : mail.held) event_runs_.push_back({&batch, 0, batch.size});
  events_.gather(event_runs_);
  opened_ = events_.open(channel().body_bytes, reader_sends());
  event_order_.resize(events_.size());
  std::iota(event_order_.begin(), event_order_.end(), 0);
  events_.sort(event_order_);
  opened_.order = event_order_.data();
}

}  // namespace lockstep::engine
