#include "engine/mail/inboxes.hpp"

namespace lockstep::engine {

void Inboxes::fetch(std::span<PostOffice> mail, const FunctionInfo& function, u32 table, u32 chunk,
                    ThreadScratch& scratch) {
  if (inboxes_.size() < function.inboxes.size()) inboxes_.resize(function.inboxes.size());
  for (u32 place = 0; place < function.inboxes.size(); ++place)
    mail[function.inboxes[place]].deliver(table, chunk, inboxes_[place].letters, spare_, scratch);
}

void Inboxes::select(const FunctionInfo& function, u32 count, std::vector<u32>& rows) {
  if (function.with_mail.empty()) {
    rows.resize(count);
    std::iota(rows.begin(), rows.end(), 0);
  } else {
    const std::vector<Delivery>& letters = inboxes_[function.with_mail.front()].letters;
    rows.resize(letters.size());
    u32* out = rows.data();
    for (u32 previous = none; const Delivery& letter : letters) {
      *out = letter.row;
      out += previous != letter.row ? 1 : 0;
      previous = letter.row;
    }
    rows.resize(static_cast<std::size_t>(out - rows.data()));
  }
  const auto keep = [&](u32 place, bool with_mail) {
    const std::span<const u32> listed = rows;
    const auto* const ranges = open(place, count, &listed)->ranges;
    std::erase_if(rows, [&](u32 row) { return (ranges[row].end != 0) != with_mail; });
  };
  for (const u32 place : function.with_mail) {
    if (place != function.with_mail.front()) keep(place, true);
  }
  for (const u32 place : function.without_mail) keep(place, false);
}

// The last write to each range wins, so there is no branch on who has mail.
detail::InboxIndex* Inboxes::open(u32 place, u32 count, const std::span<const u32>* listed) {
  Inbox& inbox = inboxes_[place];
  auto* const ranges = inbox.ranges.reserve(count);
  if (listed == nullptr) {
    std::fill_n(ranges, count, detail::InboxIndex::Range{});
  } else {
    for (const u32 row : *listed) ranges[row] = {};
  }
  const Delivery* const letters = inbox.letters.data();
  const u32 size = count_of(inbox.letters);
  for (u32 index = 0; index < size; ++index) {
    ranges[letters[index].row].end = index + 1;
    ranges[letters[size - 1 - index].row].begin = size - 1 - index;
  }
  inbox.opened = {letters, ranges};
  return &inbox.opened;
}

}  // namespace lockstep::engine
