#include "engine/space/raster_fold.hpp"

#include "engine/base/scalar.hpp"

namespace lockstep::engine {
namespace {

constexpr double longest_flat_reach = 16, longest_deep_reach = 2;
constexpr u64 most_cells_per_row = 4;

}  // namespace

void RasterFold::Raster::resize(std::size_t count, std::size_t cells) {
  buffers.resize(std::max(buffers.size(), count));
  columns.clear();
  for (Scratch<u64>& buffer : std::span(buffers).first(count))
    columns.push_back(reinterpret_cast<std::byte*>(buffer.reserve(cells)));
}

bool RasterFold::fold(const SearchRequest& request, const Argument& argument, detail::FoldCall call) {
  const bool is_flat = geometry_->dimensions == 2;
  if (!geometry_->has_unit_cells || request.radius > (is_flat ? longest_flat_reach : longest_deep_reach)) return false;
  const Axis& major = geometry_->major();
  const i32* const along = request.own.rows.column<i32>(request.own_table.x_column() + geometry_->major_axis);
  const CellRange strips{along[0] - major.first, along[request.own.rows.size() - 1] - major.first};
  if (geometry_->strip_key(strips.last - strips.first + 1) > most_cells_per_row * request.own.rows.size()) return false;
  reach_ = static_cast<i32>(request.radius);
  call.strip_cells = geometry_->strip_cells;
  call.is_cross = geometry_->neighbours == 4;
  call.is_transposed = geometry_->major_axis == 0;
  constexpr u32 fewest_strips_in_place = 6;
  const auto count = static_cast<u32>(strips.last - strips.first + 1);
  const auto is_square_at = [&](i32 strip) { return find_band(request, {strip, strip}) && is_square_; };
  const bool is_in_place = request.own_table.is_lattice() && count >= fewest_strips_in_place &&
                           request.own.rows.size() == u64{count} * call.strip_cells && is_square_at(strips.last) &&
                           is_square_at(strips.first);
  if (!(is_in_place || find_band(request, strips)) || !may_take(Shortcut::raster)) return false;
  if (!is_in_place) {
    fold_band(request, argument, call, strips, 0);
    return true;
  }
  // A full chunk is a raster as it lies, so only its first and last strips need one drawn.
  fold_band(request, argument, call, {strips.first, strips.first}, 0);
  const auto point_at_chunk = [&](Raster& raster, const std::vector<u32>& columns) {
    std::ranges::transform(columns, raster.columns.begin(), [&](u32 column) { return request.own.rows[column]; });
    raster.columns[detail::occupied_slot] = all_occupied(request.own.rows.size());
  };
  point_at_chunk(theirs_, request.columns_in(request.own));
  point_at_chunk(own_, request.search.own_columns);
  call.origin = call.strip_cells;
  fold_strips(request, argument, call, {strips.first + 1, strips.last - 1}, call.strip_cells);
  find_band(request, {strips.last, strips.last});
  fold_band(request, argument, call, {strips.last, strips.last}, own_lines_.front().begin);
  return true;
}

/// False if the rows in reach of these strips do not suit a raster.
bool RasterFold::find_band(const SearchRequest& request, CellRange strips) {
  const Axis& major = geometry_->major();
  is_square_ = false;
  band_ = {strips.first - reach_, strips.last + reach_};
  const CellRange seen =
      major.wraps ? band_ : CellRange{std::max(band_.first, 0), std::min(band_.last, major.cells - 1)};
  if (!find_lines(request, true, strips, own_lines_) || !find_lines(request, false, seen, their_lines_)) return false;
  if (geometry_->dimensions == 3) return are_full(own_lines_) && are_full(their_lines_);
  is_square_ = reach_ == 1 && geometry_->neighbours != 6 && &request.own_table == &request.theirs.table() &&
               are_full(their_lines_) && static_cast<u32>(geometry_->minor().cells) >= detail::square_lanes + 2 &&
               may_take(Shortcut::fixed_stencil);
  return true;
}

void RasterFold::fold_band(const SearchRequest& request, const Argument& argument, detail::FoldCall call,
                           CellRange strips, std::size_t first_row) {
  draw_all(request);
  const bool is_full = are_full(own_lines_);
  std::byte* const* const results = call.results;
  if (!is_full) {
    results_.resize(argument.results.size(), own_lines_.size() * call.strip_cells);
    call.results = results_.columns.data();
  }
  const i32 last_inner = std::min(geometry_->major().cells - reach_ - 1, strips.last);
  for (CellRange alike{strips.first, 0}; alike.first <= strips.last; alike.first = alike.last + 1) {
    alike.last = alike.first < reach_ ? alike.first : std::max(last_inner, alike.first);
    const auto number = static_cast<std::size_t>(alike.first - strips.first);
    call.origin = own_lines_[number].cell;
    fold_strips(request, argument, call, alike, first_row + number * call.strip_cells);
  }
  for (std::size_t field = 0; !is_full && field < argument.results.size(); ++field) {
    visit_width(width_of(argument.results[field].scalar), [&]<class T>(T) {
      const T* from = reinterpret_cast<const T*>(results_.columns[field]);
      T* const to = reinterpret_cast<T*>(results[field]);
      const i32 first = geometry_->minor().first;
      for (const StripRows line : own_lines_) {
        for (u32 row = line.begin; row < line.end; ++row) to[row] = from[line.across[row] - first];
        from += call.strip_cells;
      }
    });
  }
}

void RasterFold::fold_strips(const SearchRequest& request, const Argument& argument, const detail::FoldCall& call,
                             CellRange strips, std::size_t first_result) {
  strip_results_.clear();
  for (std::size_t field = 0; field < argument.results.size(); ++field)
    strip_results_.push_back(call.results[field] + first_result * width_of(argument.results[field].scalar));
  const Stencils& stencils = stencils_of(request, strips.first);
  const auto lines = static_cast<std::size_t>(geometry_->middle().cells);
  detail::StencilRun square = stencils.runs.front();
  square.is_square = true;
  detail::FoldCall part = call;
  part.own = own_.columns.data();
  part.theirs = theirs_.columns.data();
  part.results = strip_results_.data();
  part.strips = static_cast<u32>(strips.last - strips.first + 1);
  part.runs = {is_square_ && is_inner(strips.first) ? &square : stencils.runs.data(), lines};
  part.points = stencils.points.data();
  part.simd = simd_;
  argument.fold(part);
  // Spare lanes have written over the single cells at the edges, which now get their own results.
  part.runs = std::span(stencils.runs).subspan(lines);
  part.points += stencils.inner_points;
  part.simd = Simd::none;
  if (!part.runs.empty()) argument.fold(part);
}

bool RasterFold::are_full(std::span<const StripRows> lines) const {
  const u32 width = geometry_->strip_cells;
  return std::ranges::all_of(lines, [=](const StripRows& line) { return line.end - line.begin == width; });
}

bool RasterFold::find_lines(const SearchRequest& request, bool are_own, CellRange strips,
                            std::vector<StripRows>& lines) const {
  const Chunk& own = request.own;
  const TableInfo& table = are_own ? request.own_table : request.theirs.table();
  const i32 cells = geometry_->major().cells;
  lines.clear();
  u64 total = 0;
  for (i32 unwrapped = strips.first; unwrapped <= strips.last; ++unwrapped) {
    const i32 strip = unwrapped >= 0 && unwrapped < cells ? unwrapped : (unwrapped % cells + cells) % cells;
    const u64 key = geometry_->strip_key(strip);
    const bool is_own = &table == &request.own_table && key >= own.index.low && key < own.index.high;
    const Chunk& chunk = is_own ? own : request.theirs.holder(strip);
    const std::vector<u32>& columns = are_own ? request.search.own_columns : request.columns_in(chunk);
    const StripRows line{&chunk.rows,
                         columns.data(),
                         chunk.rows.column<i32>(columns[geometry_->minor_axis]),  // They begin with x, y and z.
                         chunk.index.rank(key),
                         chunk.index.rank(geometry_->strip_key(strip + 1)),
                         geometry_->strip_key(unwrapped - band_.first)};
    const auto count_shared = [line] {
      u32 shared = 0;
      for (std::size_t row = line.begin + 1; row < line.end; ++row)
        shared += line.across[row] == line.across[row - 1] ? 1 : 0;
      return shared;
    };
    if (!table.is_lattice() && (geometry_->dimensions == 3 || vectorised(simd_, count_shared) != 0)) return false;
    lines.push_back(line);
    total += line.end - line.begin;
  }
  return geometry_->strip_key(strips.last - strips.first + 1) <= most_cells_per_row * total;
}

/// `values_of(line)` gives the value of each of a line's rows.
template <class T>
void RasterFold::scatter(std::span<const StripRows> lines, std::byte* raster, const auto& values_of) const {
  // Lanes that are not looking still load, so each bool must be one.
  const std::size_t drawn = are_full(lines) ? lines.size() * geometry_->strip_cells : 0;
  const std::size_t after = lines.front().cell + drawn;
  std::memset(raster, 0, lines.front().cell * sizeof(T));
  std::memset(raster + after * sizeof(T), 0, (cells_loaded() - after) * sizeof(T));
  const u32 width = geometry_->strip_cells;
  const i32 first = geometry_->minor().first;
  for (std::size_t place = 0; place < lines.size(); ++place) {
    const StripRows line = lines[place];
    const auto value = values_of(line);
    T* const to = reinterpret_cast<T*>(raster) + line.cell;
    if (line.end - line.begin == width) {
      std::size_t count = width;  // Full lines that follow each other in a chunk are copied as one.
      for (; drawn != 0 && place + 1 < lines.size() && lines[place + 1].rows == line.rows &&
             lines[place + 1].begin == line.begin + count;
           ++place)
        count += width;
      const auto copy = [=](T* out) {
        for (std::size_t cell = 0; cell < count; ++cell) out[cell] = value(line.begin + cell);
      };
      vectorised(simd_, copy, to);
    } else {
      for (u32 row = line.begin; row < line.end; ++row) to[line.across[row] - first] = value(row);
    }
  }
}

std::byte* RasterFold::all_occupied(std::size_t cells) {
  ones_.resize(std::max(ones_.size(), cells), std::byte{1});
  return ones_.data();
}

void RasterFold::draw_occupancy(std::span<const StripRows> lines, std::byte*& raster) {
  if (are_full(lines)) {  // Points never lead outside the lines.
    raster = all_occupied(cells_loaded());
    return;
  }
  scatter<u8>(lines, raster, [](const StripRows& /*line*/) { return [](std::size_t /*row*/) { return u8{1}; }; });
}

void RasterFold::draw(const TableInfo& table, std::span<const StripRows> lines, std::size_t slot,
                      std::byte* raster) const {
  visit_width(table.layout.columns[lines.front().columns[slot]].width, [&]<class T>(T) {
    scatter<T>(lines, raster, [slot](const StripRows& line) {
      return [from = line.rows->column<T>(line.columns[slot])](std::size_t row) { return from[row]; };
    });
  });
}

void RasterFold::draw_all(const SearchRequest& request) {
  const std::vector<u32>& theirs = request.search.live_columns;
  const std::vector<u32>& own = request.search.own_columns;
  theirs_.resize(theirs.size(), cells_loaded());
  own_.resize(own.size(), cells_loaded());
  draw_occupancy(their_lines_, theirs_.columns[detail::occupied_slot]);
  const bool sees_presences = std::ranges::any_of(request.search.presences, std::identity());
  for (std::size_t slot = sees_presences ? detail::their_presences_slot : detail::their_fixed_slots;
       slot < theirs.size(); ++slot)
    draw(request.theirs.table(), their_lines_, slot, theirs_.columns[slot]);

  const bool is_own_table = &request.own_table == &request.theirs.table();
  if (is_own_table) {
    own_.columns[detail::occupied_slot] = theirs_.columns[detail::occupied_slot];
  } else {
    draw_occupancy(own_lines_, own_.columns[detail::occupied_slot]);
  }
  for (std::size_t slot = detail::their_fixed_slots; slot < own.size(); ++slot) {
    const auto drawn = std::find(theirs.begin() + detail::their_fixed_slots, theirs.end(), own[slot]);
    if (is_own_table && drawn != theirs.end()) {
      own_.columns[slot] = theirs_.columns[static_cast<std::size_t>(drawn - theirs.begin())];
    } else {
      draw(request.own_table, own_lines_, slot, own_.columns[slot]);
    }
  }
}

// Each cell near an edge has a run of its own, since the edge hides some of its neighbours or changes their order.
const RasterFold::Stencils& RasterFold::stencils_of(const SearchRequest& request, i32 strip) {
  Stencils& stencils =
      stencils_[{reach_, &request.own_table == &request.theirs.table(), is_inner(strip) ? reach_ : strip}];
  if (!stencils.runs.empty()) return stencils;
  const i32 cells = geometry_->minor().cells;
  const i32 first = std::min(reach_, cells - 1), inner = std::max(cells - 2 * reach_, 1);
  const i32 lines = geometry_->middle().cells;
  for (i32 line = 0; line < lines; ++line) add_run(request, strip, line, first, inner, stencils);
  stencils.inner_points = stencils.points.size();
  for (i32 line = 0; line < lines; ++line) {
    for (i32 cell = 0; cell < first; ++cell) add_run(request, strip, line, cell, 1, stencils);
    for (i32 cell = first + inner; cell < cells; ++cell) add_run(request, strip, line, cell, 1, stencils);
  }
  return stencils;
}

void RasterFold::add_run(const SearchRequest& request, i32 strip, i32 line, i32 first, i32 count,
                         Stencils& stencils) const {
  const Geometry& geometry = *geometry_;
  const bool is_own_table = &request.own_table == &request.theirs.table();
  const detail::Metric<i32> metric = geometry.metric<i32>(reach_);
  const std::size_t before = stencils.points.size();
  const auto start = static_cast<i64>(geometry.line_key(0, line)) + first;
  geometry.major().for_each_within(strip, reach_, [&](i32 other_strip, i32 along) {
    geometry.middle().for_each_within(line, reach_, [&](i32 other_line, i32 between) {
      geometry.minor().for_each_within(first, reach_, [&](i32 cell, i32 across) {
        std::array<i32, 3> way{};
        way[geometry.major_axis] = along;
        way[geometry.middle_axis] = between;
        way[geometry.minor_axis] = across;
        const Offset<i32, 3> offset{way[0], way[1], way[2]};
        const bool is_itself = is_own_table && other_strip == strip && other_line == line && cell == first;
        if (is_itself || !metric.reaches<true>(offset)) return;
        const auto met = static_cast<i64>(geometry.line_key(0, other_line)) + cell;
        stencils.points.push_back({i64{along} * geometry.strip_cells + met - start, offset});
      });
    });
  });
  stencils.runs.push_back(
      {static_cast<u32>(start), static_cast<u32>(count), static_cast<u32>(stencils.points.size() - before)});
}

}  // namespace lockstep::engine
