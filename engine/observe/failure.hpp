// The error that ends a run, chosen so that every layout reports the same one.
//
// A function that fails does not stop the tick, since another thread or slice may yet meet an error that comes first.
// The failure is noted, and steps that come later in the plan are skipped; each barrier tells all slices which those
// are. No earlier step depends on a later one, so those all run as they would have. When the tick ends, the first
// failure of all slices is thrown.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "engine/base/exchange.hpp"

namespace lockstep::engine {

struct Failure {
  /// The parts of running a function, in order.
  enum class Part : u8 { view, fold, function, position, birth, addition };
  /// The step of the generators, which run before the plan's first.
  static constexpr u64 generating = 0;
  static constexpr u64 step_of(u32 plan_step) { return u64{plan_step} + 1; }

  u64 step = generating;
  u64 table = 0;
  Part part = Part::function;
  u64 key = 0;  ///< With the id, its place in canonical order.
  Id entity = 0;
  std::string message{};

  auto operator<=>(const Failure&) const = default;

  [[nodiscard]] Parcel to_parcel() const;
  static Failure from_parcel(const Parcel& parcel);
};

/// What goes wrong before the first tick comes from the parameters or the input, and is a UsageError.
[[noreturn]] void throw_failure(u64 tick, const std::string& message);

/// What one slice knows of its run's failure.
class Failures {
 public:
  /// Any thread may call these two.
  void add(Failure failure);
  [[nodiscard]] bool skips(u32 plan_step) const {
    return Failure::step_of(plan_step) > last_step_.load(std::memory_order_relaxed);
  }

  /// A slice that has failed runs no more functions, but still comes to the barriers of slices that do not know yet.
  void begin_tick();
  /// After all else, since `take` removes it from the release.
  void write(Bundle& bundle) const { bundle.maxima.push_back(~last_step_); }
  void take(Bundle& release);

  [[nodiscard]] const std::optional<Failure>& first() const { return first_; }

 private:
  static constexpr u64 no_failure = ~u64{0};

  std::atomic<u64> last_step_ = no_failure;
  std::mutex mutex_;
  std::optional<Failure> first_;
};

/// An exception from a function's loop, with the place of its row among those of the call.
struct RowError : std::runtime_error {
  RowError(const std::string& what, std::size_t row_ordinal) : std::runtime_error(what), ordinal(row_ordinal) {}
  std::size_t ordinal;
};

/// The message of the exception that is being handled. Running out of memory is no fault of a row, and is rethrown.
std::string current_message();

}  // namespace lockstep::engine
