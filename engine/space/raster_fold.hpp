// Folds on a crowded grid. Rows are laid out by cell, so that a neighbour is a fixed step away and needs no test.
#pragma once

#include <map>

#include "engine/space/search.hpp"

namespace lockstep::engine {

/// Each thread has its own.
class RasterFold {
 public:
  RasterFold(const Geometry& geometry, Simd simd) : geometry_(&geometry), simd_(simd) {}

  /// Folds for all rows. It declines, with false, where a cell holds two rows or most cells hold none.
  bool fold(const SearchRequest& request, const Argument& argument, detail::FoldCall call);

 private:
  /// Some columns of a band of strips, with a value for each cell.
  struct Raster {
    std::vector<Scratch<u64>> buffers;
    std::vector<std::byte*> columns;

    void resize(std::size_t count, std::size_t cells);
  };

  /// Of one strip. The first runs are the long ones, one for each line of cells.
  struct Stencils {
    std::vector<detail::StencilRun> runs;
    std::vector<detail::StencilPoint> points;
    std::size_t inner_points = 0;  ///< Those of the long runs.
  };

  /// The rows of one strip.
  struct StripRows {
    const Rows* rows;
    const u32* columns;
    const i32* across;
    u32 begin, end;
    std::size_t cell;  ///< Where the strip starts in a raster.
  };

  bool find_band(const SearchRequest& request, CellRange strips);
  bool find_lines(const SearchRequest& request, bool are_own, CellRange strips, std::vector<StripRows>& lines) const;
  [[nodiscard]] bool is_inner(i32 strip) const { return strip >= reach_ && strip < geometry_->major().cells - reach_; }
  /// Lanes load empty cells too, and some past the end.
  [[nodiscard]] std::size_t cells_loaded() const {
    return geometry_->strip_key(band_.last - band_.first + 1) + detail::square_lanes;
  }
  template <class T>
  void scatter(std::span<const StripRows> lines, std::byte* raster, const auto& values_of) const;
  std::byte* all_occupied(std::size_t cells);
  void draw_occupancy(std::span<const StripRows> lines, std::byte*& raster);
  void draw(const TableInfo& table, std::span<const StripRows> lines, std::size_t slot, std::byte* raster) const;
  void draw_all(const SearchRequest& request);
  /// Draws the band that was last found, and folds for its own strips.
  void fold_band(const SearchRequest& request, const Argument& argument, detail::FoldCall call, CellRange strips,
                 std::size_t first_row);
  /// Folds for some strips that have the same stencils.
  void fold_strips(const SearchRequest& request, const Argument& argument, const detail::FoldCall& call,
                   CellRange strips, std::size_t first_result);
  const Stencils& stencils_of(const SearchRequest& request, i32 strip);
  void add_run(const SearchRequest& request, i32 strip, i32 line, i32 first, i32 count, Stencils& stencils) const;
  [[nodiscard]] bool are_full(std::span<const StripRows> lines) const;

  const Geometry* geometry_;
  Simd simd_;
  i32 reach_ = 0;
  bool is_square_ = false;  // Each inner cell meets just the eight or four around it, and all are taken.
  CellRange band_{0, 0};
  std::vector<StripRows> own_lines_, their_lines_;
  Raster own_, theirs_, results_;
  std::vector<std::byte> ones_;
  std::vector<std::byte*> strip_results_;
  std::map<std::tuple<i32, bool, i32>, Stencils> stencils_;  // By reach, whether the table is its own, and strip.
};

}  // namespace lockstep::engine
