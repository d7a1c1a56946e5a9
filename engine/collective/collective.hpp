// Work that all slices do together, and that takes an unknown number of barriers.
//
// A collective is a coroutine. It fills its context's bundle and says `co_await AtBarrier()`; when it goes on, the
// bundle is the release. It may also await another collective. Whether it comes to a barrier must depend only on what
// all slices know alike.
#pragma once

#include <coroutine>
#include <memory>

#include "engine/call/run_function.hpp"
#include "engine/call/threads.hpp"

namespace lockstep::engine {

struct AtBarrier {};

class [[nodiscard]] Collective {
 public:
  struct promise_type {
    std::unique_ptr<Collective> inner;

    Collective get_return_object() { return Collective(Handle::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    static std::suspend_always await_transform(AtBarrier /*tag*/) { return {}; }
    std::suspend_always await_transform(Collective&& other) {
      inner = std::make_unique<Collective>(std::move(other));
      return {};
    }
    static void return_void() {}
    static void unhandled_exception() { throw; }
  };

  Collective(Collective&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Collective& operator=(Collective&&) = delete;
  ~Collective() {
    if (handle_) handle_.destroy();
  }

  /// Runs to the next barrier, or to the end, where it returns false.
  bool advance() {
    std::unique_ptr<Collective>& inner = handle_.promise().inner;
    for (;;) {
      if (inner && inner->advance()) return true;
      inner.reset();
      handle_.resume();
      if (!inner) return !handle_.done();
    }
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Collective(Handle handle) : handle_(handle) {}
  Handle handle_;
};

struct CollectiveContext {
  SliceState& state;
  Threads& threads;
  const TickContext& tick;
  Bundle bundle{};
  /// Buffers for additions, which are all zeros between them.
  std::vector<std::array<u64, 2>> totals{};
  std::vector<u8> touched{};

  [[nodiscard]] u32 slices() const { return state.partition.slices(); }
  [[nodiscard]] Simd simd() const { return state.options.simd; }
  /// Notes an error of the function of a step, which has to do with one row of a table.
  void fail(u32 step, Failure::Part part, u32 table, const Rows& rows, u32 row, std::string_view what) const;
};

/// Each is in a file of its name. See CollectiveOp.
Collective take_view(CollectiveContext& context, CollectiveOp op);
Collective fetch(CollectiveContext& context, CollectiveOp op);
Collective add(CollectiveContext& context, CollectiveOp op);
Collective choose(CollectiveContext& context, CollectiveOp op);

Collective run_collectives(CollectiveContext& context, std::span<const CollectiveOp> ops);

}  // namespace lockstep::engine
