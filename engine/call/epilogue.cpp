#include <fmt/format.h>

#include "engine/call/job.hpp"
#include "engine/mail/outbox.hpp"

namespace lockstep::engine {
namespace {

void confine_positions(const Job& job) {
  const bool few = job.selected && job.selected->size() < job.rows->size() / 8;
  const auto lost = job.state.schema.geometry->confine(job.call.simd, *job.rows, job.table().x_column(),
                                                       few ? job.listed() : nullptr);
  if (lost) fail(job, Failure::Part::position, {0, *lost}, "its position is not a finite number");
  if (job.chunk != nullptr) job.chunk->settled = false;
}

void confine_newborn(const Job& job, const TableInfo& table, Rows& born) {
  const auto parent = job.state.schema.geometry->confine(job.call.simd, born, table.x_column(), nullptr);
  if (parent)
    fail(job, Failure::Part::birth, {0, *parent},
         fmt::format("it spawned a {} whose position is not a finite number", table.name));
}

void stamp_letters(const Job& job, u32 index) {
  const u32 channel = job.function.parameters[index].subject;
  // A function may write one type of letter through several parameters, and the first stamps them all.
  for (const Parameter& earlier : std::span(job.function.parameters).first(index)) {
    if (earlier.argument->sends() && earlier.subject == channel) return;
  }
  SliceState& state = job.state;
  const NewLetters letters{state.mail[channel].buffer(job.thread.thread), job.thread.firsts[index], channel};
  if (!state.counts(job.instance.table)) letters.buffer.truncate(letters.first);
  stamp(state.schema, letters, job.instance.table, job.rows, job.tick, job.op.step);
  if (state.schema.channels[channel].is_event && state.options.logging) {
    const u32 kind = state.event_kinds.emitted(channel);
    log_events(letters, state.event_kinds.all()[kind],
               job.thread.event_log.batch(event_step(job.op.step, job.instance.table), kind));
  }
  if (state.schema.channels[channel].reader == none) letters.buffer.truncate(letters.first);
}

void stamp_lines(const Job& job, std::size_t first) {
  if (!job.state.counts(job.instance.table)) job.thread.lines.resize(first);
  for (detail::OutputLine& line : std::span(job.thread.lines).subspan(first))
    line.order = event_step(job.op.step, job.instance.table);
}

}  // namespace

void collect_shares(const Job& job) {
  for (u32 index = 0; index < job.function.parameters.size(); ++index) {
    const Argument& argument = *job.function.parameters[index].argument;
    auto* const accumulator = static_cast<Accumulator*>(job.kept.bindings[index].state);
    if (argument.use != Use::into || accumulator == nullptr) continue;
    const u32 first = job.instance.temporaries[index];
    const u32 last = first + detail::share_columns(argument.reduce, argument.scalar) - 1;
    accumulator->add_shares(job.call.simd, job.temporary(first), job.temporary(last), job.call.count);
  }
}

void finish(const Job& job) {
  if (job.chunk != nullptr && !job.instance.writes.empty()) job.chunk->hash.reset();
  if (job.instance.moves) confine_positions(job);
  for (const u32 index : job.kept.rebound) {
    const auto& [argument, subject, inner] = job.function.parameters[index];
    if (argument->sends()) stamp_letters(job, index);
    if (argument->use == Use::output) stamp_lines(job, job.thread.firsts[index]);
    if (argument->use == Use::spawn && job.state.schema.tables[subject].in_space())
      confine_newborn(job, job.state.schema.tables[subject], *static_cast<Rows*>(job.kept.bindings[index].state));
  }
}

}  // namespace lockstep::engine
