#include "engine/base/cpu.hpp"

#include <array>
#include <limits>

#include "engine/base/errors.hpp"

namespace lockstep::engine {

static_assert(std::endian::native == std::endian::little, "columns travel and are stored as little-endian bytes");

std::vector<Simd> available_simd() {
  std::vector<Simd> sets{Simd::none};
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) return sets;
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

// By arithmetic, since a CPU may keep a mode for each of its units, and fegetround() asks only one.
void check_floating_point_mode() {
  const volatile double smallest = std::numeric_limits<double>::denorm_min();
  if (std::bit_cast<u64>(smallest + smallest) != 2) {
    refuse("this process flushes tiny numbers to zero, which changes results; unlink what was built with fast-math");
  }
  const volatile double quarter_place = 0x1p-54;
  if (1 + quarter_place != 1 || 1 + 3 * quarter_place == 1)
    refuse("this process does not round to nearest, which changes results; leave the rounding mode alone");
}

}  // namespace lockstep::engine

extern "C" const char* lockstep::detail::lockstep_loop_report() noexcept {
  return "not known, since it was compiled without lockstep's plugin for Clang 19";
}
