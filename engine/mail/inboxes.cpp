#include "engine/mail/inboxes.hpp"

#include "engine/storage/recipients.hpp"

namespace lockstep::engine {

bool Inboxes::fetch(std::span<const PostOffice> mail, const FunctionInfo& function, u32 table, u32 index,
                    const Chunk& chunk, ThreadScratch& scratch) {
  if (inboxes_.size() < function.inboxes.size()) inboxes_.resize(function.inboxes.size());
  for (u32 place = 0; place < function.inboxes.size(); ++place) {
    const PostOffice& office = mail[function.inboxes[place]];
    Inbox& inbox = inboxes_[place];
    office.find_runs(table, index, inbox.runs);
    inbox.pile.gather(inbox.runs);
    inbox.recipients.resize(inbox.pile.size());
    const u64* const places = chunk.table().in_space() ? inbox.pile.column(LetterBlock::to_place) : nullptr;
    find_recipients(chunk, inbox.pile.column(LetterBlock::to), places, inbox.recipients, scratch);
    if (inbox.recipients.empty() && std::ranges::count(function.with_mail, place) != 0) return false;
    const bool selects = !function.with_mail.empty() && function.with_mail.front() == place;
    inbox.count(chunk.rows.size(), office.channel().is_opened, selects, scratch);
    if (!office.channel().is_opened) continue;
    inbox.index.letters = inbox.pile.open(office.channel().body_bytes, office.reader_sends());
    inbox.arrange(chunk.rows.size(), selects, scratch);
  }
  return true;
}

void Inboxes::Inbox::count(u32 rows, bool is_opened, bool selects, ThreadScratch& scratch) {
  u32* const counted = counts.reserve(rows + 1);
  std::fill_n(counted, rows + 1, 0);
  if (is_opened) {
    std::ranges::transform(recipients, ranks.reserve(recipients.size()), [=](u32 row) { return counted[row]++; });
  } else {
    for (const u32 row : recipients) ++counted[row];
  }
  // The order is not read unless the letters are opened, but a row's place in it is still worked out.
  index = {{.order = order.reserve(recipients.size())}, counted, counted};
  if (!selects) return;
  const auto found = scratch.finder(scratch.simd, rows, [=](std::size_t row) { return counted[row] != 0; });
  with_mail.assign(found.begin(), found.end());
}

// The second half of a counting sort, which is stable.
void Inboxes::Inbox::arrange(u32 rows, bool selects, ThreadScratch& scratch) {
  const u32* const counted = counts.data();
  u32* const first = starts.reserve(rows + 1);
  if (selects) {
    u32 total = 0;
    for (const u32 row : with_mail) first[row] = std::exchange(total, total + counted[row]);
    first[rows] = total;
  } else {
    first[0] = 0;
    std::copy_n(counted, rows, first + 1);
    CountingSort::running_sums({first, rows + 1});
  }
  const u32* const row_of = recipients.data();
  const u32* const rank_of = ranks.data();
  const u32 size = count_of(recipients);
  u32* const sorted = order.reserve(size);
  for (u32 letter = 0; letter < size; ++letter) sorted[first[row_of[letter]] + rank_of[letter]] = letter;
  index.letters.order = sorted;
  index.starts = first;
  if (pile.is_in_order()) return;
  const auto is_second = [=](std::size_t letter) { return (rank_of[letter] == 1) & (row_of[letter] != rows); };
  for (const u32 letter : scratch.finder(scratch.simd, size, is_second))
    pile.sort({sorted + first[row_of[letter]], counted[row_of[letter]]});
}

void Inboxes::select(const FunctionInfo& function, u32 count, std::vector<u32>& rows) const {
  if (function.with_mail.empty()) {
    rows.resize(count);
    std::iota(rows.begin(), rows.end(), 0);
  } else {
    rows = inboxes_[function.with_mail.front()].with_mail;
  }
  const auto keep = [&](u32 place, bool with_mail) {
    keep_if(rows, [=, counts = inboxes_[place].index.counts](u32 row) { return (counts[row] != 0) == with_mail; });
  };
  for (const u32 place : function.with_mail) {
    if (place != function.with_mail.front()) keep(place, true);
  }
  for (const u32 place : function.without_mail) keep(place, false);
}

}  // namespace lockstep::engine
