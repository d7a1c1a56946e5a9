// A growable block of rows, stored column by column.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "lockstep/detail/simd.hpp"

namespace lockstep::detail {

/// Where each column lies. A column of width 0 takes no room and is never copied.
struct RowLayout {
  struct Column {
    u32 width = 0;
    u32 offset = 0;  ///< The summed widths of the columns before it.
  };
  std::vector<Column> columns;
  u32 carried = 0;  ///< The leading columns that go with a row when it moves.
  u32 row_bytes = 0;

  void add(u32 width) {
    columns.push_back({width, row_bytes});
    row_bytes += width;
  }
};

/// Where one part of a table lies: its first column, and its first bit among a row's presences.
struct PartPlace {
  u32 column = 1, bit = 0;
};

class Rows {
 public:
  Rows() = default;
  explicit Rows(const RowLayout& layout) : layout_(&layout) {}

  [[nodiscard]] const RowLayout& layout() const { return *layout_; }
  [[nodiscard]] u32 size() const { return size_; }
  [[nodiscard]] std::byte* operator[](std::size_t column) const {
    return data_.get() + std::size_t{layout_->columns[column].offset} * capacity_;
  }
  template <class T>
  [[nodiscard]] T* column(std::size_t index) const {
    return reinterpret_cast<T*>((*this)[index]);
  }
  [[nodiscard]] Id* ids() const { return reinterpret_cast<Id*>(data_.get()); }

  /// Adds rows with no values yet, and returns the first.
  u32 extend(std::size_t count) {
    if (size_ + count > capacity_) reallocate((size_ + count) * 3 / 2);
    const u32 first = size_;
    size_ += static_cast<u32>(count);
    return first;
  }
  /// Makes room for this many rows in all, and only a little more.
  void reserve(std::size_t rows) {
    if (rows > capacity_) reallocate(rows + rows / 16);
  }
  void clear() { size_ = 0; }
  /// Keeps the first rows, and gives back memory if most of it is now idle.
  void truncate(u32 size);

  /// Gives back the memory of the first rows, which must not be read again.
  void discard(u32 count) const;

  void append(const Rows& from, u32 first, u32 count);
  void append(const Rows& from, std::span<const u32> rows);
  // In these two, `rows` ascends, and only the first `columns` columns move.
  /// Fills the gaps with the last rows.
  void remove_unordered(std::span<const u32> rows, u32 columns);
  /// Closes the gaps.
  void remove_ordered(std::span<const u32> rows, u32 columns);

  /// Bytes in the carried columns of one row.
  [[nodiscard]] std::size_t packed_row_bytes() const;
  /// The carried columns of some rows, one column after another.
  [[nodiscard]] std::vector<std::byte> pack(u32 first, u32 count) const;
  void append_packed(std::span<const std::byte> bytes);

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };
  void reallocate(std::size_t rows);

  const RowLayout* layout_ = nullptr;
  std::unique_ptr<std::byte, Free> data_;
  u32 size_ = 0;
  u32 capacity_ = 0;
};

}  // namespace lockstep::detail
