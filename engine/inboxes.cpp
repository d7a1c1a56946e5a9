#include "engine/inboxes.hpp"

namespace lockstep::engine {

void Inboxes::fetch(std::span<PostOffice> mail, const FunctionInfo& function, const Op& op, u32 table, u32 chunk,
                    Bench& bench) {
  if (inboxes_.size() < function.inboxes.size()) inboxes_.resize(function.inboxes.size());
  for (u32 place = 0; place < function.inboxes.size(); ++place) {
    const u32 channel = function.inboxes[place];
    std::vector<Delivery>& letters = inboxes_[place].letters;
    std::ranges::count(op.takes, channel) != 0 ? mail[channel].take_kept(chunk, letters, spare_, bench)
                                               : mail[channel].deliver(table, chunk, letters, spare_, bench);
  }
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
      out += std::exchange(previous, letter.row) != letter.row ? 1 : 0;
    }
    rows.resize(static_cast<std::size_t>(out - rows.data()));
  }
  const auto keep = [&](u32 place, bool with_mail) {
    const std::span<const u32> listed = rows;
    const auto* const holes = open(place, count, &listed)->holes;
    std::erase_if(rows, [&](u32 row) { return (holes[row].end != 0) != with_mail; });
  };
  for (const u32 place : function.with_mail) {
    if (place != function.with_mail.front()) keep(place, true);
  }
  for (const u32 place : function.without_mail) keep(place, false);
}

// The last write to each hole wins, so there is no branch on who has mail.
detail::Pigeonholes* Inboxes::open(u32 place, u32 count, const std::span<const u32>* listed) {
  Inbox& inbox = inboxes_[place];
  auto* const holes = inbox.holes.reserve(count);
  if (listed == nullptr) {
    std::fill_n(holes, count, detail::Pigeonholes::Hole{});
  } else {
    for (const u32 row : *listed) holes[row] = {};
  }
  const Delivery* const letters = inbox.letters.data();
  const u32 size = count_of(inbox.letters);
  for (u32 index = 0; index < size; ++index) {
    holes[letters[index].row].end = index + 1;
    holes[letters[size - 1 - index].row].begin = size - 1 - index;
  }
  inbox.opened = {letters, holes};
  return &inbox.opened;
}

}  // namespace lockstep::engine
