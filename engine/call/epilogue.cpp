#include <fmt/format.h>

#include "engine/base/scalar.hpp"
#include "engine/call/job.hpp"

namespace lockstep::engine {
namespace {

void confine_positions(const Job& job) {
  const bool few = job.selected && job.selected->size() < job.rows->size() / 8;
  const auto lost =
      job.table().geometry->confine(job.call.simd, *job.rows, job.table().x_column(), few ? job.listed() : nullptr);
  if (lost) fail(job, Failure::Part::position, {0, *lost}, "its position is not a finite number");
  if (job.chunk != nullptr) job.chunk->settled = false;
}

void confine_newborn(const Job& job, const TableInfo& table, Rows& born) {
  const auto parent = table.geometry->confine(job.call.simd, born, table.x_column(), nullptr);
  if (parent)
    fail(job, Failure::Part::birth, {0, *parent},
         fmt::format("it spawned a {} whose position is not a finite number", table.name));
}

void post_letters(const Job& job, u32 channel) {
  SliceState& state = job.state;
  Outbox& outbox = job.thread.outboxes[channel];
  if (!state.counts(job.instance.table)) outbox.size = 0;
  if (outbox.size == 0) return;
  const ChannelInfo& info = state.schema.channels[channel];
  const bool is_read_soon = !info.is_event && job.op.step < job.program->unhashed_before[channel];
  const LetterBlock letters = outbox.stamp({job.function, job.instance.table, job.rows, job.tick, job.step_number(),
                                            !is_read_soon, state.partition.slices() == 1});
  if (info.is_event && state.logs(state.event_kinds.emitted(channel))) {
    const u32 kind = state.event_kinds.emitted(channel);
    log_events(letters, state.event_kinds.all()[kind],
               job.thread.event_log.batch(event_step(job.step_number(), job.instance.table), kind));
  }
  if (info.reader != none) state.mail[channel].post(job.thread.thread, letters, is_read_soon);
}

/// Terms for a reduction are taken at once. The others wait until the function has ended on all slices.
void close_terms(const Job& job, u32 list) {
  const TermsInfo& info = job.state.schema.terms[list];
  Rows& terms = job.thread.terms[list];
  if (!job.state.counts(job.instance.table)) terms.clear();
  if (info.argument->use != Use::into) return;
  job.thread.reductions[info.subject].add_terms(terms);
  terms.clear();
}

void stamp_lines(const Job& job, std::size_t first) {
  if (!job.state.counts(job.instance.table)) job.thread.lines.resize(first);
  for (detail::OutputLine& line : std::span(job.thread.lines).subspan(first))
    line.order = event_step(job.step_number(), job.instance.table);
}

}  // namespace

void collect_shares(const Job& job) {
  for (u32 index = 0; index < job.function.parameters.size(); ++index) {
    const Argument& argument = *job.function.parameters[index].argument;
    auto* const accumulator = static_cast<Accumulator*>(job.kept.bindings[index].state);
    if (argument.use != Use::into || accumulator == nullptr || argument.share_columns() == 0) continue;
    const u32 first = job.instance.temporaries[index];
    accumulator->add_shares(job.call.simd, job.temporary(first), job.temporary(first + 1), job.call.count);
  }
}

void collect_posts(const Job& job) {
  for (u32 index = 0; index < job.function.parameters.size(); ++index) {
    const auto& [argument, channel, inner] = job.function.parameters[index];
    if (argument->use != Use::post || detail::post_columns(job.state.schema.channels[channel].body_bytes) == 0)
      continue;
    const auto slot = std::ranges::find(job.instance.columns, temporary_column + job.instance.temporaries[index]) -
                      job.instance.columns.begin();
    job.thread.outboxes[channel].collect(job.call.columns + slot, job.call.count, job.thread.scratch.finder);
  }
}

void collect_terms(const Job& job) {
  for (u32 index = 0; index < job.function.parameters.size(); ++index) {
    if (job.function.reaches[index].terms == none) continue;
    Rows& terms = job.thread.terms[job.function.reaches[index].terms];
    const u32 flags = job.instance.temporaries[index];
    const auto rows =
        job.thread.scratch.finder.collect(job.call.simd, reinterpret_cast<u8*>(job.temporary(flags)), job.call.count);
    const u32 first = terms.extend(rows.size());
    for (u32 column = 0; column < terms.layout().carried; ++column) {
      visit_width(terms.layout().columns[column].width, [&]<class T>(T) {
        const T* const values = reinterpret_cast<const T*>(job.temporary(flags + 1 + column));
        if (rows.size() != job.call.count)
          return gather(values, rows.data(), rows.size(), terms.column<T>(column) + first);
        std::copy_n(values, rows.size(), terms.column<T>(column) + first);
      });
    }
  }
}

void finish(const Job& job) {
  if (job.chunk != nullptr && !job.instance.writes.empty()) job.chunk->hash.reset();
  if (job.chunk != nullptr && (job.instance.kills || job.instance.presences_written != 0))
    job.chunk->note_toggles(job.listed());
  if (job.instance.moves) confine_positions(job);
  for (const u32 index : job.kept.rebound) {
    const auto& [argument, subject, inner] = job.function.parameters[index];
    if (argument->sends()) post_letters(job, subject);
    if (!argument->terms.empty()) close_terms(job, job.function.reaches[index].terms);
    if (argument->use == Use::output) stamp_lines(job, job.thread.first_line);
    if (argument->use == Use::spawn && job.state.schema.tables[subject].in_space())
      confine_newborn(job, job.state.schema.tables[subject], *static_cast<Rows*>(job.kept.bindings[index].state));
  }
}

}  // namespace lockstep::engine
