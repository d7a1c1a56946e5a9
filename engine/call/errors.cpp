#include <fmt/format.h>

#include "engine/base/static_watch.hpp"
#include "engine/call/job.hpp"

namespace lockstep::engine {
namespace {

std::string who(const Job& job) {
  if (job.function.system == none) return "the generator of " + job.table().name;
  return "system " + job.state.schema.systems[job.function.system].name;
}

}  // namespace

void fail(const Job& job, Failure::Part part, std::pair<u64, Id> place, std::string_view what) {
  const auto [key, id] = place;
  const std::string entity = job.rows == nullptr        ? ""
                             : job.table().is_network() ? fmt::format("{} from {} to {}: ", job.table().name, key, id)
                                                        : fmt::format("{} {}: ", job.table().name, id);
  job.state.failures.add({job.function.system == none ? Failure::generating : Failure::step_of(job.step_number()),
                          job.instance.table, part, key, id,
                          fmt::format("tick {}, {}: {}{}", job.tick, who(job), entity, what)});
}

std::pair<u64, Id> place_of(const Job& job, u32 row) {
  if (job.rows == nullptr) return {0, nobody};
  if (job.table().is_network()) return {job.rows->ids()[row], job.rows->column<Id>(1)[row]};
  return {job.chunk == nullptr ? 0 : key_of(job.table(), *job.rows, row), job.rows->ids()[row]};
}

// The row that threw need not be the first to fail: rows may be out of order, and a vector loop defers some. So those
// that come before it in canonical order and have not run yet now run one by one.
void find_first_failure(const Job& job, const RowError& error) {
  std::vector<u32> rows = visited_from(job, error.ordinal);
  const std::pair failed = place_of(job, rows.front());
  fail(job, Failure::Part::function, failed, error.what());
  if (is_vector_loop(job.call.kind, job.function.spec->vectorises))
    std::ranges::copy(take_deferred(job), std::back_inserter(rows));
  std::erase_if(rows, [&](u32 row) { return place_of(job, row) >= failed; });
  std::ranges::sort(rows, {}, [&](u32 row) { return place_of(job, row); });
  job.visit_only(rows);
  try {
    job.function.spec->run(job.call);
  } catch (const RowError& earlier) {
    fail(job, Failure::Part::function, place_of(job, rows[earlier.ordinal]), earlier.what());
  }
}

void check_call(const Job& job) {
  if (variables_have_changed()) throw UndeclaredWrite(job.tick, who(job));
  const detail::UndoneJoin join = std::exchange(job.thread.undone_join, {});
  if (join.undone == 0) return;
  const TableInfo& table = job.table();
  const PresenceInfo& lost = table.presences[std::countr_zero(join.undone)];
  const u32 kept = join.next_presences & lost.rivals;
  job.state.remarks.try_emplace(
      job.instance.function,
      fmt::format(
          "tick {}, {}: {} {} joins {} and then {} before one commit; they exclude each other, and the last join wins",
          job.tick, who(job), table.name, join.entity, lost.name,
          kept == 0 ? "a rival" : table.presences[std::countr_zero(kept)].name));
}

}  // namespace lockstep::engine
