#include "engine/base/self_check.hpp"

#include <fmt/format.h>

#include "engine/base/hash.hpp"
#include "lockstep/maths.hpp"

namespace lockstep::engine {
namespace {

constexpr std::size_t check_values = 256;

template <class T>
std::string digest(Simd simd, const char* name, auto function) {
  std::vector<T> inputs(check_values + 2);
  const volatile u64 seed = 1;  // Keeps the compiler from working it out in advance.
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = static_cast<T>(detail::mix(seed + i) >> 40) * T{0x1p-21};
  std::vector<T> outputs(check_values);
  const auto body = [in = inputs.data(), function](T* out) {
    for (std::size_t i = 0; i < check_values; ++i) out[i] = function(in[i] / 3, in[i + 1], in[i + 2]);
  };
  vectorised(simd, body, outputs.data());
  return fmt::format("{} gives {:016x}", name, hash_bytes(std::as_bytes(std::span(outputs)), 0).low);
}

}  // namespace

std::vector<std::string> floating_point_check(Simd simd) {
  return {digest<double>(simd, "rounding of division and square root",
                         [](double a, double b, double) { return std::sqrt(a) / (b + 1); }),
          digest<double>(simd, "multiply, then add", [](double a, double b, double c) { return a * b - c; }),
          digest<float>(simd, "multiply, then add, in floats", [](float a, float b, float c) { return a * b - c; }),
          digest<double>(simd, "subnormal numbers",
                         [](double a, double b, double) { return a * 0x1p-1040 + b * 0x1p-1060; }),
          digest<double>(simd, "sin, exp, log, pow and atan2", [](double a, double b, double c) {
            return math::sin(a) + math::exp(b) + math::log(c + 1) + math::pow(a, b) + math::atan2(b, c);
          })};
}

}  // namespace lockstep::engine
