#include <iostream>

#include "cli/commands.hpp"
#include "cli/job.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"
#include "engine/schema/registry.hpp"
#include "record/export.hpp"
#include "record/import.hpp"
#include "record/replay.hpp"
#include "record/sweep.hpp"
#include "view/report.hpp"

namespace lockstep::cli {
namespace {

record::StoredRun open(const Arguments& arguments) {
  if (record::Sweep::is_in(arguments.path))
    engine::refuse("{} holds a sweep, which keeps only its results; `run` repeats any of its rows", arguments.path);
  return {arguments.path, engine::registered_models(), machine_options(arguments.machine)};
}

Id id_named(const record::StoredRun& run, const std::string& text) {
  const record::Names names = run.names();
  for (const auto& [table, dictionary] : names.ids) {
    const auto found = std::ranges::find(dictionary.texts, text);
    if (found != dictionary.texts.end()) return static_cast<Id>(dictionary.first + (found - dictionary.texts.begin()));
  }
  Id id = 0;
  if (!engine::parse_scalar(engine::Scalar::u64, text.starts_with("new-") ? text.substr(4) : text, &id))
    engine::refuse("'{}' is not an id, which is a whole number or a text that was loaded as one", text);
  return id;
}

void check_not_input(const Arguments& arguments) {
  const record::Facts inputs = record::Sweep::is_in(arguments.path) ? record::Sweep::read(arguments.path).inputs
                                                                    : record::Manifest::read(arguments.path).inputs;
  for (const auto& [table, source] : inputs) {
    if (record::is_source(arguments.output.out, source))
      engine::refuse("{} is what the run loaded for {}; export to another name", arguments.output.out, table);
  }
}

}  // namespace

int export_command(const Arguments& arguments) {
  if (!arguments.output.out.empty()) check_not_input(arguments);
  const auto out =
      arguments.output.out.empty() ? record::csv_writer(std::cout) : record::file_writer(arguments.output.out);
  if (record::Sweep::is_in(arguments.path) && arguments.other == "results") {
    if (arguments.extract.tick || !arguments.extract.chosen.empty())
      engine::refuse("a sweep's results have the ticks that it was run with");
    const record::Sweep sweep = record::Sweep::read(arguments.path);
    record::Outcomes(arguments.path, sweep).write_table(*out);
  } else {
    record::export_rows(open(arguments),
                        {arguments.other, arguments.extract.tick, arguments.extract.chosen, arguments.extract.presence,
                         arguments.extract.kinds, arguments.extract.numbers},
                        *out);
  }
  return 0;
}

int report_command(const Arguments& arguments) {
  const std::filesystem::path path = arguments.output.out.empty()
                                         ? std::filesystem::path(arguments.path) / "report.html"
                                         : std::filesystem::path(arguments.output.out);
  if (path.extension() != ".html" && path.extension() != ".htm")
    engine::refuse("a report's name must end in .html, and {} does not", path.string());
  const std::string page =
      record::Sweep::is_in(arguments.path)
          ? view::report_sweep(arguments.path)
          : view::report_run(open(arguments), engine::registered_models(), machine_options(arguments.machine).simd);
  record::Draft draft(path);
  draft.write(page);
  draft.publish();
  fmt::print("{}\n", path.string());
  return 0;
}

int history_command(const Arguments& arguments) {
  const record::StoredRun run = open(arguments);
  if (record::export_history(run, id_named(run, arguments.other), *record::csv_writer(std::cout)) == 0)
    engine::refuse("no entity of this run has had the id {}{}", arguments.other,
                   run.manifest().logged.empty() ? "" : ", in the events that it logs");
  return 0;
}

int replay_command(const Arguments& arguments) {
  const record::StoredRun run = open(arguments);
  const record::Manifest& manifest = run.manifest();
  const u64 tick = run.resolve(arguments.extract.tick);
  for (const engine::EventKind& kind : manifest.events) {
    if (!manifest.logged.empty() && kind.change != engine::EventKind::Change::emitted &&
        std::ranges::count(manifest.logged, kind.name) == 0)
      engine::refuse("this run does not log '{}', so its log cannot say who is alive", kind.name);
  }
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
    if (!table.has_entities()) continue;
    tables.push_back(index);
    fmt::print("  {:<17} {}\n", table.name, replay.count(index));
    for (const engine::PresenceInfo& presence : table.presences)
      fmt::print("    {:<15} {}\n", presence.name, replay.count(index, presence.bit));
  }
  const std::vector<engine::Rows> rows = run.tables(tick, tables);
  for (std::size_t place = 0; place < tables.size(); ++place) {
    if (const auto difference = replay.differs_from(tables[place], rows[place])) throw std::runtime_error(*difference);
  }
  fmt::print("the simulated world matches, entity for entity\n");
  return 0;
}

}  // namespace lockstep::cli
