// Plain loops over the C library's functions. Takes float or double, a function, a count and a number of ticks.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "../maths_rules.hpp"

namespace {

template <class T>
T uniform(std::uint64_t& state) {
  state = state * 6364136223846793005 + 1442695040888963407;
  return static_cast<T>(static_cast<std::int32_t>(state >> 40) + 1) * T{0x1p-24};
}

template <class T>
void time_loop(std::size_t count, std::size_t ticks, auto function) {
  std::vector<T> x(count);
  std::vector<T> y(count);
  std::vector<T> answers(count);
  for (std::size_t i = 0; i < count; ++i) {
    x[i] = rules::new_arguments<T>(i).x;
    y[i] = rules::new_arguments<T>(i).y;
  }
  const auto began = std::chrono::steady_clock::now();
  for (std::size_t tick = 0; tick < ticks; ++tick) {
    std::ranges::transform(x, y, answers.begin(), std::ref(function));
    asm volatile("" : : "r"(answers.data()) : "memory");
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  const double squares = std::inner_product(answers.begin(), answers.end(), answers.begin(), 0.0);
  std::printf("{\"seconds\": %.9g, \"squares\": %.17g}\n", took.count(), squares);
}

template <class T>
void run(const std::string& name, std::size_t count, std::size_t ticks) {
  if (name == "exp") time_loop<T>(count, ticks, [](T x, T) { return std::exp(x); });
  if (name == "log") time_loop<T>(count, ticks, [](T, T y) { return std::log(y); });
  if (name == "sin") time_loop<T>(count, ticks, [](T x, T) { return std::sin(x); });
  if (name == "cos") time_loop<T>(count, ticks, [](T x, T) { return std::cos(x); });
  if (name == "atan2") time_loop<T>(count, ticks, [](T x, T y) { return std::atan2(x, y); });
  if (name == "pow") time_loop<T>(count, ticks, [](T x, T y) { return std::pow(y, x); });
  if (name == "normal") {
    time_loop<T>(count, ticks, [state = std::uint64_t{1}](T, T) mutable {
      const T radius = std::sqrt(-2 * std::log(uniform<T>(state)));
      return radius * std::cos(2 * std::numbers::pi_v<T> * uniform<T>(state));
    });
  }
}

}  // namespace

int main(int count, char** words) {
  const std::vector<std::string> arguments(words + 1, words + count);
  (arguments.at(0) == "float" ? run<float> : run<double>)(arguments.at(1), std::stoul(arguments.at(2)),
                                                          std::stoul(arguments.at(3)));
}
