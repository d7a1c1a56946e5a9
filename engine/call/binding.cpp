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
    case Use::result: {
      const ReductionInfo& info = job.state.schema.reductions[subject];
      job.kept.results[index] = {reinterpret_cast<const std::byte*>(&job.state.results[info.first]),
                                 info.key == nullptr ? detail::GroupShape{} : info.key->shape};
      return &job.kept.results[index];
    }
    case Use::read:
    case Use::members: {
      ViewReader& reader = job.kept.readers[index];
      reader.wanted = &job.thread.wanted[job.function.reaches[index].view];
      reader.map = map_of(job.state.schema, job.state.schema.tables[subject]);
      return static_cast<detail::ViewBinding*>(&reader);
    }
    case Use::near: return job.searchers().near[index].hits();
    case Use::events: return &job.state.mail[subject].events();
    default: return nullptr;
  }
}

detail::TermBinding* bind_terms(const Job& job, u32 index) {
  const u32 list = job.function.reaches[index].terms;
  const TermsInfo& info = job.state.schema.terms[list];
  detail::TermBinding& terms = job.kept.terms[index];
  terms.rows = &job.thread.terms[list];
  if (info.argument->use == Use::add) terms.map = map_of(job.state.schema, job.state.schema.tables[info.subject]);
  if (info.key != nullptr) {
    terms.groups = info.key->shape;
    terms.bins = info.key->bins;
  }
  return &terms;
}

detail::Adjacency adjacency_of(const Job& job, u32 index) {
  const auto& [argument, subject, inner] = job.function.parameters[index];
  const u32 far_end = job.state.schema.tables[subject].ends[argument->is_reversed ? 0 : 1];
  const u32 view = job.function.reaches[index].view;
  return {&job.state.stores[subject], view == none ? nullptr : &job.state.views[view],
          job.state.schema.tables[far_end].in_space() ? detail::no_place : Place::encode(far_end, 0)};
}

void name_edges(const Job& job) {
  const auto name = [sources = job.rows->ids(), targets = job.rows->column<Id>(1), count = job.rows->size()](Id* ids) {
    for (std::size_t row = 0; row < count; ++row) ids[row] = detail::mix(sources[row]) ^ targets[row];
  };
  vectorised(job.call.simd, name, reinterpret_cast<Id*>(job.kept.columns[detail::ids_slot]));
}

void prepare(const Job& job) {
  CallState& kept = job.kept;
  kept.bindings = job.instance.bindings;
  kept.readers.resize(job.function.reads_views() ? kept.bindings.size() : 0);
  kept.terms.resize(job.state.schema.terms.empty() ? 0 : kept.bindings.size());
  kept.results.resize(job.function.uses(Use::result) ? kept.bindings.size() : 0);
  for (u32 index = 0; index < kept.bindings.size(); ++index) {
    const auto& [argument, subject, inner] = job.function.parameters[index];
    kept.bindings[index].state =
        argument->terms.empty() ? const_cast<void*>(lasting_state(job, index)) : bind_terms(job, index);
    const bool is_unheard = argument->use == Use::emit && job.state.schema.channels[subject].reader == none &&
                            !job.state.logs(job.state.event_kinds.emitted(subject));
    if ((argument->sends() && !is_unheard) || argument->gives_birth() || argument->use == Use::inbox ||
        argument->use == Use::output || argument->use == Use::contacts || job.function.reaches[index].view != none ||
        !argument->terms.empty())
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
  if (job.function.uses(Use::random) && job.rows != nullptr && job.table().is_network()) name_edges(job);
  for (u32 birth_buffer = job.op.first_birth_buffer; const u32 index : job.kept.rebound) {
    const auto& [argument, subject, inner] = job.function.parameters[index];
    void*& state = job.kept.bindings[index].state;
    if (argument->sends()) {
      state = static_cast<detail::Outbox*>(&job.thread.outboxes[subject]);
    } else if (argument->use == Use::contacts) {
      job.thread.networks[index] = adjacency_of(job, index);
      state = &job.thread.networks[index];
    } else if (const Reach& reach = job.function.reaches[index]; reach.view != none) {
      job.kept.readers[index].follow(job.state.views[reach.view], reach);
    } else if (reach.terms != none) {
      job.kept.terms[index].origin = RowPlace{job.instance.table, job.chunk_index, 0}.encode();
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
