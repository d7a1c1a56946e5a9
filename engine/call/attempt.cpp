// A function may read any row, and on a cluster that may be another slice's. The slice then notes the key, the row's
// work ends there, and when the call is over it is undone. Once the rows have been fetched it is made again. So a
// function never sees a value that is not the true one, and a call that needs nothing from elsewhere is made once.
#include "engine/call/job.hpp"
#include "engine/call/vector_report.hpp"

namespace lockstep::engine {

// The blanks could keep a loop of unknown length from ever ending, and vector code has no such loop.
bool views_allow(const Job& job, detail::LoopKind kind) {
  if (!job.function.reads_views()) return true;
  const auto is_whole = [&](const Reach& reach) {
    if (reach.view == none) return true;
    const View& view = job.state.views[reach.view];
    return view.info.kind == ViewInfo::Kind::contacts || (view.has_all && !view.numbering->is_hashed());
  };
  return std::ranges::all_of(job.function.reaches, is_whole) && is_vector_code(job.function, kind, job.call.simd);
}

void ask_for_likely(const Job& job) {
  if (job.rows == nullptr) return;
  const std::vector<u32> rows = visited_from(job, 0);
  const auto& parameters = job.function.parameters;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].argument->use != Use::read) continue;
    ViewReader& reader = job.kept.readers[index];
    if (!reader.view->table.has_entities() || reader.view->table.kind == TableKind::field) continue;
    for (const u32 column : std::span(job.instance.columns).subspan(detail::fixed_slots)) {
      if (column >= job.table().presences_column() || job.table().columns[column].scalar != Scalar::u64) continue;
      for (const u32 row : rows) {
        if (const Id id = job.rows->column<Id>(column)[row]; id < job.state.next_id) reader.find(id);
      }
    }
    for (std::size_t other = 0; other < parameters.size(); ++other) {
      const auto& [argument, network, inner] = parameters[other];
      if (argument->use != Use::contacts ||
          job.state.schema.tables[network].ends[argument->is_reversed ? 0 : 1] != parameters[index].subject)
        continue;
      for (const u32 row : rows) {
        for (const Id id : contacts_of(job.thread.networks[other], job.rows->ids()[row])) reader.find(id);
      }
    }
  }
}

std::size_t Attempt::wanted() const {
  std::size_t count = 0;
  for (const std::vector<u64>& keys : job_.thread.wanted) count += keys.size();
  return count;
}

void Attempt::for_each_written(auto visit) const {
  for (const u32 column : job_.instance.written_columns)
    visit(std::span((*job_.rows)[column], std::size_t{job_.rows->size()} * job_.rows->layout().columns[column].width));
  for (const auto& [argument, subject, inner] : job_.function.parameters) {
    if (argument->use == Use::global && argument->writes) visit(std::span(job_.state.globals[subject]));
  }
}

Attempt::Attempt(const Job& job) : job_(job), wanted_(wanted()) {
  std::vector<std::byte>& saved = job.thread.saved;
  saved.clear();
  for_each_written([&](std::span<std::byte> bytes) { saved.insert(saved.end(), bytes.begin(), bytes.end()); });
  for (const auto& [argument, subject, inner] : job.function.parameters) {
    if (argument->use == Use::into && argument->terms.empty()) reductions_.push_back(job.thread.reductions[subject]);
  }
  for (const Rows& terms : job.thread.terms) term_counts_.push_back(terms.size());
}

void Attempt::undo() {
  ThreadState& thread = job_.thread;
  const std::byte* saved = thread.saved.data();
  for_each_written([&](std::span<std::byte> bytes) {
    std::copy_n(saved, bytes.size(), bytes.begin());
    saved += bytes.size();
  });
  auto reduction = reductions_.begin();
  for (std::size_t index = 0; index < job_.function.parameters.size(); ++index) {
    const auto& [argument, subject, inner] = job_.function.parameters[index];
    if (argument->use == Use::into && argument->terms.empty()) thread.reductions[subject] = std::move(*reduction++);
    if (argument->sends()) thread.outboxes[subject].size = 0;
    if (argument->gives_birth()) static_cast<Rows*>(job_.kept.bindings[index].state)->clear();
    if (argument->use == Use::output) thread.lines.resize(thread.first_line);
  }
  for (std::size_t list = 0; list < term_counts_.size(); ++list) thread.terms[list].truncate(term_counts_[list]);
  thread.retries.push_back({job_.op, job_.chunk_index});
}

}  // namespace lockstep::engine
