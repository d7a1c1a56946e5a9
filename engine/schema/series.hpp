// The series has a row for each tick: the bits of each column's value, and then words with a bit for each column that
// is missing. A measure is missing if no system added to it in that tick, or if it is a Min or Max of nothing.
#pragma once

#include <span>
#include <vector>

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// Each table's count, each presence table's, and then the model's measures.
std::vector<Field> series_columns(const Schema& schema);

/// The words in a row.
constexpr std::size_t series_width(std::size_t columns) { return columns + (columns + 63) / 64; }
/// The columns in a row of so many words.
constexpr std::size_t columns_in(std::size_t width) { return width - (width + 64) / 65; }

inline bool is_missing(std::span<const u64> row, std::size_t column) {
  return (row[columns_in(row.size()) + column / 64] >> (column % 64) & 1) != 0;
}

inline void set_missing(std::span<u64> row, std::size_t column) {
  row[columns_in(row.size()) + column / 64] |= u64{1} << (column % 64);
}

/// A row as it is stored: without its last words, if nothing is missing.
std::span<const u64> stored_row(std::span<const u64> row);
/// Undoes that. False if it is not a row of so many columns.
[[nodiscard]] bool restore_row(std::vector<u64>& row, std::size_t columns);

}  // namespace lockstep::engine
