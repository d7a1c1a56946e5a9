// The mail that one function reads on one chunk, and the rows that it selects.
#pragma once

#include "engine/mail/post_office.hpp"

namespace lockstep::engine {

/// Each thread has its own.
class Inboxes {
 public:
  /// Collects the letters of each of a function's inboxes.
  void fetch(std::span<PostOffice> mail, const FunctionInfo& function, u32 table, u32 chunk, ThreadScratch& scratch);
  /// Lists those of `count` rows that have the mail that the function asks for, and lack what it excludes.
  void select(const FunctionInfo& function, u32 count, std::vector<u32>& rows);
  /// Makes one inbox ready for the listed rows, or without a list for all `count`.
  detail::InboxIndex* open(u32 place, u32 count, const std::span<const u32>* listed);

 private:
  struct Inbox {
    std::vector<Delivery> letters;
    Scratch<detail::InboxIndex::Range> ranges;
    detail::InboxIndex opened;
  };

  std::vector<Inbox> inboxes_;
  std::vector<Delivery> spare_;
};

}  // namespace lockstep::engine
