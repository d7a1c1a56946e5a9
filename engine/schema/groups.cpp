#include <cmath>

#include "engine/base/errors.hpp"
#include "engine/schema/binder.hpp"

namespace lockstep::engine {
namespace {

constexpr u64 max_groups = 1U << 20;

void add_groups(Schema& schema, GroupInfo info, std::span<const u64> counts) {
  if (index_by_type(schema.groups, info.type) != none) refuse("the model gives the groups of {} twice", info.name);
  if (counts.size() != info.fields.size() || counts.size() > detail::most_key_fields) {
    refuse("{} has {} fields, and groups() was given {} counts; a key has one to four, and a count for each", info.name,
           info.fields.size(), counts.size());
  }
  double product = 1;
  for (const u64 count : counts) product *= static_cast<double>(count);
  if (product < 1 || product > max_groups)
    refuse("{} would have {} groups; it can have from 1 to {}", info.name, product, max_groups);
  info.count = static_cast<u32>(product);
  std::ranges::copy(counts, info.shape.counts.begin());
  GroupInfo& added = schema.groups.emplace_back(std::move(info));
  added.shape.owner = &added;
}

}  // namespace

void declare_groups(Schema& schema) {
  for (const auto& [key, counts] : schema.spec.groups) add_groups(schema, {key.type, key.name, key.fields}, counts);
  for (const auto& [type, low, high, count] : schema.spec.bins) {
    const double width = (high - low) / static_cast<double>(count);
    if (!(std::isfinite(width) && width > 0x1p-40 * std::max(std::abs(low), std::abs(high))))
      refuse("a histogram cannot have {} bins from {} to {}", count, low, high);
    add_groups(schema, {type, "a histogram", {{"from"}}, {}, {low, width, static_cast<double>(count)}}, {&count, 1});
  }
}

const GroupInfo* groups_of(const Schema& schema, const Argument& argument, const std::string& owner) {
  if (argument.key.type == nullptr) return nullptr;
  const u32 index = index_by_type(schema.groups, argument.key.type);
  if (index != none) return &schema.groups[index];
  if (argument.key.fields.empty())
    refuse("{} uses the histogram '{}'; give it bins with model.bins<...>(low, high, count)", owner, argument.key.name);
  refuse("{} has groups by {}; say how many with model.groups<{}>({{...}})", owner, argument.key.name,
         argument.key.name);
}

std::string GroupInfo::suffix_of(u32 group) const {
  if (bins.count != 0) return fmt::format(":from={}", bins.low + group * bins.width);
  std::string text;
  for (std::size_t place = fields.size(); place-- > 0;) {
    const auto value = static_cast<i64>(group % shape.counts[place]);
    group /= static_cast<u32>(shape.counts[place]);
    const auto& names = fields[place].enumerators;
    const auto named = std::ranges::find(names, value, &detail::Enumerator::value);
    text.insert(0,
                fmt::format(":{}={}", fields[place].name, named == names.end() ? fmt::to_string(value) : named->name));
  }
  return text;
}

std::string GroupInfo::complaint(std::size_t field, i64 value) const {
  return fmt::format("{} of {} is {}, but its groups run from 0 to {}", fields[field].name, name, value,
                     shape.counts[field] - 1);
}

}  // namespace lockstep::engine

void lockstep::detail::throw_bad_group(const void* owner, std::size_t field, i64 value) {
  throw std::out_of_range(static_cast<const engine::GroupInfo*>(owner)->complaint(field, value));
}
