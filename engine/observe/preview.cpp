#include "engine/observe/preview.hpp"

#include <cmath>

#include "lockstep/maths.hpp"

namespace lockstep::engine {
namespace {

constexpr double most_points = 40'000, most_cells = 70'000;
constexpr double usual_bytes = 4 << 20;
/// A table may have grown much since its stride was chosen.
constexpr std::size_t most_sampled_bytes = 12 << 20;

}  // namespace

void Preview::add(Parcel parcel) {
  if (parcel.kind == Parcel::Kind::rows) {
    row_bytes_ += parcel.bytes.size();
    if (row_bytes_ > most_sampled_bytes) return;
  }
  parcels.push_back(std::move(parcel));
}

std::vector<u64> sampling_strides(const Schema& schema, std::span<const u64> series, double share) {
  const bool has_map = std::ranges::any_of(schema.tables, &TableInfo::in_space);
  std::vector<u64> strides;
  for (const TableInfo& table : schema.tables) {
    const auto rows = static_cast<double>(strides.size() < series.size() ? series[strides.size()] : table.count);
    const double affordable = usual_bytes / table.state_layout.row_bytes / static_cast<double>(schema.tables.size());
    const double excess = std::max(
        rows / std::max(share * std::min(affordable, table.is_lattice() ? most_cells : most_points), 1.0), 1.0);
    // Powers of two, so that a table that grows a little shows the same entities.
    u64 stride = std::bit_ceil(static_cast<u64>(std::ceil(table.is_network() ? std::sqrt(excess) : excess)));
    if (table.is_lattice())
      stride =
          static_cast<u64>(std::ceil(table.geometry->dimensions == 2 ? std::sqrt(excess) : math::pow(excess, 1 / 3.0)));
    if (table.is_network()) {
      const auto is_drawn = [&](u32 end) {
        return schema.tables[end].in_space() && schema.tables[end].domain == schema.tables[table.ends[0]].domain;
      };
      strides.push_back(std::ranges::all_of(table.ends, is_drawn) ? stride : 0);
    } else {
      strides.push_back(table.has_entities() && table.in_space() == has_map ? stride : 0);
    }
  }
  return strides;
}

void append_sampled(const TableInfo& table, const Rows& rows, u64 stride, Simd simd, RowFinder& finder, Rows& sample) {
  if (stride == 0 || rows.size() == 0) return;
  if (!table.is_lattice()) {
    const auto is_kept = [ids = rows.ids(), others = rows.column<Id>(table.is_network() ? 1 : 0),
                          stride](std::size_t row) {
      return ((detail::mix(ids[row]) | detail::mix(others[row])) & (stride - 1)) == 0;
    };
    return sample.append(rows, finder(simd, rows.size(), is_kept));
  }
  // In doubles, since integers do not divide in vector lanes.
  const auto divides = [step = static_cast<double>(stride)](i32 value) {
    return static_cast<i32>(value / step) * step == value;
  };
  const i32* const x = rows.column<i32>(table.x_column());
  const i32* const y = rows.column<i32>(table.x_column() + 1);
  const i32* const z = rows.column<i32>(table.x_column() + table.geometry->dimensions - 1);
  sample.append(rows, finder(simd, rows.size(),
                             [=](std::size_t row) { return divides(x[row]) && divides(y[row]) && divides(z[row]); }));
}

}  // namespace lockstep::engine
