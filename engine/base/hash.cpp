#include "engine/base/hash.hpp"

#include <fmt/format.h>
#include <xxhash.h>

namespace lockstep::engine {

std::string Hash::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

u64 hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

Hash hash_bytes(std::span<const std::byte> bytes, u64 salt) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), salt);
  return {hash.low64, hash.high64};
}

}  // namespace lockstep::engine
