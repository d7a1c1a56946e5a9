#include "record/network_import.hpp"

#include <boost/dynamic_bitset.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include "engine/base/errors.hpp"
#include "engine/storage/new_rows.hpp"
#include "engine/storage/numbering.hpp"

namespace lockstep::record {

using engine::Rows;
using engine::TableInfo;

Rows nodes_named_by(const TableInfo& table, std::span<const std::span<const Id>> ends) {
  Id highest = 0;
  std::size_t count = 0;
  for (const std::span<const Id> end : ends) {
    highest = std::max(highest, engine::extremes(engine::Simd::none, end.data(), end.size()).second);
    count += end.size();
  }
  std::vector<Id> ids;
  // Ids that are close together are quicker to tick off than to sort.
  if (highest / 32 < count) {
    boost::dynamic_bitset<> named(highest + 1);
    for (const std::span<const Id> end : ends) {
      for (const Id id : end) named.set(id);
    }
    for (Id id = named.find_first(); id != boost::dynamic_bitset<>::npos; id = named.find_next(id)) ids.push_back(id);
  } else {
    for (const std::span<const Id> end : ends) ids.insert(ids.end(), end.begin(), end.end());
    boost::sort::spreadsort::integer_sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  }
  Rows rows(table.state_layout);
  rows.extend(ids.size());
  std::ranges::copy(ids, rows.ids());
  fill_defaults(table, rows, 0);
  clear_absent(table, rows);
  return rows;
}

void check_nodes_exist(const TableInfo& table, const Rows& nodes, const TableFile& edges, u32 side, bool may_be_dead) {
  const std::span<const Id> ids(nodes.ids(), nodes.size());
  const engine::Numbering known({&ids, 1}, engine::Simd::none);
  const Id* const ends = edges.rows.column<Id>(side);
  std::optional<u32> first;
  u64 count = 0;
  for (u32 row = 0; row < edges.rows.size(); ++row) {
    if (known.find(ends[row]) != known.size()) continue;
    // A contact with oneself is dropped, so it would not keep the id from being given out again.
    if (!may_be_dead || ends[row] == edges.rows.column<Id>(1 - side)[row])
      edges.refuse_row(row, fmt::format("there is no {} {}", table.name, ends[row]));
    first = first.value_or(row);
    ++count;
  }
  if (!first) return;
  edges.warn_of_row(*first, fmt::format("there is no {} {}, who is taken to have died; rows like this: {}", table.name,
                                        ends[*first], count));
}

Rows as_network(TableFile& file) {
  Rows rows = std::exchange(file.rows, {});
  if (file.table.is_directed) return rows;
  std::vector<u32> loops;
  for (u32 row = 0; row < rows.size(); ++row) {
    Id &source = rows.ids()[row], &target = rows.column<Id>(1)[row];
    if (source == target) loops.push_back(row);
    if (source > target) std::swap(source, target);
  }
  if (!loops.empty()) {
    file.warn_of_row(loops.front(), fmt::format("a contact of {} with itself is ignored; rows like this: {}",
                                                rows.ids()[loops.front()], loops.size()));
    rows.remove_ordered(loops, rows.layout().carried);
  }
  if (file.table.kind == engine::TableKind::edges) return rows;
  const u32 count = rows.size();
  rows.reserve(std::size_t{2} * count);
  rows.extend(count);
  std::copy_n(rows.ids(), count, rows.column<Id>(1) + count);
  std::copy_n(rows.column<Id>(1), count, rows.ids() + count);
  return rows;
}

}  // namespace lockstep::record
