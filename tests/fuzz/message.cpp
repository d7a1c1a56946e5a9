// Any bytes must be refused, or decode to a message that encodes and decodes to itself.
#include <cstdlib>

#include "proto/messages.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  using namespace lockstep::proto;
  std::pair<Stamp, Message> read;
  try {
    read = decode({data, size});
  } catch (const std::runtime_error&) {
    return 0;
  }
  const std::vector<std::byte> once = encode(read.first, read.second);
  const auto again = decode(once);
  if (encode(again.first, again.second) != once) std::abort();
  return 0;
}
