// Invariants. One that fails is a fault of the engine, and ends the run.
#pragma once

#include <string>

#include "lockstep/types.hpp"

namespace lockstep::engine {

[[noreturn]] inline void fail_assertion(const char* condition, const char* file, int line) {
  throw std::logic_error(std::string("internal error at ") + file + ":" + std::to_string(line) + ": " + condition);
}

/// Whether the build also makes the checks that would slow a run down.
#ifdef LOCKSTEP_CHECK_INVARIANTS
inline constexpr bool checks_invariants = true;
#else
inline constexpr bool checks_invariants = false;
#endif

}  // namespace lockstep::engine

#define LOCKSTEP_ASSERT(...) \
  ((__VA_ARGS__) ? void() : ::lockstep::engine::fail_assertion(#__VA_ARGS__, __FILE_NAME__, __LINE__))
