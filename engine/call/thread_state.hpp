// What one thread keeps to itself, so that running a function takes no lock and allocates nothing.
#pragma once

#include "engine/call/prescan_choice.hpp"
#include "engine/call/slice_state.hpp"
#include "engine/mail/inboxes.hpp"
#include "engine/mail/outbox.hpp"
#include "engine/space/raster_fold.hpp"

namespace lockstep::engine {

/// All that decides what a call on every row of a block is bound to.
struct Placement {
  const void *first_column = nullptr, *second_column = nullptr, *deferred = nullptr;
  u32 count = 0;
  bool operator==(const Placement&) const = default;
};

/// What lasts from one call of a function instance to the next.
struct alignas(detail::line_bytes) CallState {
  /// A call that needs nothing done before or after it can be made again as it is, while its rows stay in place.
  struct Repeat {
    Placement placement;
    bool (*run)(const detail::Call&) = nullptr;
    const char* system = nullptr;
    bool writes = false;
  } repeat;
  detail::Call call{};
  std::vector<std::byte*> columns;
  std::vector<detail::Binding> bindings;
  std::vector<u32> rebound{};                 ///< The parameters that are bound anew for each call.
  std::pair<u64, u32> timed_for{~u64{0}, 0};  ///< The tick's serial and the step that `call` has the time of.
  PrescanChoice choice{};
  std::optional<detail::LoopKind> prescan{};  ///< Once it has made one.
  // For each parameter, if it is of that kind.
  std::vector<ViewReader> readers{};
  std::vector<detail::TermBinding> terms{};
  std::vector<detail::ResultBinding> results{};
};

/// A call that was undone, since it needs rows from other slices.
struct Retry {
  op::Run op;
  u32 chunk;
};

struct Searchers {
  std::vector<NearSearch> near;  ///< For each parameter.
  FoldSearch folder;
  RasterFold raster;
};

struct alignas(detail::line_bytes) ThreadState {
  ThreadState(const SliceState& state, u32 index);

  u32 thread;
  ThreadScratch scratch;
  // What its functions have produced in this tick.
  std::vector<Accumulator> reductions;
  std::vector<detail::OutputLine> lines;
  EventLog event_log;
  std::vector<Rows> terms;               ///< For each list of them.
  std::vector<std::vector<u64>> wanted;  ///< For each view, keys to fetch.
  std::vector<Retry> retries;

  std::vector<CallState> calls;  ///< For each function instance.
  std::vector<Scratch<u64>> temporaries;
  std::vector<u32> rows;
  std::vector<u8> ones;                     ///< The mask of all rows.
  std::size_t first_line = 0;               ///< Of the current call.
  std::vector<Outbox> outboxes;             ///< For each channel.
  std::vector<detail::Adjacency> networks;  ///< For each parameter.
  Inboxes inboxes;
  std::vector<Searchers> searchers;  ///< For each space.
  std::vector<std::byte*> fold_results;
  std::vector<detail::Binding> fold_bindings;
  detail::UndoneJoin undone_join;
  std::vector<std::byte> saved;  ///< What undoes a call.
};

}  // namespace lockstep::engine
