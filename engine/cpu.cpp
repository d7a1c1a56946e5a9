#include "engine/cpu.hpp"

#include <array>
#include <limits>

#include "engine/names.hpp"
#include "engine/shuffle.hpp"

namespace lockstep::engine {

static_assert(std::endian::native == std::endian::little, "columns travel and are stored as little-endian bytes");

namespace {

// GCC 12 ignores a vector size that depends on a template's parameter.
using FourWords [[gnu::vector_size(16)]] = u32;
using SixteenWords [[gnu::vector_size(64)]] = u32;

LOCKSTEP_BEGIN_INLINED
struct RunningSums {
  template <Simd S>
  static void run(std::size_t count, u32* values) {
    sum(count, values, std::make_integer_sequence<int, S == Simd::avx512 ? 16 : 4>());
  }

  template <int... Lane>
  static void sum(std::size_t count, u32* values, std::integer_sequence<int, Lane...> /*lanes*/) {
    constexpr int lanes = sizeof...(Lane);
    using Vector = std::conditional_t<lanes == 16, SixteenWords, FourWords>;
    constexpr Vector zeros{};
    Vector carried{};
    std::size_t done = 0;
    for (; done + lanes <= count; done += lanes) {
      Vector sums;
      std::memcpy(&sums, values + done, sizeof sums);
      sums += __builtin_shufflevector(zeros, sums, (lanes + Lane - 1)...);
      sums += __builtin_shufflevector(zeros, sums, (lanes + Lane - 2)...);
      if constexpr (lanes == 16) {
        sums += __builtin_shufflevector(zeros, sums, (lanes + Lane - 4)...);
        sums += __builtin_shufflevector(zeros, sums, (lanes + Lane - 8)...);
      }
      const Vector total = __builtin_shufflevector(sums, sums, (0 * Lane + lanes - 1)...);
      sums += carried;
      std::memcpy(values + done, &sums, sizeof sums);
      carried += total;
    }
    for (u32 total = carried[0]; done < count; ++done) values[done] = total += values[done];
  }
};
LOCKSTEP_END_INLINED

}  // namespace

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

void running_sums(std::span<u32> values, Simd simd) {
  detail::dispatch<RunningSums>(simd, values.size(), values.data());
}

std::span<const u32> RowFinder::collect(Simd simd, u8* flags, std::size_t count) {
  u32* const first = rows_.reserve(count);
  return {first, list_flagged(simd, flags, count, first)};
}

}  // namespace lockstep::engine
