#include <iostream>

#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "engine/names.hpp"
#include "engine/registry.hpp"
#include "engine/scalar.hpp"
#include "record/export.hpp"
#include "record/replay.hpp"

namespace lockstep::cli {
namespace {

record::StoredRun open(const Arguments& arguments) {
  return {arguments.path, engine::registered_models(), machine_options(arguments)};
}

}  // namespace

int export_command(const Arguments& arguments) {
  record::export_csv(open(arguments), arguments.other, arguments.tick, arguments.presence, std::cout);
  return 0;
}

int history_command(const Arguments& arguments) {
  Id id = 0;
  if (!engine::parse_scalar(engine::Scalar::u64, arguments.other, &id))
    engine::refuse("'{}' is not an id, which is a whole number", arguments.other);
  if (record::export_history(open(arguments), id, std::cout) == 0)
    engine::refuse("no entity of this run has had the id {}", id);
  return 0;
}

int replay_command(const Arguments& arguments) {
  const record::StoredRun run = open(arguments);
  const record::Manifest& manifest = run.manifest();
  const u64 tick = run.resolve(arguments.tick);
  record::Replay replay(manifest);
  for (record::LogReader log(run.directory(), record::events_log); log.tick() <= tick;) {
    const auto events = log.next_events(manifest);
    if (!events)
      throw record::Damage(fmt::format("the event log of {} ends before tick {}", arguments.path, log.tick()));
    replay.apply(*events);
  }
  std::vector<u32> tables;
  fmt::print("after tick {}, by the log alone\n", tick);
  for (u32 index = 0; index < manifest.tables.size(); ++index) {
    const engine::TableInfo& table = manifest.tables[index];
    if (table.is_network()) continue;
    tables.push_back(index);
    fmt::print("  {:<17} {}\n", table.name, replay.count(index));
    for (const engine::MarkInfo& mark : table.marks)
      fmt::print("    {:<15} {}\n", mark.name, replay.count(index, mark.bit));
  }
  const std::vector<engine::Rows> rows = run.tables(tick, tables);
  for (std::size_t place = 0; place < tables.size(); ++place) {
    if (const auto difference = replay.differs_from(tables[place], rows[place])) throw std::runtime_error(*difference);
  }
  fmt::print("the simulated world matches, entity for entity\n");
  return 0;
}

}  // namespace lockstep::cli
