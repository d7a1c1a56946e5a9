#include "engine/tick/divergence.hpp"

#include "engine/base/scalar.hpp"

namespace lockstep::engine {
namespace {

/// The first column or presence in which two rows differ.
std::optional<Difference> diff_rows(const TableInfo& table, const Rows& first, u32 a, const Rows& second, u32 b) {
  for (u32 column = 1; column < table.presences_column(); ++column) {
    const Scalar scalar = table.columns[column].scalar;
    const std::byte* const ours = table.cell(first, column, a);
    const std::byte* const theirs = table.cell(second, column, b);
    if (std::memcmp(ours, theirs, width_of(scalar)) == 0 || to_text(scalar, ours) == to_text(scalar, theirs)) continue;
    return Difference{table.name, table.columns[column].name, first.ids()[a], to_text(scalar, ours),
                      to_text(scalar, theirs)};
  }
  for (const PresenceInfo& presence : table.presences) {
    const bool ours = (table.presences_of(first, a) & presence.bit) != 0;
    if (ours != ((table.presences_of(second, b) & presence.bit) != 0)) {
      return Difference{table.name, presence.name, first.ids()[a], ours ? "1" : "0", ours ? "0" : "1"};
    }
  }
  return std::nullopt;
}

std::optional<Difference> diff_worlds(const Simulation& first, const Simulation& second) {
  const Schema& schema = first.slices().front().state().schema;
  for (u32 table = 0; table < schema.tables.size(); ++table) {
    if (auto difference = diff_tables(schema.tables[table], first.gather(table), second.gather(table)))
      return difference;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Difference> diff_tables(const TableInfo& table, const Rows& first, const Rows& second) {
  std::optional<Difference> found;
  u64 count = 0;
  for (u32 a = 0, b = 0; a < first.size() || b < second.size();) {
    const Id ours = a < first.size() ? first.ids()[a] : nobody;
    const Id theirs = b < second.size() ? second.ids()[b] : nobody;
    std::optional<Difference> difference;
    if (ours == theirs) {
      difference = diff_rows(table, first, a++, second, b++);
    } else if (ours < theirs) {
      difference = {table.name, "id", first.ids()[a++], "alive", "absent"};
    } else {
      difference = {table.name, "id", second.ids()[b++], "absent", "alive"};
    }
    if (difference && count++ == 0) found = std::move(difference);
  }
  if (found) found->entities = count;
  return found;
}

std::optional<Difference> find_flipped_bit(const TableInfo& table, Rows rows, Hash ours, Hash theirs) {
  const std::vector<Hash> before = row_hashes(table, rows);
  for (u32 column = 1; column < table.state_layout.carried; ++column) {
    const std::size_t width = table.state_layout.columns[column].width;
    for (std::size_t bit = 0; bit < 8 * width; ++bit) {
      const auto flip = [&](u32 row) { rows[column][row * width + bit / 8] ^= std::byte{1} << (bit % 8); };
      for (u32 row = 0; row < rows.size(); ++row) flip(row);
      const std::vector<Hash> after = row_hashes(table, rows);
      for (u32 row = 0; row < rows.size(); ++row) flip(row);
      for (u32 row = 0; row < rows.size(); ++row) {
        if (ours + after[row] != theirs + before[row]) continue;
        Rows original(rows.layout());
        original.append(rows, row, 1);
        flip(row);
        return diff_rows(table, original, 0, rows, row);
      }
    }
  }
  return std::nullopt;
}

std::optional<Divergence> find_divergence(Simulation& first, Simulation& second) {
  if (first.next_tick() == 0) {
    if (auto difference = diff_worlds(first, second)) return Divergence{0, 0, "", std::move(difference)};
  }
  for (;;) {
    const std::optional<Hash> ours = first.run_to_step_hash();
    if (ours != second.run_to_step_hash()) break;
    if (ours) continue;
    first.end_tick();
    second.end_tick();
    return std::nullopt;
  }
  const Step& step = first.hashed_step();
  const Slice& slice = first.slices().front();
  const std::string system =
      step.turn == none ? "" : slice.state().schema.systems[slice.program().agenda[step.turn].system].name;
  return Divergence{first.next_tick(), step.phase, system, diff_worlds(first, second)};
}

}  // namespace lockstep::engine
