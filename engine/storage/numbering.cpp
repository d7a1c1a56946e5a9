#include "engine/storage/numbering.hpp"

namespace lockstep::engine {
namespace {

constexpr u64 most_numbers = u64{3} << 29;

}  // namespace

void Numbering::add_block(std::size_t size) {
  if (starts_.back() + size > most_numbers)
    throw std::length_error("over 1.6 billion rows that are read or added to lie in one process; use more workers");
  starts_.push_back(starts_.back() + static_cast<u32>(size));
  range_.blank = static_cast<i32>(starts_.back());
}

Numbering::Numbering(u64 low, std::span<const u32> sizes) {
  for (const u32 size : sizes) add_block(size);
  range_.low = low;
  range_.span = starts_.back();
}

Numbering::Numbering(std::span<const std::span<const u64>> blocks, Simd simd) {
  u64 low = ~u64{0}, high = 0;
  for (const std::span<const u64> keys : blocks) {
    add_block(keys.size());
    if (keys.empty()) continue;
    const auto [least, most] = extremes(simd, keys.data(), keys.size());
    low = std::min(low, least);
    high = std::max(high, most);
  }
  if (size() == 0) return;
  constexpr u64 most_gaps_per_row = 8, spare_gaps = 1U << 16;
  const bool is_dense = high - low < std::min(most_gaps_per_row * starts_.back() + spare_gaps, most_numbers);
  rows_.assign(is_dense ? high - low + 2 : 1, size());
  range_ = {low, rows_.size() - 1, rows_.data(), size()};
  if (!is_dense) hashed_.reserve(starts_.back());
  for (i32 row = 0; const std::span<const u64> keys : blocks) {
    if (is_dense) {
      for (const u64 key : keys) rows_[key - low] = row++;
    } else {
      for (const u64 key : keys) hashed_.insert(key, row++);
    }
  }
}

Numbering::Blocks::Blocks(const Numbering& numbering)
    : starts_(numbering.starts_.data()),
      shift_(static_cast<int>(std::bit_width(numbering.starts_.back() / numbering.starts_.size() / 2))) {
  u32 block = 0;
  for (u64 number = 0; number < numbering.starts_.back(); number += u64{1} << shift_) {
    while (number >= starts_[block + 1]) ++block;
    likely_.push_back(block);
  }
}

}  // namespace lockstep::engine
