#include <fmt/format.h>

#include "engine/base/scalar.hpp"
#include "engine/call/job.hpp"

namespace lockstep::engine {

namespace {

SearchRequest request_of(const Job& job, const SearchInfo& search) {
  LOCKSTEP_ASSERT(job.chunk->settled);
  return {job.table(), *job.chunk, *job.state.halos[search.table], search, job.function.radius};
}

void fold(const Job& job, const SearchInfo& search, const std::span<const u32>* rows, FoldSearch& folder) {
  const auto& [argument, subject, inner] = job.function.parameters[search.parameter];
  ThreadState& thread = job.thread;
  thread.fold_results.clear();
  for (u32 field = 0; field < argument->results.size(); ++field)
    thread.fold_results.push_back(job.temporary(search.first_result + field));
  thread.fold_bindings.clear();
  for (u32 place = 0; place < inner.size(); ++place) {
    const std::byte* rules = inner[place] == none ? nullptr : job.state.schema.spec.rules[inner[place]].bytes.data();
    thread.fold_bindings.push_back({const_cast<std::byte*>(rules), search.presences[place]});
  }
  const detail::FoldCall call{.results = thread.fold_results.data(),
                              .bindings = thread.fold_bindings.data(),
                              .required_presences = search.required_presences};
  const SearchRequest request = request_of(job, search);
  if (search.goes_row_by_row()) {
    const std::vector<u32> visited = rows == nullptr ? visited_from(job, 0) : std::vector(rows->begin(), rows->end());
    NearSearch& near = job.searchers().near[search.parameter];
    for (std::span left(visited); !left.empty();) {
      const u32 served = near.find(request, left);
      folder.fold_hits(request, left.first(served), *near.hits(), argument->fold, call);
      left = left.subspan(served);
    }
    return;
  }
  const bool is_done = rows == nullptr && job.searchers().raster.fold(request, *argument, call);
  if (!is_done) folder.fold(request, rows, argument->fold, call);
}

/// Lanes take turns, and some are for rows that are not selected. So to find who threw, rows fold one at a time.
bool fold_one_by_one(const Job& job, const SearchInfo& search) {
  FoldSearch scalar(*job.table().geometry, Simd::none);
  for (const u32 row : visited_from(job, 0)) {
    const std::span<const u32> one(&row, 1);
    try {
      fold(job, search, &one, scalar);
    } catch (...) {
      fail(job, Failure::Part::fold, place_of(job, row), current_message());
      return false;
    }
  }
  return true;
}

}  // namespace

bool check_radii(const Job& job) {
  const u32 column = job.instance.searches.empty() ? none : job.instance.searches.front().radius_column;
  if (column == none) return true;
  const Scalar scalar = job.table().columns[column].scalar;
  // So that a float can hold a bound such as 0.1.
  const double largest =
      std::max(job.function.radius, scalar == Scalar::f32 ? static_cast<float>(job.function.radius) : 0.0);
  for (const u32 row : visited_from(job, 0)) {
    const double radius = to_double(scalar, job.table().cell(*job.rows, column, row));
    if (radius >= 0 && radius <= largest) continue;
    fail(job, Failure::Part::fold, place_of(job, row),
         fmt::format("its radius is {}, but must be from 0 to {}, as within() says", radius, job.function.radius));
    return false;
  }
  return true;
}

bool fold_neighbours(const Job& job) {
  return std::ranges::all_of(job.instance.searches, [&](const SearchInfo& search) {
    try {
      if (job.function.parameters[search.parameter].argument->use == Use::fold)
        fold(job, search, job.listed(), job.searchers().folder);
      return true;
    } catch (...) {
      current_message();
      return fold_one_by_one(job, search);
    }
  });
}

// A node's contacts take two reads that miss the cache, so each is started for all rows before any is awaited.
std::span<const u32> prefetch_contacts(const Job& job, std::span<const u32> rows) {
  constexpr std::size_t most_rows = 2048;
  if (!may_take(Shortcut::row_prefetch)) return rows;
  rows = rows.first(std::min(rows.size(), most_rows));
  for (std::size_t index = 0; index < job.function.parameters.size(); ++index) {
    if (job.function.parameters[index].argument->use != Use::contacts) continue;
    detail::Adjacency& network = job.thread.networks[index];
    const Id* const ids = job.rows->ids();
    for (const u32 row : rows) {
      if (ids[row] - network.first >= network.count) find_contacts(network, ids[row]);
      if (ids[row] - network.first < network.count) touch(network.starts + (ids[row] - network.first));
    }
    // The less a loop does between its loads, the more of them overlap.
    const auto touch_lists = [&](auto touch_edge) {
      for (const u32 row : rows) {
        const std::span<const Id> contacts = contacts_of(network, ids[row]);
        if (contacts.empty()) continue;
        touch_edge(&contacts.front());
        touch_edge(&contacts.back());
      }
    };
    touch_lists([](const Id* target) { touch(target); });
    for (u32 column = 2; network.rows != nullptr && column < network.rows->layout().carried; ++column) {
      touch_lists([&, values = (*network.rows)[column],
                   width = network.rows->layout().columns[column].width](const Id* target) {
        touch(values + static_cast<std::size_t>(target - network.targets) * width);
      });
    }
  }
  return rows;
}

bool prepare_stencils(const Job& job) {
  for (const SearchInfo& search : job.instance.searches) {
    if (job.function.parameters[search.parameter].argument->use != Use::near) continue;
    const bool is_ready = job.state.schema.is_square_search(job.instance.table, search, job.function.radius) &&
                          may_take(Shortcut::fixed_stencil) &&
                          job.searchers().near[search.parameter].find_strips(request_of(job, search));
    if (!is_ready) return false;
  }
  const Geometry& geometry = *job.table().geometry;
  const i32* const along = job.rows->column<i32>(job.table().x_column() + geometry.major_axis);
  job.call.strip_cells = static_cast<u32>(geometry.minor().cells);
  job.call.starts_at_edge = along[0] == geometry.major().first;
  job.call.ends_at_edge = along[job.rows->size() - 1] == geometry.major().first + geometry.major().cells - 1;
  return true;
}

std::span<const u32> find_neighbours(const Job& job, std::span<const u32> rows) {
  for (const SearchInfo& search : job.instance.searches) {
    if (job.function.parameters[search.parameter].argument->use == Use::near)
      rows = rows.first(job.searchers().near[search.parameter].find(request_of(job, search), rows));
  }
  return rows;
}

}  // namespace lockstep::engine

std::span<const lockstep::Id> lockstep::detail::find_contacts(Adjacency& network, Id node) {
  if (network.lists != nullptr) {
    const auto& lists = *static_cast<const engine::View*>(network.lists);
    const KeyRange& nodes = lists.numbering->range();
    network.first = nodes.low;
    network.count = nodes.rows == nullptr ? nodes.span : 0;
    network.starts = lists.list_starts.data();
    network.rows = &lists.rows;
    network.targets = lists.rows.column<Id>(1);
    const u32* const start = network.starts + lists.numbering->find(node);
    return {network.targets + start[0], network.targets + start[1]};
  }
  const auto& edges = *static_cast<const engine::Store*>(network.edges);
  const engine::Chunk& chunk = edges[edges.chunk_for(node)];
  network.first = chunk.index.low;
  network.count = chunk.index.high - chunk.index.low;
  network.starts = chunk.index.starts.data();
  network.rows = &chunk.rows;
  network.targets = chunk.rows.column<Id>(1);
  const auto [first, end] = chunk.rows_with_id(node);
  return {chunk.rows.column<Id>(1) + first, end - first};
}
