// Notices when a system changes a static or global variable of the model's own files, which its signature cannot
// declare. The variables are copied before the systems run, and compared afterwards.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "lockstep/types.hpp"

namespace lockstep::engine {

struct UndeclaredWrite : std::runtime_error {
  UndeclaredWrite(u64 tick, std::string_view who);
};

/// Says where the variables lie: those that have a value at the start, and those that are zero. Until it is called,
/// nothing is watched.
void watch_variables(std::array<std::span<const std::byte>, 2> ranges);
[[nodiscard]] std::size_t watched_bytes();

// No other thread may be running the model during these two.
void remember_variables();
[[nodiscard]] bool variables_have_changed();

/// To be called once a function's static has got its first value, which is not a change. `guard` is the flag that
/// says so.
void note_initialised(const void* guard);

}  // namespace lockstep::engine
