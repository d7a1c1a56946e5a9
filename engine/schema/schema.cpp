#include "engine/schema/schema.hpp"

#include "engine/base/errors.hpp"
#include "engine/base/hash.hpp"
#include "engine/base/scalar.hpp"
#include "engine/schema/binder.hpp"
#include "engine/schema/cell_size.hpp"
#include "lockstep/model.hpp"

namespace lockstep::engine {
namespace {

using detail::PartSpec;

constexpr u32 max_presences = 31;
constexpr u32 max_tables = 4096;
constexpr u64 max_generated_rows = u64{1} << 40;

void add_presences(TableInfo& table, const PartSpec& part) {
  const u32 first = part.place.bit;
  if (first + part.shapes.size() > max_presences) {
    refuse("table '{}' has more than {} presence tables and optional components", table.name, max_presences);
  }
  const u32 rivals = ((1U << part.shapes.size()) - 1) << first;
  for (const detail::Shape& shape : part.shapes) {
    const std::string name = part.kind == PartSpec::Kind::optional ? "has_" + snake_case(shape.name) : shape.name;
    check_name(name, "presence table");
    table.presences.push_back({shape.type, name, 1U << table.presences.size(), rivals});
  }
}

void add_part(TableInfo& table, const PartSpec& part) {
  LOCKSTEP_ASSERT(part.place.column == table.columns.size() && part.place.bit == table.presences.size());
  if (part.kind != PartSpec::Kind::component) add_presences(table, part);
  if (part.kind == PartSpec::Kind::presence) return;
  const detail::Shape& shape = part.shapes.front();
  const u32 bit = part.kind == PartSpec::Kind::optional ? table.presences.back().bit : 0;
  if (index_by_type(table.components, shape.type) != none) refuse("table '{}' has {} twice", table.name, shape.name);
  table.components.push_back({shape.type, shape.name, part.place.column, count_of(shape.fields), bit});
  table.columns.insert(table.columns.end(), shape.fields.begin(), shape.fields.end());
}

void place(Schema& schema, TableInfo& table) {
  for (u32 space = 0; space < schema.spaces.size(); ++space) {
    const u32 position = index_by_type(table.components, schema.spec.spaces[space].position.type);
    if (position == none) continue;
    if (table.in_space()) {
      refuse("table '{}' cannot lie in two spaces, and has both {} and {}", table.name,
             table.components[table.position].name, table.components[position].name);
    }
    table.position = position;
    table.domain = space;
    table.geometry = &schema.spaces[space];
  }
  if (table.in_space() && table.components[table.position].bit != 0) {
    refuse("the position of table '{}' cannot be optional", table.name);
  }
  if (!table.in_space()) table.domain = schema.domains++;
  if (table.is_lattice()) {
    if (!table.in_space() || !table.geometry->is_grid()) refuse("lattice '{}' needs a position on a grid", table.name);
    double cells = 1;
    for (const Axis& axis : table.geometry->axes) cells *= axis.high - axis.low;
    table.count = static_cast<u64>(std::min(cells, 0x1p62));
  }
  if (table.count > max_generated_rows) {
    refuse("table '{}' would start with {} rows; the limit is {}", table.name, table.count, max_generated_rows);
  }
}

void join(Schema& schema, TableInfo& network, TypeId nodes) {
  network.nodes = index_by_type(schema.tables, nodes);
  if (network.nodes == none) refuse("add the table that network '{}' joins before the network", network.name);
  const TableInfo& table = schema.tables[network.nodes];
  if (table.in_space() || table.is_network()) {
    refuse("network '{}' can only join a table that is not in space, and '{}' is not one", network.name, table.name);
  }
  if (network.count != 0) refuse("network '{}' starts empty; give it links in a setup system", network.name);
  network.domain = table.domain;
  network.columns = {{"source", Scalar::u64}, {"target", Scalar::u64}};
}

void add_table(Schema& schema, const detail::TableSpec& spec) {
  check_name(spec.shape.name, "table");
  TableInfo table;
  table.name = spec.shape.name;
  table.type = spec.shape.type;
  table.salt = hash_text(table.name);
  table.count = spec.count;
  table.kind = spec.kind;
  table.columns = {{"id", Scalar::u64}};
  for (const PartSpec& part : spec.parts) add_part(table, part);
  if (spec.nodes != nullptr) {
    join(schema, table, spec.nodes);
  } else {
    place(schema, table);
  }
  std::vector<std::string> headers = names_of(table.columns);
  for (const PresenceInfo& presence : table.presences) headers.push_back(presence.name);
  check_unique(std::move(headers), fmt::format("column or presence table of '{}'", table.name));
  table.columns.push_back({"marks", Scalar::u32});
  schema.tables.push_back(std::move(table));
}

void add_spaces(Schema& schema) {
  const Settings& settings = schema.settings;
  for (detail::SpaceSpec& space : schema.spec.spaces) {
    const std::size_t index = schema.spaces.size();
    if (index == 0 && settings.cell_size > 0) space.cell = settings.cell_size;
    if (index > 0 && index <= settings.further_cell_sizes.size()) space.cell = settings.further_cell_sizes[index - 1];
    const bool is_widest = settings.cell_size == Settings::widest_cells;
    schema.spaces.emplace_back(
        space, is_widest ? largest_radius(schema.spec) : default_cell_size(schema.spec, space, settings.loaded));
    if (space.covered != nullptr && !schema.spaces.back().is_grid())
      refuse("only a grid can lie over another space, and {} is not made of i32", space.position.name);
  }
  schema.domains = std::max(count_of(schema.spaces), 1U);
}

/// Lays out all but the snapshots, which depend on the systems.
void lay_out(TableInfo& table) {
  table.lay_out_state();
  table.layout = table.state_layout;
  table.layout.add(table.changes_presences ? sizeof(u32) : 0);
  for (ComponentInfo& component : table.components) {
    if (component.bit == 0) continue;
    component.staged = count_of(table.layout.columns);
    table.layout.add(sizeof(bool));
    for (u32 i = 0; i < component.count; ++i) table.layout.add(table.layout.columns[component.first + i].width);
  }
  table.layout.carried = count_of(table.layout.columns);
}

void lay_out_ghosts(TableInfo& table) {
  std::vector<bool> kept(table.layout.columns.size());
  kept[0] = true;
  kept[table.presences_column()] = table.presences_seen;
  for (const ComponentInfo& component : table.components) {
    std::fill_n(kept.begin() + component.first, component.count, component.seen);
  }
  RowLayout& ghosts = table.ghost_layout;
  for (u32 column = 0; column < kept.size(); ++column)
    ghosts.add(kept[column] ? table.layout.columns[column].width : 0);
  ghosts.carried = table.state_layout.carried;
  // Nothing writes a ghost, so its columns are their own snapshots.
  for (const ComponentInfo& component : table.components) {
    for (u32 i = 0; component.snapshot != none && i < component.count; ++i) {
      ghosts.columns[component.snapshot + i].offset = ghosts.columns[component.first + i].offset;
    }
  }
}

}  // namespace

u32 TableInfo::presence_of(u32 column) const {
  const auto holds = [&](const ComponentInfo& part) {
    return column >= part.first && column < part.first + part.count;
  };
  const auto found = std::ranges::find_if(components, holds);
  return found == components.end() ? 0 : found->bit;
}

void TableInfo::lay_out_state() {
  for (u32 column = 0; column < presences_column(); ++column) state_layout.add(width_of(columns[column].scalar));
  state_layout.add(presences.empty() ? 0 : sizeof(u32));
  state_layout.carried = count_of(columns);
}

Schema::Schema(const Definition& definition, Settings chosen)
    : name(definition.name), summary(definition.summary), source(definition.source), settings(std::move(chosen)) {
  check_name(name, "model");
  Model model(settings);
  definition.define(model);
  spec = std::move(model).finish();

  add_spaces(*this);
  if (spec.tables.size() > max_tables) refuse("a model can have at most {} tables", max_tables);
  for (const auto& table : spec.tables) add_table(*this, table);
  for (const std::string& table : settings.loaded) tables[index_by_name(tables, table, "table")].loaded = true;
  for (const TableInfo& table : tables) {
    if (table.loaded && table.is_network()) tables[table.nodes].loaded = true;  // Its nodes are those that it names.
  }

  declare_functions(*this);
  for (TableInfo& table : tables) lay_out(table);
  bind_instances(*this);
  for (TableInfo& table : tables) lay_out_ghosts(table);
}

bool Schema::is_square_search(u32 own, const SearchInfo& search, double radius) const {
  const Geometry& geometry = *tables[own].geometry;
  return own == search.table && tables[own].is_lattice() && geometry.is_flat_grid() && geometry.neighbours == 8 &&
         geometry.reach(radius) == 1 && std::min(geometry.major().cells, geometry.minor().cells) >= 3 &&
         !search.goes_row_by_row();
}

u32 Schema::sole_table_by_id(u32 channel) const {
  const u32 table = readers_of(channel).front().table;
  return readers_of(channel).size() == 1 && !tables[table].in_space() ? table : none;
}

}  // namespace lockstep::engine
