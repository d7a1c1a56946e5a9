#include "record/replay.hpp"

#include "engine/base/errors.hpp"

namespace lockstep::record {

using Change = engine::EventKind::Change;

Replay::Replay(const Manifest& manifest) : manifest_(manifest), rosters_(manifest.tables.size()) {}

void Replay::apply(const std::vector<engine::EventBatch>& batches) {
  for (const engine::EventBatch& batch : batches) {
    if (const engine::EventKind& kind = manifest_.events[batch.kind]; kind.change != Change::emitted)
      apply(kind, batch.ids);
  }
}

void Replay::apply(const engine::EventKind& kind, const std::vector<Id>& ids) {
  const u32 index = engine::index_by_name(manifest_.tables, kind.table, "table");
  const auto& presences = manifest_.tables[index].presences;
  const u32 bit =
      kind.presence.empty() ? 0 : presences[engine::index_by_name(presences, kind.presence, "presence table")].bit;
  auto& [entities, dead] = rosters_[index];
  std::size_t place = 0;
  for (const Id id : ids) {
    const auto impossible = [&] {
      return Damage(
          fmt::format("the log says that {} {} {} {}, which cannot be", kind.table, id, kind.name, kind.presence));
    };
    if (kind.change == Change::born) {
      if (!entities.empty() && entities.back().id >= id) throw impossible();
      entities.push_back({id});
      continue;
    }
    // The ids ascend, so each is a short way past the one before.
    std::size_t stride = 16;
    while (place + stride < entities.size() && entities[place + stride].id < id)
      place += std::exchange(stride, 2 * stride);
    const std::span nearby = std::span(entities).subspan(place, std::min(stride + 1, entities.size() - place));
    const auto entity = std::ranges::lower_bound(nearby, id, {}, &Entity::id);
    if (entity == nearby.end() || entity->id != id || !entity->alive) throw impossible();
    if (bit != 0 && ((entity->presences & bit) != 0) != (kind.change == Change::left)) throw impossible();
    place += static_cast<std::size_t>(entity - nearby.begin());
    entity->presences ^= bit;
    entity->alive = kind.change != Change::died;
    dead += entity->alive ? 0 : 1;
  }
  if (2 * dead > entities.size()) dead -= std::erase_if(entities, [](const Entity& entity) { return !entity.alive; });
}

u64 Replay::count(u32 table, u32 bit) const {
  return static_cast<u64>(std::ranges::count_if(
      rosters_[table].entities, [&](const Entity& entity) { return entity.alive && (entity.presences & bit) == bit; }));
}

std::optional<std::string> Replay::differs_from(u32 index, const engine::Rows& rows) const {
  const engine::TableInfo& table = manifest_.tables[index];
  const auto only_in_world = [&](u32 row) {
    return fmt::format("{} {} is alive in the world, but not in the log", table.name, rows.ids()[row]);
  };
  u32 row = 0;
  for (const Entity& entity : rosters_[index].entities) {
    if (!entity.alive) continue;
    if (row < rows.size() && rows.ids()[row] < entity.id) return only_in_world(row);
    if (row == rows.size() || rows.ids()[row] > entity.id)
      return fmt::format("{} {} is alive in the log, but not in the world", table.name, entity.id);
    if (const u32 differing = entity.presences ^ table.presences_of(rows, row++); differing != 0) {
      return fmt::format("the log and the world disagree on whether {} {} is in {}", table.name, entity.id,
                         table.presences[static_cast<std::size_t>(std::countr_zero(differing))].name);
    }
  }
  return row < rows.size() ? std::optional(only_in_world(row)) : std::nullopt;
}

}  // namespace lockstep::record
