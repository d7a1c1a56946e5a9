#include "engine/storage/partition.hpp"

#include "engine/base/errors.hpp"

namespace lockstep::engine {
namespace {

u64 cell_count(const Geometry* space) { return space == nullptr ? 0 : space->strip_key(space->major().cells); }

u64 fraction_of(u64 whole, u64 part, u64 parts) {
  return static_cast<u64>(static_cast<__uint128_t>(whole) * part / parts);
}

}  // namespace

u64 key_of(const TableInfo& table, const Rows& rows, u32 row) {
  return with_keys(table, rows, [row](auto key) { return key(row); });
}

u64 align_cut(const Schema& schema, u32 domain, u64 key) {
  const Geometry* const space = schema.geometry_of(domain);
  return space == nullptr ? key : space->strip_key(space->strip_from(key));
}

void Partition::check(const Schema& schema) const {
  bool fits = cuts.size() == schema.domains;
  for (u32 domain = 0; fits && domain < cuts.size(); ++domain) {
    const std::vector<u64>& line = cuts[domain];
    fits = line.size() >= 2 && line.size() == cuts.front().size() && line.front() == 0 && line.back() == end &&
           std::ranges::is_sorted(line) &&
           std::all_of(line.begin(), line.end() - 1, [&](u64 cut) { return cut == align_cut(schema, domain, cut); });
  }
  if (!fits) throw std::runtime_error("the slice boundaries do not fit the model");
}

void IntervalGuide::follow(std::span<const u64> bounds) {
  const u64 high = bounds.end()[-2];
  low_ = std::min(std::max<u64>(bounds[1], 1) - 1, high);
  shift_ = static_cast<u64>(std::bit_width((high - low_) / (4 * bounds.size())));
  slots_.resize(((high - low_) >> shift_) + 1);
  for (u64 slot = 0; slot < slots_.size(); ++slot)
    slots_[slot] = Partition::interval_of(bounds, low_ + (slot << shift_));
}

Origin::Origin(const Schema& schema, Id free) : first_free(free), next_id(free) {
  for (const TableInfo& table : schema.tables) {
    first_ids.push_back(next_id);
    if (!table.loaded) next_id += table.count;
  }
  if (first_free > id_limit || next_id > id_limit) refuse("the loaded ids leave no room for new ones below 2^63");
}

void sample_rows(const Schema& schema, u32 table, const Rows& rows, u64 wanted, std::vector<Sample>& samples) {
  const TableInfo& info = schema.tables[table];
  const u64 count = std::min<u64>(rows.size(), wanted);
  for (u64 sample = 0; sample < count; ++sample) {
    const auto row = static_cast<u32>(fraction_of(rows.size(), 2 * sample + 1, 2 * count));
    samples.push_back({info.domain, key_of(info, rows, row), rows.size() / static_cast<double>(count)});
  }
}

void sample_generated(const Schema& schema, const Origin& origin, u64 wanted, std::vector<Sample>& samples) {
  for (u32 index = 0; index < schema.tables.size(); ++index) {
    // Edges that are yet to be made will lie as the ids of their sources do.
    const u32 domain = schema.tables[index].domain;
    const u32 source = schema.tables[index].ends[0];
    const u32 counted = source != none && schema.tables[source].domain != domain ? source : index;
    const TableInfo& table = schema.tables[counted];
    const u64 count = table.loaded ? 0 : std::min(table.count, wanted);
    for (u64 sample = 0; sample < count; ++sample) {
      const u64 key = schema.tables[index].in_space()
                          ? fraction_of(cell_count(table.geometry), sample, count)
                          : origin.first_ids[counted] + fraction_of(table.count, sample, count);
      samples.push_back({domain, key, static_cast<double>(table.count) / static_cast<double>(count)});
    }
  }
}

Partition even_partition(const Schema& schema, std::vector<Sample> all, u32 slices) {
  std::ranges::sort(all, {}, [](const Sample& sample) { return std::pair(sample.domain, sample.key); });
  Partition partition;
  for (u32 domain = 0; domain < schema.domains; ++domain) {
    const auto samples = std::ranges::equal_range(all, domain, {}, &Sample::domain);
    double total = 0;
    for (const Sample& sample : samples) total += sample.weight;

    std::vector<u64>& cuts = partition.cuts.emplace_back(1, 0);
    double passed = 0;
    for (const Sample& sample : samples) {
      while (cuts.size() < slices &&
             (passed + sample.weight / 2) * slices >= total * static_cast<double>(cuts.size())) {
        cuts.push_back(align_cut(schema, domain, sample.key));
      }
      passed += sample.weight;
    }
    while (cuts.size() < slices) {
      const u64 spread = fraction_of(cell_count(schema.geometry_of(domain)), cuts.size(), slices);
      cuts.push_back(std::max(cuts.back(), align_cut(schema, domain, spread)));
    }
    cuts.push_back(Partition::end);
  }
  return partition;
}

Partition random_partition(const Schema& schema, const Origin& origin, u32 slices, u64 seed) {
  Partition partition;
  for (u32 domain = 0; domain < schema.domains; ++domain) {
    const Geometry* const space = schema.geometry_of(domain);
    const u64 span = space != nullptr || domain == 0 ? cell_count(space) : origin.next_id + origin.next_id / 2;
    std::vector<u64>& cuts = partition.cuts.emplace_back(1, 0);
    while (cuts.size() < slices) {
      seed = detail::mix(seed + 0x9E3779B97F4A7C15);
      const bool repeats = seed % 5 == 0;
      cuts.push_back(repeats ? cuts.back() : align_cut(schema, domain, (seed >> 3) % (span + 1)));
    }
    std::ranges::sort(cuts);
    cuts.push_back(Partition::end);
  }
  return partition;
}

}  // namespace lockstep::engine
