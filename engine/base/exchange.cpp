#include "engine/base/exchange.hpp"

#include <utility>

namespace lockstep::engine {

void Bundle::merge_numbers(const Bundle& other) {
  if (other.sums.size() != sums.size() || other.maxima.size() != maxima.size() || other.prefixed != prefixed) {
    throw std::runtime_error("slices disagree on what a barrier carries");
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += other.sums[i];
  for (std::size_t i = 0; i < maxima.size(); ++i) maxima[i] = std::max(maxima[i], other.maxima[i]);
}

u64 BundleReader::take(std::span<const u64>& numbers) {
  if (numbers.empty()) throw std::runtime_error("a barrier carried less than the plan needs");
  return std::exchange(numbers, numbers.subspan(1)).front();
}

void release(std::span<Bundle> bundles) {
  Bundle& total = bundles.front();
  if (total.prefixed > total.sums.size()) throw std::runtime_error("a barrier asks for prefixes of sums that it lacks");
  total.earlier.assign(total.prefixed, 0);
  for (Bundle& bundle : bundles.subspan(1)) {
    bundle.earlier.assign(total.sums.begin(), total.sums.begin() + total.prefixed);
    total.merge_numbers(bundle);
  }
  for (Bundle& bundle : bundles.subspan(1)) {
    bundle.sums = total.sums;
    bundle.maxima = total.maxima;
  }

  std::vector<std::pair<u32, Parcel>> sent;
  for (u32 from = 0; from < bundles.size(); ++from) {
    for (Parcel& parcel : std::exchange(bundles[from].parcels, {})) sent.emplace_back(from, std::move(parcel));
  }
  const auto take = [&](u32 to, Parcel parcel) { bundles[to].parcels.push_back(std::move(parcel)); };
  for (auto& [from, parcel] : sent) deliver(std::move(parcel), from, static_cast<u32>(bundles.size()), take);
}

}  // namespace lockstep::engine
