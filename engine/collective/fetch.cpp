// Fetches the rows that calls have asked for, and makes those calls again, until none asks for more. See attempt.cpp.
#include "engine/collective/delivery.hpp"

namespace lockstep::engine {
namespace {

/// Whoever reads a cell is likely to read those around it.
void add_cells_around(const Geometry& grid, std::vector<u64>& keys) {
  const auto cells = static_cast<i64>(grid.strip_key(grid.major().cells));
  const i64 reach = grid.dimensions == 2 ? 2 : 1, lines = grid.dimensions == 2 ? 0 : reach;
  std::ranges::sort(keys);
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  for (const u64 key : std::vector(keys)) {
    for (i64 strip = -reach; strip <= reach; ++strip) {
      for (i64 line = -lines; line <= lines; ++line) {
        for (i64 cell = -reach; cell <= reach; ++cell) {
          const i64 other = static_cast<i64>(key) + strip * grid.strip_cells + line * grid.minor().cells + cell;
          keys.push_back(static_cast<u64>((other % cells + cells) % cells));
        }
      }
    }
  }
}

/// Adds a key and this slice for each row to ask for. One that nobody answers for stays blank.
void list_requests(CollectiveContext& context, u32 index, Rows& requests) {
  View& view = context.state.views[index];
  for (ThreadState& thread : context.threads.states) {
    std::vector<u64> keys = std::exchange(thread.wanted[index], {});
    if (view.info.kind == ViewInfo::Kind::rows && view.table.kind == TableKind::field)
      add_cells_around(*view.table.geometry, keys);
    for (const u64 key : keys) {
      if (view.find(key) != detail::unfetched) continue;
      view.fetched.insert(key, view.numbering->size());
      detail::store_row(std::array<u64, 2>{key, context.state.slice}, requests, requests.extend(1));
    }
  }
}

void answer(const View& view, const Rows& requests, Rows& replies) {
  std::vector<u32> rows, asked;
  for (u32 request = 0; request < requests.size(); ++request) {
    const i32 row = view.numbering->find(requests.ids()[request]);
    if (row == view.numbering->size()) continue;
    rows.push_back(static_cast<u32>(row));
    asked.push_back(request);
  }
  replies.append(view.rows, rows);
  for (u32 column = 0; column < 2; ++column)
    gather(requests.column<u64>(column), asked.data(), asked.size(), replies.column<u64>(view.layout.carried + column));
}

Collective fetch_rows(CollectiveContext& context, u32 index) {
  View& view = context.state.views[index];
  const RowLayout layout = words_layout(2);
  Rows requests(layout), replies(view.reply_layout);
  list_requests(context, index, requests);
  if (view.info.kind == ViewInfo::Kind::members) {
    const Router holder = [&](u64 rank) {
      return rank < view.size ? std::ranges::upper_bound(view.runs, rank, {}, &View::Run::first)[-1].slice : none;
    };
    co_await send(context, requests, 0, holder);
  } else {
    co_await deliver(context, requests, 0, view.info.table);
  }
  answer(view, requests, replies);
  const Router asker = [](u64 slice) { return static_cast<u32>(slice); };
  co_await send(context, replies, view.layout.carried + 1, asker);
  auto row = static_cast<i32>(view.rows.size());
  for (const u64 key : std::span(replies.column<u64>(view.layout.carried), replies.size())) {
    view.fetched.insert(key, row) = row;
    ++row;
  }
  view.rows.append(replies, 0, replies.size());
}

void call_again(CollectiveContext& context) {
  std::vector<Retry> retries;
  for (ThreadState& thread : context.threads.states)
    std::ranges::copy(std::exchange(thread.retries, {}), std::back_inserter(retries));
  if (retries.empty()) return;
  context.threads.executor.for_each(count_of(retries), [&](u32 retry, u32 thread) {
    run_function(context.state, context.threads.states[thread], retries[retry].op, retries[retry].chunk, context.tick);
  });
}

}  // namespace

Collective fetch(CollectiveContext& context, CollectiveOp op) {
  std::vector<u32> views;
  for (const Reach& reach : context.state.schema.functions[op.subject].reaches) {
    if (reach.view != none) intern(views, reach.view);
  }
  for (;;) {
    context.bundle = {};
    for (const u32 view : views) {
      u64& wanted = context.bundle.sums.emplace_back();
      for (const ThreadState& thread : context.threads.states) wanted += thread.wanted[view].size();
    }
    co_await AtBarrier();
    const std::vector<u64> wanted = context.bundle.sums;
    if (std::ranges::none_of(wanted, std::identity())) break;
    for (std::size_t place = 0; place < views.size(); ++place) {
      if (wanted.at(place) != 0) co_await fetch_rows(context, views[place]);
    }
    call_again(context);
  }
  // Kept from tick to tick, they would grow into a copy of the table.
  for (const u32 view : views) context.state.views[view].forget_fetched();
}

}  // namespace lockstep::engine
