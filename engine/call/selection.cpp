#include "engine/call/job.hpp"
#include "engine/call/vector_report.hpp"

namespace lockstep::engine {
namespace {

using detail::LoopKind;

void select_by_mail(Job& job) {
  std::vector<u32>& rows = job.thread.rows;
  job.thread.inboxes.select(job.function, job.call.count, rows);
  if (const Selection selection = job.instance.selection; selection.tested != 0) {
    const u32* presences = job.rows->column<u32>(job.table().presences_column());
    keep_if(rows, [=](u32 row) { return (presences[row] & selection.tested) == selection.wanted; });
  }
  job.selected = rows;
}

void set_mask(const Job& job, const u8* flags) {
  job.kept.columns[detail::mask_slot] = reinterpret_cast<std::byte*>(const_cast<u8*>(flags));
}

void select_by_presence(Job& job, const Chunk::Selected& selected) {
  detail::Call& call = job.call;
  const bool can_mask = job.function.spec->vectorises && call.simd != Simd::none;
  if (can_mask && (selects_many(job) ? may_take(Shortcut::masked_loop) : !may_take(Shortcut::listed_loop))) {
    call.kind = LoopKind::masked;
    set_mask(job, selected.flags.data());
  } else {
    job.selected = job.chunk->list(job.instance.query, call.simd, job.thread.scratch.finder);
  }
}

void select_for_prescan(const Job& job) {
  if (!job.kept.prescan) job.kept.prescan = prescan_of(job.function, job.call.simd);
  job.call.kind = *job.kept.prescan;
  if (!job.function.spec->masks_prescans) return;
  if (job.instance.query != none)
    return set_mask(job, job.chunk->select(job.instance.query, job.call.simd).flags.data());
  job.thread.ones.resize(std::max<std::size_t>(job.thread.ones.size(), job.call.count), 1);
  set_mask(job, job.thread.ones.data());
}

/// Whether nothing depends on the order in which it visits rows.
bool may_reorder(const FunctionInfo& function) {
  return !function.uses(Use::spawn) && !function.uses(Use::near) && !function.uses(Use::fold);
}

// A loop over letters is mispredicted at nearly every row, unless rows with the same number follow each other.
void order_by_letters(Job& job) {
  constexpr u32 most = 31;
  const u32* const counts = job.thread.inboxes.opened(job.function.opened_inbox)->counts;
  std::vector<u32>& rows = job.thread.rows;
  rows.resize(job.call.count);
  job.thread.scratch.counting_sort(
      rows.size(), most + 1, job.thread.scratch.rows, [=](std::size_t row) { return std::min(counts[row], most); },
      [out = rows.data()](std::size_t row, u32 place) { out[place] = static_cast<u32>(row); });
  job.selected = rows;
}

}  // namespace

// A vector loop under a mask costs the same however few rows it serves, and a list costs more for each row.
bool selects_many(const Job& job) {
  const u32 selected = job.chunk->select(job.instance.query, job.call.simd).count;
  return selected > job.rows->size() / (job.call.simd == Simd::avx512 ? 10 : 4);
}

void select_rows(Job& job, std::optional<bool> prescans) {
  const FunctionInfo& function = job.function;
  const u32 query = job.instance.query;
  job.call.kind = LoopKind::all;
  const bool has_mail =
      function.inboxes.empty() || job.thread.inboxes.fetch(job.state.mail, function, job.instance.table,
                                                           job.chunk_index, *job.chunk, job.thread.scratch);
  if (!has_mail) {
    job.selected.emplace();
  } else if (prescans == true) {
    select_for_prescan(job);
  } else if (!function.with_mail.empty() || !function.without_mail.empty()) {
    select_by_mail(job);
  } else if (query != none && job.chunk->select(query, job.call.simd).count != job.call.count) {
    select_by_presence(job, job.chunk->select(query, job.call.simd));
  } else if (function.uses(Use::near)) {
    job.thread.rows.resize(job.call.count);
    std::iota(job.thread.rows.begin(), job.thread.rows.end(), 0);
    job.selected = job.thread.rows;
  } else if (prescans == false && function.opened_inbox != none && may_reorder(function) &&
             may_take(Shortcut::by_letters)) {
    order_by_letters(job);
  }
  if (job.selected) job.visit_only(*job.selected);
}

std::span<const u32> take_deferred(const Job& job) {
  u8* const flags = reinterpret_cast<u8*>(job.temporary(deferred_temporary));
  const std::span<const u32> rows = job.thread.scratch.finder.collect(job.call.simd, flags, job.call.count);
  for (const u32 row : rows) flags[row] = 0;
  return rows;
}

std::vector<u32> visited_from(const Job& job, std::size_t ordinal) {
  const detail::Call& call = job.call;
  if (call.kind == LoopKind::listed) return {call.rows + ordinal, call.rows + call.count};
  const bool is_masked = call.kind == LoopKind::masked || (is_prescan(call.kind) && job.function.spec->masks_prescans);
  std::vector<u32> rows;
  for (auto row = static_cast<u32>(ordinal); row < call.count; ++row) {
    if (!is_masked || call.columns[detail::mask_slot][row] != std::byte{0}) rows.push_back(row);
  }
  return rows;
}

}  // namespace lockstep::engine
