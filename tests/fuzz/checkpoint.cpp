// Any bytes must be refused as a checkpoint, or load as some world that systems can run on. Checksums would stop a
// fuzzer at the door, so the input is also cut into blocks that are given right ones.
#include <sys/mman.h>

#include "engine/base/bytes.hpp"
#include "engine/schema/registry.hpp"
#include "engine/tick/simulation.hpp"
#include "record/checkpoint.hpp"

namespace {
using namespace lockstep;

void load(const engine::Schema& schema, const std::string& path) try {
  engine::Simulation simulation(schema, {.chunk_rows = 4},
                                engine::random_partition(schema, engine::Origin(schema, 0), 2, 1));
  record::CheckpointReader reader(path);
  simulation.restore(reader, 1);
  engine::even_partition(schema, reader.read_to_seal().samples, 3).check(schema);
  simulation.step();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a refusal is what should happen.
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  static const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("checkpoint", 0));
  static std::deque<engine::Schema> schemas;
  while (schemas.size() < engine::registered_models().size())
    schemas.emplace_back(engine::registered_models()[schemas.size()], engine::Settings{});
  if (size == 0) return 0;
  engine::ByteReader input({data, size});
  const engine::Schema& schema = schemas[input.take<u8>() % schemas.size()];
  record::File(path, "wb").write(data, size);
  load(schema, path);
  {
    record::File file(path, "wb");
    u64 number = 0;
    while (input.size() >= 3) {
      const std::array<u32, 2> head{static_cast<u32>(input.take<u8>() % 6) - 1, static_cast<u32>(input.take<u8>() % 6)};
      const std::size_t length = std::size_t{4} * input.take<u8>();
      record::write_frame(file, number++, std::as_bytes(std::span(head)),
                          input.take_bytes(std::min(length, input.size())));
    }
    constexpr std::array<u64, 8> seal{0xFFFFFFFF};
    record::write_frame(file, number, std::as_bytes(std::span(seal)));
  }
  load(schema, path);
  return 0;
}
