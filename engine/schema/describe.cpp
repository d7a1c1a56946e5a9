// A schema as lines of text, which stored runs keep and processes compare. The wording of `describe_state` is part of
// the format of stored runs.
#include "engine/base/errors.hpp"
#include "engine/base/hash.hpp"
#include "engine/base/scalar.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {
namespace {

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

std::string describe_space(const Geometry& space) {
  const auto& [x, y, z] = space.axes;
  const auto edge = [](const Axis& axis) { return axis.wraps ? "wrapped" : "bounded"; };
  std::string text = fmt::format("space x {} to {}, y {} to {}, {}, cell size {}", x.low, x.high, y.low, y.high,
                                 edge(x), space.cell_size);
  if (y.wraps != x.wraps) text += fmt::format(", y {}", edge(y));
  if (space.dimensions == 3) text += fmt::format(", z {} to {}, {}", z.low, z.high, edge(z));
  if (space.is_grid() && space.neighbours != 8) text += fmt::format(", {} neighbours", space.neighbours);
  return text;
}

std::string describe_system(const Schema& schema, const SystemInfo& system) {
  const detail::SystemSpec& spec = *system.spec;
  std::string text = fmt::format(
      "system {} in '{}' key={} every={} rounds={} radius={} sequential={} commits={} setup={} before={} after={}",
      spec.name, spec.pipeline, spec.key, spec.every, spec.group == 0 ? 1 : schema.spec.repeats[spec.group - 1].rounds,
      spec.radius.value_or(0), spec.sequential, spec.commits, spec.setup, fmt::join(spec.before, ","),
      fmt::join(spec.after, ","));
  text += fmt::format(" nearest={} own_radius={}", spec.nearest, spec.own_radius ? spec.own_radius->name : "");
  for (const detail::FunctionSpec& function : spec.functions) {
    for (const Argument& argument : function.arguments) {
      text +=
          fmt::format(" {}{}/{}", argument.writes ? "&" : "", argument.subject.name, static_cast<int>(argument.use));
    }
  }
  return text;
}

}  // namespace

std::vector<std::string> Schema::describe_state() const {
  std::vector<std::string> lines{fmt::format("model {} version {}", name, spec.version)};
  for (const Geometry& space : spaces) lines.push_back(describe_space(space));
  for (const TableInfo& table : tables) {
    lines.push_back(fmt::format("table {}{} ({})", table.name, describe_fields(table.columns),
                                fmt::join(names_of(table.presences), " ")));
  }
  for (const ChannelInfo& channel : channels)
    lines.push_back("message " + channel.name + describe_fields(channel.fields));
  for (const GlobalInfo& global : globals) lines.push_back("global " + global.name + describe_fields(global.fields));
  for (const ReductionInfo& reduction : reductions) {
    lines.push_back(fmt::format("reduction {}:{}", reduction.name, name_of(reduction.scalar)));
    if (const GroupInfo* key = reduction.key)
      lines.back() +=
          fmt::format(" in {} groups, {} to {}", key->count, key->suffix_of(0), key->suffix_of(key->count - 1));
  }
  if (stop != none) lines.push_back("stop at zero of " + reductions[stop].name);
  for (const u32 measure : measures) lines.push_back("measure " + reductions[measure].name);
  return lines;
}

std::vector<std::string> Schema::describe_code() const {
  std::vector<std::string> lines;
  for (const detail::RulesSpec& rules : spec.rules) describe_rules(rules, lines);
  for (const detail::TableSpec& table : spec.tables) {
    if (!table.rows.empty())
      lines.push_back(fmt::format("lookup {} with digest {}", table.shape.name, hash_bytes(table.rows, 0).hex()));
  }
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
