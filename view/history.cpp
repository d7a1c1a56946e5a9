#include "view/history.hpp"

#include <cmath>

#include "engine/base/scalar.hpp"
#include "record/logs.hpp"

namespace lockstep::view {
namespace {

constexpr std::size_t most_periods = 1024;

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

// Each of these passes over a value that is missing.
double later(double earlier, double value) { return std::isnan(value) ? earlier : value; }
double lower(double a, double b) { return std::fmin(a, b); }
double higher(double a, double b) { return std::fmax(a, b); }

void merge_pairs(std::vector<double>& values, auto merge) {
  for (std::size_t pair = 0; pair < values.size() / 2; ++pair)
    values[pair] = merge(values[2 * pair], values[2 * pair + 1]);
  values.resize(values.size() / 2);
}

}  // namespace

void History::add(u64 tick, std::span<const u64> row) {
  if (!ticks.empty() && static_cast<double>(tick) <= ticks.back()) return;
  const bool opens = ticks.empty() || filled_ == period_;
  if (opens && ticks.size() == most_periods) halve();
  filled_ = opens ? 1 : filled_ + 1;
  (opens ? ticks.emplace_back() : ticks.back()) = static_cast<double>(tick);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    const double value =
        engine::is_missing(row, column) ? missing : engine::to_double(columns[column].scalar, &row[column]);
    auto& [last, low, high] = lines[column];
    if (opens) {
      for (std::vector<double>* values : {&last, &low, &high}) values->push_back(value);
    }
    last.back() = later(last.back(), value);
    low.back() = lower(low.back(), value);
    high.back() = higher(high.back(), value);
  }
}

void History::halve() {
  merge_pairs(ticks, later);
  for (auto& [last, low, high] : lines) {
    merge_pairs(last, later);
    merge_pairs(low, lower);
    merge_pairs(high, higher);
  }
  period_ *= 2;
}

void History::add_stored(const std::filesystem::path& directory, const record::Manifest& manifest) {
  record::LogReader log(directory, record::series_log);
  while (const auto row = log.next_series(manifest)) add(log.tick() - 1, *row);
}

}  // namespace lockstep::view
