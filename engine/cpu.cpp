#include "engine/cpu.hpp"

#include <array>
#include <cfenv>
#include <limits>

#include "engine/names.hpp"

namespace lockstep::engine {

static_assert(std::endian::native == std::endian::little, "columns travel and are stored as little-endian bytes");

std::vector<Simd> available_simd() {
  std::vector<Simd> sets{Simd::none};
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return sets;
  sets.push_back(Simd::avx2);
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    sets.push_back(Simd::avx512);
  }
#elif defined(__aarch64__)
  sets.push_back(Simd::neon);
#endif
  return sets;
}

std::string_view name_of(Simd simd) {
  constexpr std::array names{"none", "neon", "avx2", "avx512"};
  return names[static_cast<std::size_t>(simd)];
}

Simd parse_simd(std::string_view name) {
  const std::vector<Simd> sets = available_simd();
  if (name == "auto") return sets.back();
  std::vector<std::string> names{"auto"};
  for (const Simd simd : sets) {
    if (name == name_of(simd)) return simd;
    names.emplace_back(name_of(simd));
  }
  refuse("this CPU has no vector code called '{}'; the choices are {}", name, fmt::join(names, ", "));
}

void check_floating_point_mode() {
  const volatile double smallest = std::numeric_limits<double>::denorm_min();
  if (std::bit_cast<u64>(smallest + smallest) != 2) {
    refuse("this process flushes tiny numbers to zero, which changes results; unlink what was built with fast-math");
  }
  if (std::fegetround() != FE_TONEAREST) refuse("this process does not round to nearest, which changes results");
}

void running_sums(std::span<u32> values) {
  using Four [[gnu::vector_size(16)]] = u32;
  constexpr Four zeros{};
  Four carried{};
  std::size_t done = 0;
  for (; done + 4 <= values.size(); done += 4) {
    Four sums;
    std::memcpy(&sums, &values[done], sizeof sums);
    sums += __builtin_shufflevector(zeros, sums, 0, 4, 5, 6);
    sums += __builtin_shufflevector(zeros, sums, 0, 1, 4, 5);
    const Four total = __builtin_shufflevector(sums, sums, 3, 3, 3, 3);
    sums += carried;
    std::memcpy(&values[done], &sums, sizeof sums);
    carried += total;
  }
  for (u32 sum = carried[0]; done < values.size(); ++done) values[done] = sum += values[done];
}

std::span<const u32> RowFinder::collect(std::size_t count) {
  u8* const flags = flags_.data();
  std::fill_n(flags + count, 64, 0);
  u32* const first = rows_.reserve(count);
  u32* out = first;
  for (std::size_t base = 0; base < count; base += 64) {
    u64 bits = 0;
    for (std::size_t part = 0; part < 64; part += 8) {
      u64 eight = 0;
      std::memcpy(&eight, flags + base + part, sizeof eight);
      bits |= (eight * 0x0102040810204080 >> 56) << part;  // The product gathers one bit of each byte.
    }
    // The first few are written whether they exist or not, which spares a mispredicted branch.
    for (int round = 0; round < 3; ++round) {
      *out = static_cast<u32>(base) + static_cast<u32>(std::countr_zero(bits | u64{1} << 63));
      out += bits != 0 ? 1 : 0;
      bits &= bits - 1;
    }
    for (; bits != 0; bits &= bits - 1) *out++ = static_cast<u32>(base) + static_cast<u32>(std::countr_zero(bits));
  }
  return {first, out};
}

}  // namespace lockstep::engine
