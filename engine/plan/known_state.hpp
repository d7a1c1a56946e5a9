// What the compiler knows of where rows and letters are, and so needs no barrier to make sure of.
#pragma once

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// How far the letters of a channel may be from their recipients, or a Ref from its entity.
enum class MailScope : u8 {
  local,     ///< On this slice.
  known,     ///< On the slice that its place names.
  anywhere,  ///< The recipient has moved since, or only its id is known.
  copied,    ///< Every slice now has every letter.
};

struct KnownState {
  struct Table {
    bool settled = false;    ///< Every row is on its own slice, in canonical order.
    std::vector<u8> haloed;  ///< For each component: neighbouring slices hold current copies.
    double halo_radius = 0;  ///< How far those reach.

    void unsettle() {
      settled = false;
      std::ranges::fill(haloed, 0);
    }
    bool operator==(const Table&) const = default;
  };
  struct Channel {
    MailScope letters = MailScope::local;
    MailScope refs = MailScope::local;  ///< Those in the letters, and of their senders.
    bool empty = true;
    bool operator==(const Channel&) const = default;
  };
  std::vector<Table> tables;
  std::vector<Channel> channels;
  std::vector<bool> views;            ///< Which are up to date.
  std::vector<bool> open_reductions;  ///< See Plan.

  /// Assumes nothing.
  explicit KnownState(const Schema& schema);
  bool operator==(const KnownState&) const = default;

  /// Forgets what a move of the boundaries through a table makes untrue.
  void displace(const Schema& schema, u32 table);
  /// Forgets the views that say which slice holds the rows of a table, or that hold something for them.
  void note_migration(const Schema& schema, u32 table);
  /// The same for a commit. Unless rows come or go, only presences change.
  void note_commit(const Schema& schema, u32 table, bool rows_change);
  /// Forgets what a function's writes make untrue.
  void note_writes(const Schema& schema, const FunctionInfo& function);
  /// Empties the channels that a function reads, and works out how far what it sends may have to go.
  void note_mail(const Schema& schema, const FunctionInfo& function);

 private:
  void note_write(const Schema& schema, u32 table, u32 component);
};

/// What must hold before a function runs.
struct Needs {
  Needs(const Schema& schema, const FunctionInfo& function);
  [[nodiscard]] bool are_met(const KnownState& known) const;

  std::vector<u32> settled;                 ///< Tables.
  std::vector<std::pair<u32, u32>> haloed;  ///< Tables and components.
  std::vector<u32> channels;
};

}  // namespace lockstep::engine
