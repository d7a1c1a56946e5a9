// Neighbour search. It looks only where the index says it must, and finds what comparing all pairs would.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/space/halo.hpp"

namespace lockstep::engine {

/// Who is looking, and at what.
struct SearchRequest {
  const TableInfo& own_table;
  const Chunk& own;
  const Halo& theirs;
  const SearchInfo& search;
  double radius;

  /// A fold is over before its function writes the own chunk, and so needs no snapshot of that.
  [[nodiscard]] const std::vector<u32>& columns_in(const Chunk& chunk) const {
    return search.folds && &chunk == &own ? search.live_columns : search.their_columns;
  }
};

/// Serves one Near parameter on one thread.
class NearSearch {
 public:
  NearSearch(const Geometry& geometry, Simd simd) : geometry_(&geometry), simd_(simd) {}

  /// Finds the neighbours of the first few of `rows`, as many as keeps memory bounded, and returns how many.
  u32 find(const SearchRequest& request, std::span<const u32> rows);
  /// Makes a square search ready for a prescan. False if the lattice has a hole in reach.
  bool find_strips(const SearchRequest& request);
  [[nodiscard]] detail::Hits* hits() { return &result_; }

 private:
  static constexpr std::size_t most_hits = 1U << 15;

  /// Eight candidates from `row`, for one searcher.
  struct Batch {
    u32 ordinal, row;
  };

  /// A way along one axis of a lattice: how many places on in memory, and the shortest offset.
  struct Step {
    i32 places;
    double offset;
  };
  /// A strip of a lattice that is within reach.
  struct Line {
    detail::Hit start;
    Step step;
  };

  /// A neighbour, and what ranks it among the nearest.
  struct Candidate {
    double distance, length;
    Id id;
    detail::Hit hit;
    double depth;
  };

  template <class T>
  class Run;
  template <class T>
  class RowRun;

  u32 find_row_by_row(const SearchRequest& request, std::span<const u32> rows);
  void begin(const SearchRequest& request);
  /// What a Hit in this chunk points to.
  const std::byte* const* columns_of(const SearchRequest& request, const Chunk& chunk);
  u32 find_in_own_cells(const SearchRequest& request, std::span<const u32> rows);
  /// It stops at a row that has a hole of the lattice in reach.
  u32 find_on_lattice(const SearchRequest& request, std::span<const u32> rows);
  /// A hit for the first cell of a strip of the lattice, unless the strip has a hole.
  std::optional<detail::Hit> start_of(const SearchRequest& request, i32 strip);
  /// The cells of a strip that are within reach of one, in order.
  const std::vector<Step>& steps_from(i32 cell, i32 reach);
  void add_square(const SearchRequest& request, i32 cell, i32 reach);

  const Geometry* geometry_;
  Simd simd_;
  detail::Hits result_;
  std::size_t found_count_ = 0;
  Scratch<detail::Hit> found_, sorted_;
  Scratch<u32> finders_;  // The ordinal of the row that each was found for.
  std::vector<u32> starts_;
  Scratch<u32> ends_, shifts_;
  std::vector<const Chunk*> chunks_;  // Those that have been met, and their columns.
  std::deque<std::vector<const std::byte*>> columns_;
  std::vector<Candidate> candidates_;
  Scratch<double> depths_;
  double likely_radius_ = 0;  // That of the last row's nearest. No result depends on it.
  std::vector<Line> lines_;
  std::map<std::pair<i32, i32>, std::vector<Step>> steps_;  // By reach and cell. The inner cells share one entry.
  Scratch<u64> places_;
  RowFinder finder_;
  CountingSort counting_sort_;
  Scratch<Batch> batches_;
  Scratch<u64> within_;  // For each of those, a byte for each candidate, which is 1 if it is within reach.
  std::array<Scratch<double>, 2> positions_;
  Scratch<i32> strips_, first_strips_, last_strips_, first_cells_, last_cells_;
};

/// Serves the folds of one thread.
class FoldSearch {
 public:
  FoldSearch(const Geometry& geometry, Simd simd) : geometry_(&geometry), simd_(simd) {}

  /// Folds for at least the listed rows, or without a list for all. `call` brings the results and bindings.
  void fold(const SearchRequest& request, const std::span<const u32>* listed, void (*loop)(const detail::FoldCall&),
            detail::FoldCall call);
  /// Folds for each of these rows by itself, over the hits that a Near search has found for it.
  void fold_hits(const SearchRequest& request, std::span<const u32> rows, const detail::Hits& hits,
                 void (*loop)(const detail::FoldCall&), detail::FoldCall call);

 private:
  struct Line {
    const Chunk* chunk;
    u64 key;
  };

  template <class T>
  class Run;

  const Geometry* geometry_;
  Simd simd_;
  std::vector<Line> lines_;
  std::vector<const std::byte*> their_columns_;
  std::vector<std::byte*> own_columns_;
  std::vector<detail::LaneGroup> groups_;
  std::vector<detail::CandidateRange> ranges_;
};

}  // namespace lockstep::engine
