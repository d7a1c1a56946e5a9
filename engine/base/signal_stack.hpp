// Room for a signal's handler to run in when a thread's own stack has overflowed.
#pragma once

#include <csignal>
#include <memory>

namespace lockstep::engine {

/// Serves the thread that makes it, unless that already has one.
class SignalStack {
 public:
  SignalStack() {
    constexpr std::size_t bytes = 256 << 10;
    stack_t stack{};
    if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    room_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    stack = {.ss_sp = room_.get(), .ss_flags = 0, .ss_size = bytes};
    sigaltstack(&stack, nullptr);
  }
  ~SignalStack() {
    const stack_t no_stack{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (room_) sigaltstack(&no_stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

 private:
  std::unique_ptr<std::byte[]> room_;
};

}  // namespace lockstep::engine
