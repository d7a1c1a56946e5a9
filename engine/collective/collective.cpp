#include "engine/collective/collective.hpp"

#include <fmt/format.h>

namespace lockstep::engine {

void CollectiveContext::fail(u32 step, Failure::Part part, u32 table, const Rows& rows, u32 row,
                             std::string_view what) const {
  const Schema& schema = state.schema;
  const std::string& owner = schema.systems[tick.turn_of(step).system].name;
  const TableInfo& info = schema.tables[table];
  const Id id = rows.ids()[row];
  state.failures.add({Failure::step_of(state.step_number(step)), table, part, key_of(info, rows, row), id,
                      fmt::format("tick {}, system {}: {} {}: {}", tick.tick, owner, info.name, id, what)});
}

Collective run_collectives(CollectiveContext& context, std::span<const CollectiveOp> ops) {
  constexpr std::array by_kind{take_view, fetch, add, choose};
  for (const CollectiveOp op : ops) co_await by_kind[static_cast<std::size_t>(op.kind)](context, op);
}

}  // namespace lockstep::engine
