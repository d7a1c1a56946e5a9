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
  LOCKSTEP_ASSERT(part.place.column + (table.is_network() ? 1 : 0) == table.columns.size() &&
                  part.place.bit == table.presences.size());
  if (part.kind != PartSpec::Kind::component) add_presences(table, part);
  if (part.kind == PartSpec::Kind::presence) return;
  const detail::Shape& shape = part.shapes.front();
  const u32 bit = part.kind == PartSpec::Kind::optional ? table.presences.back().bit : 0;
  if (index_by_type(table.components, shape.type) != none) refuse("table '{}' has {} twice", table.name, shape.name);
  table.components.push_back({shape.type, shape.name, count_of(table.columns), count_of(shape.fields), bit});
  table.columns.insert(table.columns.end(), shape.fields.begin(), shape.fields.end());
}

void place(Schema& schema, TableInfo& table) {
  for (u32 space = 0; table.has_entities() && space < schema.spaces.size(); ++space) {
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
    if (table.kind == TableKind::field && (table.position != 0 || !table.geometry->has_unit_cells)) {
      refuse("field '{}' must name its position first, on a grid with no .cell and at most {} cells a side", table.name,
             table.geometry->dimensions == 2 ? "2^24" : "2^15");
    }
    double cells = 1;
    for (const Axis& axis : table.geometry->axes) cells *= axis.high - axis.low;
    table.count = static_cast<u64>(std::min(cells, 0x1p62));
  }
  if (table.kind == TableKind::lookup && table.count != 0)
    refuse("lookup table '{}' takes rows, and no count; add it with model.lookup<...>(rows)", table.name);
  if (table.count > max_generated_rows) {
    refuse("table '{}' would start with {} rows; the limit is {}", table.name, table.count, max_generated_rows);
  }
}

void join(Schema& schema, TableInfo& network, const detail::TableSpec& spec) {
  network.is_directed = spec.is_directed;
  for (std::size_t side = 0; side < 2; ++side) {
    network.ends[side] = index_by_type(schema.tables, spec.ends[side]);
    if (network.ends[side] == none) refuse("add the table that network '{}' joins before the network", network.name);
    const TableInfo& table = schema.tables[network.ends[side]];
    if (!table.has_entities()) refuse("network '{}' joins '{}', which holds no entities", network.name, table.name);
    if (table.in_space() && network.kind == TableKind::network) {
      refuse("network '{}' can only join a table that is not in space, and '{}' is not one; Edges can join any",
             network.name, table.name);
    }
  }
  if (network.count != 0) refuse("network '{}' starts empty; give it links in a setup system", network.name);
  const TableInfo& sources = schema.tables[network.ends[0]];
  network.domain = sources.in_space() ? schema.domains++ : sources.domain;
}

/// The nodes of a loaded network are those that it names, unless they are loaded too.
void note_loaded(Schema& schema) {
  for (const std::string& name : schema.settings.loaded) schema.tables[schema.find_loaded(name).first].loaded = true;
  for (const TableInfo& network : schema.tables) {
    for (std::size_t side = 0; network.loaded && network.is_network() && side < 2; ++side) {
      TableInfo& nodes = schema.tables[network.ends[side]];
      if (nodes.in_space() && !nodes.loaded)
        refuse("the edges of {} name {} by id, and give no positions; load that table too", network.name, nodes.name);
      nodes.loaded = true;
    }
  }
}

void check_looks(const Schema& schema) {
  for (const auto& [shape, look] : schema.spec.looks) {
    const u32 index = index_by_type(schema.tables, shape.type);
    if (index == none) refuse("the model draws '{}'; add it with model.table<...>()", shape.name);
    const TableInfo& table = schema.tables[index];
    if (look.heading.size() > 2) refuse("the heading of '{}' is an angle, or the x and y of a vector", table.name);
    std::vector<std::string> named = look.heading;
    named.insert(named.end(), {look.colour, look.size});
    std::erase(named, "");
    for (const std::string& column : named)
      index_by_name(std::span(table.columns).first(table.presences_column()), column,
                    "column of " + table.name + " to draw called");
  }
}

void add_table(Schema& schema, const detail::TableSpec& spec) {
  check_name(spec.shape.name, "table");
  TableInfo table;
  table.name = spec.shape.name;
  table.type = spec.shape.type;
  table.salt = hash_text(table.name);
  table.count = spec.count;
  table.kind = spec.kind;
  table.columns = {{table.kind == TableKind::lookup ? "(key)" : "id", Scalar::u64}};
  if (table.is_network()) table.columns = {{"source", Scalar::u64}, {"target", Scalar::u64}};
  for (const PartSpec& part : spec.parts) add_part(table, part);
  if (table.is_network()) {
    join(schema, table, spec);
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
  note_loaded(*this);
  check_looks(*this);

  declare_groups(*this);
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

std::pair<u32, u32> Schema::find_loaded(std::string_view given) const {
  const std::string_view start = given.substr(0, given.rfind('.'));
  const auto lattice = std::ranges::find(tables, start, &TableInfo::name);
  if (std::ranges::count(tables, given, &TableInfo::name) != 0 || lattice == tables.end() || !lattice->is_lattice())
    return {index_by_name(tables, given, "table"), none};
  std::vector<Field> columns = lattice->columns;
  columns.pop_back();
  const u32 column = index_by_name(columns, given.substr(start.size() + 1), "column of " + lattice->name + " called");
  if (column == 0 || column - lattice->x_column() < lattice->geometry->dimensions || lattice->presence_of(column) != 0)
    refuse("a raster cannot fill {}, which is an id, a position or optional", given);
  return {lattice - tables.begin(), column};
}

u32 Schema::sole_table_by_id(u32 channel) const {
  const u32 table = readers_of(channel).front().table;
  return readers_of(channel).size() == 1 && !tables[table].in_space() ? table : none;
}

}  // namespace lockstep::engine
