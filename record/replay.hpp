// Rebuilds who is alive, and who is in each presence table, from the event log alone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/logs.hpp"

namespace lockstep::record {

class Replay {
 public:
  explicit Replay(const Manifest& manifest);

  /// Takes one tick's events. Throws Damage for one that cannot have happened.
  void apply(const std::vector<engine::EventBatch>& batches);

  /// The members of a table, or with a presence's bit of one of its presence tables.
  [[nodiscard]] u64 count(u32 table, u32 bit = 0) const;
  /// How a table's rows, in order of id, differ from what the log says.
  [[nodiscard]] std::optional<std::string> differs_from(u32 table, const engine::Rows& rows) const;

 private:
  struct Entity {
    Id id;
    u32 presences = 0;
    bool alive = true;
  };
  struct Roster {
    std::vector<Entity> entities;  // By id, which is also the order of birth.
    std::size_t dead = 0;
  };

  void apply(const engine::EventKind& kind, const std::vector<Id>& ids);

  const Manifest& manifest_;
  std::vector<Roster> rosters_;
};

}  // namespace lockstep::record
