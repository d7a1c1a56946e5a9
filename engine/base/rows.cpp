#include "lockstep/detail/rows.hpp"

#include <sys/mman.h>

#include <cstring>
#include <new>

#include "engine/base/scalar.hpp"

namespace lockstep::detail {
namespace {

constexpr std::size_t huge_page = 2 << 20;
/// See cpu.hpp.
constexpr std::size_t slack_bytes = 4 * line_bytes;
constexpr std::size_t max_rows = std::size_t{3} << 29;

std::byte* allocate(std::size_t bytes) {
  const bool is_large = bytes >= 16 * huge_page;
  const std::size_t alignment = is_large ? huge_page : line_bytes;
  void* const data = std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
  if (data == nullptr) throw std::bad_alloc();
  if (is_large) madvise(data, bytes, MADV_HUGEPAGE);  // It takes far fewer page faults to fill.
  return static_cast<std::byte*>(data);
}

/// Calls `visit(column, T{})` for each stored column that goes with a row.
void for_each_carried(const RowLayout& layout, auto&& visit) {
  for (u32 column = 0; column < layout.carried; ++column) {
    engine::visit_width(layout.columns[column].width, [&](auto word) { visit(column, word); });
  }
}

}  // namespace

void Rows::reallocate(std::size_t rows) {
  if (rows > max_rows)
    throw std::length_error("more than a billion rows lie in one row of cells, or were born at once");
  // An odd number of lines keeps columns out of each other's cache sets.
  const std::size_t capacity = (rows / line_bytes + 1) * line_bytes | line_bytes;
  Rows grown(*layout_);
  grown.data_.reset(allocate(capacity * layout_->row_bytes + slack_bytes));
  grown.capacity_ = static_cast<u32>(capacity);
  grown.size_ = size_;
  if (size_ != 0) {
    for_each_carried(*layout_, [&]<class T>(u32 c, T) { std::memcpy(grown[c], (*this)[c], sizeof(T) * size_); });
  }
  *this = std::move(grown);
}

void Rows::discard(u32 count) const {
  for_each_carried(*layout_, [&]<class T>(u32 c, T) {
    void* first = (*this)[c];
    std::size_t bytes = sizeof(T) * count;
    if (std::align(huge_page, huge_page, first, bytes) != nullptr)
      madvise(first, bytes / huge_page * huge_page, MADV_DONTNEED);
  });
}

void Rows::truncate(u32 size) {
  size_ = size;
  if (capacity_ > 1024 && size < capacity_ / 4) reallocate(size);
}

void Rows::append(const Rows& from, u32 first, u32 count) {
  if (count == 0) return;
  const u32 at = extend(count);
  for_each_carried(*layout_, [&]<class T>(u32 c, T) {
    if (c < from.layout_->carried) {
      std::copy_n(from.column<T>(c) + first, count, column<T>(c) + at);
    } else {
      std::fill_n(column<T>(c) + at, count, 0);
    }
  });
}

void Rows::append(const Rows& from, std::span<const u32> rows) {
  const u32 at = extend(rows.size());
  for_each_carried(*layout_, [&]<class T>(u32 c, T) {
    T* target = column<T>(c) + at;
    if (c >= from.layout_->carried) return static_cast<void>(std::fill_n(target, rows.size(), 0));
    const T* source = from.column<T>(c);
    for (const u32 row : rows) *target++ = source[row];
  });
}

void Rows::remove_unordered(std::span<const u32> rows, u32 columns) {
  for_each_carried(*layout_, [&]<class T>(u32 c, T) {
    if (c >= columns) return;
    T* values = column<T>(c);
    u32 last = size_;
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) values[*row] = values[--last];
  });
  truncate(size_ - static_cast<u32>(rows.size()));
}

void Rows::remove_ordered(std::span<const u32> rows, u32 columns) {
  for_each_carried(*layout_, [&]<class T>(u32 c, T) {
    T* const values = column<T>(c);
    for (std::size_t gap = 0; c < columns && gap < rows.size(); ++gap) {
      const u32 end = gap + 1 < rows.size() ? rows[gap + 1] : size_;
      std::copy(values + rows[gap] + 1, values + end, values + rows[gap] - gap);
    }
  });
  truncate(size_ - static_cast<u32>(rows.size()));
}

std::size_t Rows::packed_row_bytes() const {
  std::size_t bytes = 0;
  for_each_carried(*layout_, [&]<class T>(u32, T) { bytes += sizeof(T); });
  return bytes;
}

std::vector<std::byte> Rows::pack(u32 first, u32 count) const {
  std::vector<std::byte> bytes;
  bytes.reserve(packed_row_bytes() * count);
  for_each_carried(*layout_, [&]<class T>(u32 c, T) {
    const auto values = std::as_bytes(std::span(column<T>(c) + first, count));
    bytes.insert(bytes.end(), values.begin(), values.end());
  });
  return bytes;
}

void Rows::append_packed(std::span<const std::byte> bytes) {
  const std::size_t row_bytes = std::max<std::size_t>(packed_row_bytes(), 1);
  if (bytes.size() % row_bytes != 0) throw std::runtime_error("a block of rows does not fit its table");
  const std::size_t count = bytes.size() / row_bytes;
  if (count == 0) return;
  const u32 at = extend(count);
  for_each_carried(*layout_, [&]<class T>(u32 c, T) {
    std::memcpy(column<T>(c) + at, bytes.data(), sizeof(T) * count);
    bytes = bytes.subspan(sizeof(T) * count);
  });
}

}  // namespace lockstep::detail
