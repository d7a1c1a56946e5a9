#include "engine/schema.hpp"

#include "engine/binder.hpp"
#include "engine/hash.hpp"
#include "engine/names.hpp"
#include "engine/scalar.hpp"
#include "lockstep/model.hpp"

namespace lockstep::engine {
namespace {

using detail::PartSpec;

constexpr u32 max_marks = 31;
constexpr u32 max_tables = 4096;
constexpr u64 max_generated_rows = u64{1} << 40;

void add_marks(TableInfo& table, const PartSpec& part) {
  const u32 first = count_of(table.marks);
  if (first + part.shapes.size() > max_marks) {
    refuse("table '{}' has more than {} presence tables and optional components", table.name, max_marks);
  }
  const u32 rivals = ((1U << part.shapes.size()) - 1) << first;
  for (const detail::Shape& shape : part.shapes) {
    const std::string name = part.kind == PartSpec::Kind::optional ? "has_" + snake_case(shape.name) : shape.name;
    check_name(name, "presence table");
    table.marks.push_back({shape.type, name, 1U << table.marks.size(), rivals});
  }
}

void add_part(TableInfo& table, const PartSpec& part) {
  if (part.kind != PartSpec::Kind::component) add_marks(table, part);
  if (part.kind == PartSpec::Kind::presence) return;
  const detail::Shape& shape = part.shapes.front();
  const u32 bit = part.kind == PartSpec::Kind::optional ? table.marks.back().bit : 0;
  if (index_by_type(table.components, shape.type) != none) refuse("table '{}' has {} twice", table.name, shape.name);
  table.components.push_back({shape.type, shape.name, count_of(table.columns), count_of(shape.fields), bit});
  table.columns.insert(table.columns.end(), shape.fields.begin(), shape.fields.end());
}

void place(Schema& schema, TableInfo& table) {
  if (schema.spec.space) table.position = index_by_type(table.components, schema.spec.space->position.type);
  if (table.in_space() && table.components[table.position].bit != 0) {
    refuse("the position of table '{}' cannot be optional", table.name);
  }
  if (!table.in_space()) table.domain = schema.domains++;
  if (table.lattice) {
    if (!table.in_space() || !schema.geometry->is_grid()) refuse("lattice '{}' needs a position on a grid", table.name);
    table.count = static_cast<u64>(schema.spec.space->width) * static_cast<u64>(schema.spec.space->height);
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
  table.lattice = spec.lattice;
  table.columns = {{"id", Scalar::u64}};
  for (const PartSpec& part : spec.parts) add_part(table, part);
  if (spec.nodes != nullptr) {
    join(schema, table, spec.nodes);
  } else {
    place(schema, table);
  }
  std::vector<std::string> headers = names_of(table.columns);
  for (const MarkInfo& mark : table.marks) headers.push_back(mark.name);
  check_unique(std::move(headers), fmt::format("column or presence table of '{}'", table.name));
  table.columns.push_back({"marks", Scalar::u32});
  schema.tables.push_back(std::move(table));
}

/// Lays out all but the snapshots, which depend on the systems.
void lay_out(TableInfo& table) {
  table.lay_out_state();
  table.layout = table.state_layout;
  table.layout.add(table.changes_marks ? sizeof(u32) : 0);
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
  kept[table.marks_column()] = table.marks_seen;
  for (const ComponentInfo& component : table.components) {
    std::fill_n(kept.begin() + component.first, component.count, component.seen);
  }
  Layout& ghosts = table.ghost_layout;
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

std::string describe_fields(const std::vector<Field>& fields) {
  std::string text;
  for (const Field& field : fields) text += fmt::format(" {}:{}", field.name, name_of(field.scalar));
  return text;
}

void describe_rules(const detail::RulesSpec& rules, std::vector<std::string>& lines) {
  constexpr std::size_t most_named_fields = 64;
  const auto& [type, name, fields] = rules.shape;
  if (fields.empty() || fields.size() > most_named_fields) {
    lines.push_back(fmt::format("rules {} with digest {}", name, hash_bytes(rules.packed, 0).hex()));
    return;
  }
  const std::byte* value = rules.packed.data();
  for (const Field& field : fields) {
    lines.push_back(fmt::format("rule {}.{} = {}", name, field.name, to_text(field.scalar, value)));
    value += width_of(field.scalar);
  }
}

std::string describe_system(const Schema& schema, const SystemInfo& system) {
  const detail::SystemSpec& spec = *system.spec;
  std::string text = fmt::format(
      "system {} in '{}' key={} every={} rounds={} radius={} sequential={} commits={} setup={} before={} after={}",
      spec.name, spec.pipeline, spec.key, spec.every, spec.group == 0 ? 1 : schema.spec.rounds[spec.group - 1],
      spec.radius.value_or(0), spec.sequential, spec.commits, spec.setup, fmt::join(spec.before, ","),
      fmt::join(spec.after, ","));
  for (const detail::FunctionSpec& function : spec.functions) {
    for (const Argument& argument : function.arguments) {
      text +=
          fmt::format(" {}{}/{}", argument.writes ? "&" : "", argument.subject.name, static_cast<int>(argument.use));
    }
  }
  return text;
}

}  // namespace

u32 TableInfo::mark_of(u32 column) const {
  const auto holds = [&](const ComponentInfo& part) {
    return column >= part.first && column < part.first + part.count;
  };
  const auto found = std::ranges::find_if(components, holds);
  return found == components.end() ? 0 : found->bit;
}

void TableInfo::lay_out_state() {
  for (u32 column = 0; column < marks_column(); ++column) state_layout.add(width_of(columns[column].scalar));
  state_layout.add(marks.empty() ? 0 : sizeof(u32));
  state_layout.carried = count_of(columns);
}

Schema::Schema(const Definition& definition, Settings chosen)
    : name(definition.name), summary(definition.summary), source(definition.source), settings(std::move(chosen)) {
  check_name(name, "model");
  Model model(settings);
  definition.define(model);
  spec = std::move(model).finish();

  double largest_radius = 0;
  for (const auto& system : spec.systems) largest_radius = std::max(largest_radius, system.radius.value_or(0));
  if (spec.space && settings.cell_size > 0) spec.space->cell = settings.cell_size;
  if (spec.space) geometry = std::make_unique<Geometry>(*spec.space, largest_radius);
  if (spec.tables.size() > max_tables) refuse("a model can have at most {} tables", max_tables);
  for (const auto& table : spec.tables) add_table(*this, table);
  for (const std::string& table : settings.loaded) tables[index_by_name(tables, table, "table")].loaded = true;
  for (const TableInfo& table : tables) {
    if (table.loaded && table.is_network()) tables[table.nodes].loaded = true;  // Its nodes are those that it names.
  }

  declare_functions(*this);
  for (TableInfo& table : tables) lay_out(table);
  bind_sites(*this);
  for (TableInfo& table : tables) lay_out_ghosts(table);
}

u32 Schema::sole_table_by_id(u32 channel) const {
  const std::vector<u32>& readers = functions[channels[channel].reader].sites;
  const u32 table = sites[readers.front()].table;
  return readers.size() == 1 && !tables[table].in_space() ? table : none;
}

std::vector<std::string> Schema::describe_state() const {
  std::vector<std::string> lines{fmt::format("model {} version {}", name, spec.version)};
  if (geometry) {
    const auto& [x, y] = geometry->axes;
    lines.push_back(fmt::format("space x {} to {}, y {} to {}, {}, cell size {}", x.low, x.high, y.low, y.high,
                                x.wraps ? "wrapped" : "bounded", geometry->cell_size));
  }
  for (const TableInfo& table : tables) {
    lines.push_back(fmt::format("table {}{} ({})", table.name, describe_fields(table.columns),
                                fmt::join(names_of(table.marks), " ")));
  }
  for (const ChannelInfo& channel : channels)
    lines.push_back("message " + channel.name + describe_fields(channel.fields));
  for (const GlobalInfo& global : globals) lines.push_back("global " + global.name + describe_fields(global.fields));
  for (const ReductionInfo& reduction : reductions)
    lines.push_back(fmt::format("reduction {}:{}", reduction.name, name_of(reduction.scalar)));
  for (const u32 measure : measures) lines.push_back("measure " + reductions[measure].name);
  return lines;
}

std::vector<std::string> Schema::describe_code() const {
  std::vector<std::string> lines;
  for (const detail::RulesSpec& rules : spec.rules) describe_rules(rules, lines);
  lines.push_back("source code with digest " + source);
  return lines;
}

std::vector<std::string> Schema::describe_rates() const {
  std::vector<std::string> lines{fmt::format("{} ticks a second", spec.rate)};
  for (const auto& pipeline : spec.pipelines)
    lines.push_back(fmt::format("pipeline {} at {}", pipeline.name, pipeline.rate));
  return lines;
}

std::vector<std::string> Schema::describe() const {
  std::vector<std::string> lines = describe_state();
  for (const auto& parameter : spec.parameters) {
    lines.push_back(fmt::format("parameter {}:{} = {}", parameter.name, parameter.type, parameter.value));
  }
  for (const TableInfo& table : tables)
    lines.push_back(fmt::format("table {} starts with {} rows", table.name, table.count));
  std::ranges::move(describe_rates(), std::back_inserter(lines));
  for (const SystemInfo& system : systems) lines.push_back(describe_system(*this, system));
  std::ranges::move(describe_code(), std::back_inserter(lines));
  return lines;
}

std::optional<std::pair<std::string, std::string>> first_difference(std::span<const std::string> ours,
                                                                    std::span<const std::string> theirs) {
  const auto [mine, other] = std::ranges::mismatch(ours, theirs);
  if (mine == ours.end() && other == theirs.end()) return std::nullopt;
  const auto quoted = [](auto line, auto end) { return line == end ? "nothing" : fmt::format("\"{:.500}\"", *line); };
  return std::pair(quoted(mine, ours.end()), quoted(other, theirs.end()));
}

}  // namespace lockstep::engine
