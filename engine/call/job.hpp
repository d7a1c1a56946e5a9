// One call of a function on one block of rows, and the steps of making it. Each step has a file of its own.
#pragma once

#include "engine/call/thread_state.hpp"

namespace lockstep::engine {

struct Job {
  SliceState& state;
  ThreadState& thread;
  const op::Run& op;
  const FunctionInstance& instance;
  const FunctionInfo& function;
  CallState& kept;
  detail::Call& call;
  u64 tick;
  Rows* rows;    ///< Null if the function has no table.
  Chunk* chunk;  ///< Null then too, and for a generator.
  u32 chunk_index;
  const Program* program;                          ///< Null for a generator.
  std::optional<std::span<const u32>> selected{};  ///< Unless it runs on all rows, or under a mask.

  [[nodiscard]] const TableInfo& table() const { return state.schema.tables[instance.table]; }
  [[nodiscard]] u32 step_number() const { return state.step_number(op.step); }
  [[nodiscard]] Searchers& searchers() const { return thread.searchers[table().domain]; }
  [[nodiscard]] const std::span<const u32>* listed() const { return selected ? &*selected : nullptr; }
  [[nodiscard]] std::byte* temporary(u32 index) const {
    return reinterpret_cast<std::byte*>(thread.temporaries[index].data());
  }
  /// Makes the next call visit only these rows.
  void visit_only(std::span<const u32> some) const {
    call.kind = detail::LoopKind::listed;
    call.rows = some.data();
    call.count = count_of(some);
  }
};

// selection.cpp
/// Whether so many rows have the presences that the function names that a mask beats a list.
bool selects_many(const Job& job);
/// Chooses the rows that the call visits, and how. `prescans` is empty unless both ways are being timed.
void select_rows(Job& job, std::optional<bool> prescans);
/// The rows that the last loop deferred.
std::span<const u32> take_deferred(const Job& job);
/// The rows that the call visits, from the one with this ordinal on.
std::vector<u32> visited_from(const Job& job, std::size_t ordinal);

// binding.cpp
/// Points the call at its columns, and at the state of each parameter.
void bind(const Job& job);

// neighbours.cpp
/// False if a row that the call visits has a radius of its own that is out of range.
bool check_radii(const Job& job);
/// Runs the function's folds. False if a step has thrown.
bool fold_neighbours(const Job& job);
/// Starts to load the contacts of the first few of these rows, and returns those.
std::span<const u32> prefetch_contacts(const Job& job, std::span<const u32> rows);
/// Whether each Near of the function looks one step around on its own whole lattice. If so, it is made ready for that.
bool prepare_stencils(const Job& job);
/// Finds the neighbours of the first few of these rows, and returns those.
std::span<const u32> find_neighbours(const Job& job, std::span<const u32> rows);

// attempt.cpp
/// Whether a loop of this kind may serve the call. One that can defer rows goes on with blanks for what a view lacks.
bool views_allow(const Job& job, detail::LoopKind kind);
/// Asks for the rows that the call is likely to read from other slices: those of its contacts and of the ids it stores.
void ask_for_likely(const Job& job);

/// A call that may turn out to need rows from other slices, and so can be undone.
class Attempt {
 public:
  explicit Attempt(const Job& job);
  [[nodiscard]] bool has_missed() const { return wanted() != wanted_; }
  /// Leaves the call to be made again.
  void undo();

 private:
  [[nodiscard]] std::size_t wanted() const;
  /// Calls `visit(bytes)` for all that the function writes in place.
  void for_each_written(auto visit) const;

  const Job& job_;
  std::size_t wanted_;
  std::vector<Accumulator> reductions_;
  std::vector<u32> term_counts_;
};

// epilogue.cpp
/// Hands what the rows of the last loop added to reductions over to the thread's accumulators.
void collect_shares(const Job& job);
/// Moves the letters that the rows of a prescan have posted to the outboxes.
void collect_posts(const Job& job);
/// The same for their terms.
void collect_terms(const Job& job);
/// Keeps positions inside the space, and stamps letters and lines of output.
void finish(const Job& job);

// errors.cpp
void fail(const Job& job, Failure::Part part, std::pair<u64, Id> place, std::string_view what);
/// Where a row that the function has not changed stands in canonical order.
std::pair<u64, Id> place_of(const Job& job, u32 row);
void find_first_failure(const Job& job, const RowError& error);
/// What a checked run looks for after each loop.
void check_call(const Job& job);

}  // namespace lockstep::engine
