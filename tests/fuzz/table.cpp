// Any bytes must be refused as bad input, or load as a table, a raster or an edge list with no more rows than they have
// lines.
#include <sys/mman.h>

#include <cstdlib>

#include "engine/base/errors.hpp"
#include "engine/schema/registry.hpp"
#include "record/files.hpp"
#include "record/import.hpp"

namespace {
using namespace lockstep;

struct Target {
  Target(const char* model, const char* name, std::map<std::string, std::string> values, record::ColumnChoice choice)
      : schema(engine::registered_models()[engine::index_by_name(engine::registered_models(), model, "model")],
               {.values = std::move(values), .loaded = {name}}),
        table(name),
        choices{{name, std::move(choice)}} {}

  engine::Schema schema;
  std::string table;
  record::ColumnChoices choices;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("table", 0));
  static const std::array targets{
      Target("epidemic", "contact", {}, {}),
      Target("epidemic", "contact", {}, {{{"source", "a"}, {"target", "3"}}, {"1"}}),
      Target("ecosystem", "creature", {}, {}),
      Target("flocking", "bird", {}, {{{"x", "1"}, {"y", "2"}, {"vx", "3"}, {"vy", "4"}}, {}}),
      Target("life", "cell", {{"width", "3"}, {"height", "3"}}, {}),
      Target("evacuation", "plan.distance", {{"width", "3"}, {"height", "3"}}, {}),
      Target("layers", "person", {}, {}),
      Target("layers", "school", {}, {}),
      Target("layers", "schedule", {}, {})};
  record::File(path, "wb").write(data, size);
  const std::string_view text(data, size);
  const bool is_gzip = text.starts_with("\x1F\x8B");
  const auto lines = static_cast<u64>(std::ranges::count(text, '\n') + std::ranges::count(text, '\r') + 1);
  for (const Target& target : targets) {
    try {
      const engine::Inputs inputs =
          record::load_inputs(target.schema, {{target.table, path}}, {target.choices, [](const std::string&) {}})
              .inputs;
      const u32 index = target.schema.find_loaded(target.table).first;
      const engine::TableInfo& table = target.schema.tables[index];
      const u64 most = table.is_lattice() ? table.count : table.is_network() ? 2 * lines : lines;
      if (!is_gzip && inputs.tables[index].size() > most) std::abort();
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): a refusal is what should happen.
    }
  }
  return 0;
}
