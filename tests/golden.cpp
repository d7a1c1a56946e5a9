// Usage: golden FILE. Checks the hashes in FILE at every vector width. It needs only the engine, so it is quick to
// build with other compilers. Each line has a model, its ticks, the hash, and then its parameters.
#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "engine/base/errors.hpp"
#include "engine/base/self_check.hpp"
#include "engine/schema/registry.hpp"
#include "engine/tick/simulation.hpp"

namespace {
using namespace lockstep;
using namespace lockstep::engine;

std::string hash_of(const std::string& name, u64 ticks, const Settings& settings, Simd simd) {
  if (name == "arithmetic") {
    const std::string results = fmt::to_string(fmt::join(floating_point_check(simd), ","));
    return hash_bytes(std::as_bytes(std::span(results)), 0).hex();
  }
  const Schema schema(registered_models()[index_by_name(registered_models(), name, "model")], settings);
  const Inputs inputs(schema);
  Simulation simulation(schema, {.threads = 2, .simd = simd}, inputs.partition(schema, 2));
  simulation.start(inputs);
  while (simulation.next_tick() < ticks) simulation.step();
  return simulation.step(true).hash.value().hex();
}

}  // namespace

int main(int argc, char** argv) try {
  std::ifstream file(argc == 2 ? argv[1] : "");
  int passed = 0;
  int failed = 0;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string name;
    std::string expected;
    u64 ticks = 0;
    words >> name >> ticks >> expected;
    Settings settings;
    for (std::string pair; words >> pair;)
      settings.values[pair.substr(0, pair.find('='))] = pair.substr(pair.find('=') + 1);
    for (const Simd simd : available_simd()) {
      const std::string hash = hash_of(name, ticks, settings, simd);
      ++(hash == expected ? passed : failed);
      if (hash != expected)
        fmt::print("{} with vector code {} gives {}, not {}\n", name, name_of(simd), hash, expected);
    }
  }
  fmt::print("{} golden hashes hold and {} do not, with vector code up to {}\n", passed, failed,
             name_of(available_simd().back()));
  return passed > 0 && failed == 0 ? 0 : 1;
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 1;
}
