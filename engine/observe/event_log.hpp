// The events of one tick: every birth, death and change of presence, and what the model emits.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/base/exchange.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {

struct EventKind {
  enum class Change : u8 { born, left, entered, died, emitted };
  Change change = Change::emitted;
  std::string name;  ///< "born", "left", "entered", "died", or the model's own.
  std::string table{};
  std::string presence{};
  std::vector<Field> fields{};
  bool is_logged = true;

  [[nodiscard]] u32 payload_bytes() const;
};

/// Numbers the kinds of event. Within one commit they happen in this order.
class EventKinds {
 public:
  /// `logged` has the names of the kinds that go in the log, or just "none". If it is empty, all do.
  explicit EventKinds(const Schema& schema, std::span<const std::string> logged = {});

  [[nodiscard]] const std::vector<EventKind>& all() const { return kinds_; }
  [[nodiscard]] u32 born(u32 table) const { return first_[table]; }
  [[nodiscard]] u32 left(u32 table, u32 presence) const { return first_[table] + 1 + presence; }
  [[nodiscard]] u32 entered(u32 table, u32 presence) const {
    return (first_[table] + first_[table + 1]) / 2 + presence;
  }
  [[nodiscard]] u32 died(u32 table) const { return first_[table + 1] - 1; }
  [[nodiscard]] u32 emitted(u32 channel) const { return emitted_[channel]; }

 private:
  std::vector<EventKind> kinds_;
  std::vector<u32> first_, emitted_;
};

/// Orders the events of a tick. The table has a part in it, since two tables may hold the same id.
constexpr u64 event_step(u32 step, u32 table = none) { return (u64{step} + 1) << 32 | table; }
/// The step at which the starting world is born.
inline constexpr u64 genesis = 0;

/// Events of one kind from one step of a tick.
struct EventBatch {
  u64 step = 0;
  u32 kind = 0;
  std::vector<Id> ids{};
  std::vector<std::byte> payloads{};  ///< The packed fields of each.
};

class EventLog {
 public:
  /// The reference lasts until the event log is emptied.
  EventBatch& batch(u64 step, u32 kind);

  /// Empties it into parcels.
  void export_events(const EventKinds& kinds, std::vector<Parcel>& parcels);
  void import_events(const EventKinds& kinds, const Parcel& parcel);
  /// Empties it into canonical order: by step, kind and id, and then as the entity emitted them.
  std::vector<EventBatch> take_sorted(const EventKinds& kinds);

 private:
  std::map<std::pair<u64, u32>, EventBatch> batches_;  // By step and kind.
};

}  // namespace lockstep::engine
