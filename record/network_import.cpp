#include "record/network_import.hpp"

#include <boost/dynamic_bitset.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <deque>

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

void check_nodes_exist(const TableFile& edges, std::span<const KnownNodes> ends) {
  std::deque<engine::Numbering> known;
  for (const KnownNodes& end : ends) {
    const std::span<const Id> ids(end.rows.ids(), end.rows.size());
    known.emplace_back(std::span(&ids, 1), engine::Simd::none);
  }
  std::optional<std::pair<u32, std::string>> first;
  u64 count = 0;
  for (u32 row = 0; row < edges.rows.size(); ++row) {
    for (std::size_t index = 0; index < ends.size(); ++index) {
      const Id id = edges.rows.column<Id>(ends[index].side)[row];
      if (known[index].find(id) != known[index].size()) continue;
      const auto complaint = [&] { return fmt::format("there is no {} {}", ends[index].table.name, id); };
      // A contact with oneself is dropped, so it would not keep the id from being given out again.
      if (!ends[index].may_be_dead || id == edges.rows.column<Id>(1 - ends[index].side)[row])
        edges.refuse_row(row, complaint());
      if (!first) first.emplace(row, complaint());
      ++count;
      break;
    }
  }
  if (first)
    edges.warn_of_row(first->first,
                      fmt::format("{}, who is taken to have died; rows like this: {}", first->second, count));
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
