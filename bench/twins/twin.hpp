// What the plain twins share. A twin has the rules of one model as serial loops over arrays; see ../README.md.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "../peers/job.hpp"

namespace twin {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

/// Each file adds its own.
inline std::map<std::string, void (*)(const Job&)>& twins() {
  static std::map<std::string, void (*)(const Job&)> all;
  return all;
}

struct Twin {
  Twin(const char* name, void (*run)(const Job&)) noexcept { twins()[name] = run; }
};

/// SplitMix64.
class Random {
 public:
  u64 bits() {
    u64 z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
  }
  u32 below(u32 count) { return static_cast<u32>((bits() >> 32) * count >> 32); }
  float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-24F; }
  float uniform(float low, float high) { return low + (high - low) * uniform(); }
  double fine() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// In floats.
  float rough_normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

 private:
  u64 state_ = 1;
};

template <class T>
T wrap(T at, T side) {
  return at < 0 ? at + side : at >= side ? at - side : at;
}

/// A square grid inside a border, which repeats the opposite edges.
template <class T>
struct Torus {
  Torus(std::ptrdiff_t across, std::ptrdiff_t width)
      : side(across), border(width), stride(side + 2 * border), cells(stride * stride) {}

  T* line(std::ptrdiff_t y) { return &cells[(y + border) * stride + border]; }

  void repeat_edges() {
    for (std::ptrdiff_t y = 0; y < side; ++y) {
      T* const at = line(y);
      for (std::ptrdiff_t x = 0; x < border; ++x) {
        at[side + x] = at[x];
        at[-1 - x] = at[side - 1 - x];
      }
    }
    std::copy_n(line(side - border) - border, border * stride, cells.data());
    std::copy_n(line(0) - border, border * stride, line(side) - border);
  }

  std::ptrdiff_t side, border, stride;
  std::vector<T> cells;
};

/// A square torus of cells. `sort` puts items in order of cell, so that a row of three cells is one range.
template <class Item, class T>
class CellList {
 public:
  CellList(T side, T least_cell)
      : side_(side), across_(static_cast<int>(side / least_cell)), per_cell_(static_cast<T>(across_) / side) {}

  void sort(std::vector<Item>& items) {
    starts_.assign(static_cast<std::size_t>(across_) * across_ + 2, 0);
    cells_.resize(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      cells_[i] = axis(items[i].y) * across_ + axis(items[i].x);
      ++starts_[cells_[i] + 2];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    spare_.resize(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) spare_[starts_[cells_[i] + 1]++] = items[i];
    items.swap(spare_);
  }

  /// Calls `visit(begin, end, x, y)` for the items within `reach` along each axis, which is at most a cell. The point
  /// is given as those items see it across the seam.
  void around(T x, T y, T reach, auto visit) const {
    const int left = unwrapped(x - reach), right = unwrapped(x + reach);
    for (int row = unwrapped(y - reach), last = unwrapped(y + reach); row <= last; ++row) {
      const T seen_y = row < 0 ? y + side_ : row >= across_ ? y - side_ : y;
      const int* const line = &starts_[static_cast<std::size_t>(wrap(row, across_)) * across_];
      visit(line[std::max(left, 0)], line[std::min(right + 1, across_)], x, seen_y);
      if (left < 0) visit(line[across_ - 1], line[across_], x + side_, seen_y);
      if (right >= across_) visit(line[0], line[1], x - side_, seen_y);
    }
  }

 private:
  [[nodiscard]] int axis(T at) const { return std::min(static_cast<int>(at * per_cell_), across_ - 1); }
  [[nodiscard]] int unwrapped(T at) const { return at < 0 ? -1 : at >= side_ ? across_ : axis(at); }

  T side_;
  int across_;
  T per_cell_;
  std::vector<int> starts_, cells_;
  std::vector<Item> spare_;
};

/// Compressed rows of contacts.
struct Graph {
  /// Joins each pair both ways.
  Graph(u32 nodes, const std::vector<std::pair<u32, u32>>& pairs) : starts(nodes + 2), contacts(2 * pairs.size()) {
    for (const auto& [one, other] : pairs) {
      ++starts[one + 2];
      ++starts[other + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const auto& [one, other] : pairs) {
      contacts[starts[one + 1]++] = other;
      contacts[starts[other + 1]++] = one;
    }
  }

  std::vector<u32> starts, contacts;
};

}  // namespace twin
