// The mail that one function reads on one chunk, and the rows that it selects.
#pragma once

#include <deque>

#include "engine/mail/post_office.hpp"

namespace lockstep::engine {

/// Each thread has its own.
class Inboxes {
 public:
  /// Collects the letters of each of a function's inboxes. False if the function wants mail that nobody here has.
  bool fetch(std::span<const PostOffice> mail, const FunctionInfo& function, u32 table, u32 index, const Chunk& chunk,
             ThreadScratch& scratch);
  /// Lists those of `count` rows that have the mail that the function asks for, and lack what it excludes.
  void select(const FunctionInfo& function, u32 count, std::vector<u32>& rows) const;
  [[nodiscard]] detail::InboxIndex* opened(u32 place) { return &inboxes_[place].index; }

 private:
  struct Inbox {
    std::vector<LetterRun> runs;
    LetterPile pile;
    std::vector<u32> recipients;  // For each letter. A row past the last stands for nobody.
    std::vector<u32> with_mail;   // Only for the inbox that selects first.
    Scratch<u32> counts, starts, ranks, order;
    detail::InboxIndex index;

    void count(u32 rows, bool is_opened, bool selects, ThreadScratch& scratch);
    void arrange(u32 rows, bool selects, ThreadScratch& scratch);
  };

  std::deque<Inbox> inboxes_;
};

}  // namespace lockstep::engine
