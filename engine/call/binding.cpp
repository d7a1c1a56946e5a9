#include "engine/call/job.hpp"

namespace lockstep::engine {
namespace {

/// What a parameter is bound to in every call, or null.
const void* lasting_state(const Job& job, u32 index) {
  const auto& [argument, subject, inner] = job.function.parameters[index];
  switch (argument->use) {
    case Use::rules: return job.state.schema.spec.rules[subject].bytes.data();
    case Use::global: return job.state.globals[subject].data();
    case Use::into: return job.state.counts(job.instance.table) ? &job.thread.reductions[subject] : nullptr;
    case Use::result: return &job.state.results[subject];
    case Use::near: return job.searchers().near[index].hits();
    case Use::events: return &job.state.mail[subject].events();
    default: return nullptr;
  }
}

void prepare(const Job& job) {
  CallState& kept = job.kept;
  kept.bindings = job.instance.bindings;
  for (u32 index = 0; index < kept.bindings.size(); ++index) {
    const auto& [argument, subject, inner] = job.function.parameters[index];
    kept.bindings[index].state = const_cast<void*>(lasting_state(job, index));
    const bool is_unheard =
        argument->use == Use::emit && job.state.schema.channels[subject].reader == none && !job.state.options.logging;
    if ((argument->sends() && !is_unheard) || argument->gives_birth() || argument->use == Use::inbox ||
        argument->use == Use::output || argument->use == Use::contacts)
      kept.rebound.push_back(index);
  }
  kept.call.columns = kept.columns.data();
  kept.call.bindings = kept.bindings.data();
  kept.call.next_id = &job.state.next_id;
  kept.call.undone_join = job.state.options.checked ? &job.thread.undone_join : nullptr;
}

}  // namespace

void bind(const Job& job) {
  if (job.call.columns == nullptr) prepare(job);
  const std::vector<u32>& columns = job.instance.columns;
  for (std::size_t slot = 0; slot < columns.size(); ++slot) {
    if (columns[slot] < temporary_column) {
      job.kept.columns[slot] =
          job.rows != nullptr ? (*job.rows)[columns[slot]] : reinterpret_cast<std::byte*>(const_cast<Id*>(&nobody));
    } else if (slot != detail::mask_slot) {
      const u32 count = job.rows == nullptr ? 1 : job.rows->size();
      job.kept.columns[slot] =
          reinterpret_cast<std::byte*>(job.thread.temporaries[columns[slot] - temporary_column].reserve(count));
    }
  }
  for (u32 birth_buffer = job.op.first_birth_buffer; const u32 index : job.kept.rebound) {
    const auto& [argument, subject, inner] = job.function.parameters[index];
    void*& state = job.kept.bindings[index].state;
    if (argument->sends()) {
      state = static_cast<detail::Outbox*>(&job.thread.outboxes[subject]);
    } else if (argument->use == Use::contacts) {
      job.thread.networks[subject] = {&job.state.stores[subject], Place::encode(job.instance.table, 0)};
      state = &job.thread.networks[subject];
    } else if (argument->gives_birth()) {
      state = &job.state.birth_buffers[birth_buffer++].by_chunk[job.chunk_index].born;
    } else if (argument->use == Use::inbox) {
      const auto place = std::ranges::find(job.function.inboxes, subject) - job.function.inboxes.begin();
      state = job.thread.inboxes.opened(static_cast<u32>(place));
    } else {
      job.thread.first_line = job.thread.lines.size();
      state = &job.thread.lines;
    }
  }
}

}  // namespace lockstep::engine
