// What run.py asks of a peer, and how the peer answers. See README.md.
#pragma once

#include <chrono>
#include <cstdint>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>

inline void report(const char* name, double value) {
  std::cout << name << '=' << std::setprecision(17) << value << '\n';
}

struct Job {
  std::string workload;
  std::uint32_t size, ticks, threads;
  std::string variant;

  void time_ticks(const auto& tick) const {
    const auto start = std::chrono::steady_clock::now();
    for (std::uint32_t done = 0; done < ticks; ++done) tick();
    report("seconds", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
};

/// Returns the exit status.
inline int serve(int count, char** arguments, void (*run)(const Job&)) {
  try {
    if (count != 6) throw std::invalid_argument("usage: WORKLOAD SIZE TICKS THREADS VARIANT");
    const auto number = [&](int place) { return static_cast<std::uint32_t>(std::stoul(arguments[place])); };
    run({arguments[1], number(2), number(3), number(4), arguments[5]});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
