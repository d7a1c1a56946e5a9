// How vector code uses maths that is right for nearly all arguments.
//
// A rare argument needs a call, and a call anywhere keeps a whole loop scalar. So in a vector loop a function only
// notes that it doubts its result. The loop then throws that row's work away, and scalar code does it again.
//
// The functions take no handle to their row, so the two sides meet in variables of the thread. With all inlined, the
// compiler follows each store to its loads, and neither variable is left in the loop. Where it cannot follow them, as
// in a helper that is not inlined, the functions take the scalar way. So no doubt is ever raised out of a loop's sight.
#pragma once

#include "lockstep/detail/simd.hpp"

LOCKSTEP_BEGIN_INLINED
namespace lockstep::detail {

// Types of their own, so that the compiler knows that no store of a model's changes them.
enum class LoopMode : u8 { scalar, vector };
enum class Doubt : u8 { none, raised };

extern thread_local constinit LoopMode loop_mode;
extern thread_local constinit Doubt doubt;

/// What a row threw may have come of a doubtful result.
struct ThrewInDoubt {};

/// Whether the compiler can tell that it is false.
inline bool is_surely_false(bool flag) { return __builtin_constant_p(flag) && !flag; }

inline bool in_vector_loop() { return is_surely_false(loop_mode != LoopMode::vector); }

inline void doubt_if(bool condition) { doubt = static_cast<Doubt>(static_cast<u8>(doubt) | u8{condition}); }

inline void begin_vector_loop() {
  loop_mode = LoopMode::vector;
  doubt = Doubt::none;
}

/// Watches the work of one row. It stores only what it has loaded, so it leaves nothing in a loop without maths.
template <bool IsVector>
class DoubtWatch {
 public:
  DoubtWatch() : before_(doubt) {
    if (IsVector && loop_mode != LoopMode::vector) __builtin_unreachable();
  }
  ~DoubtWatch() {
    if (IsVector) doubt = before_;
  }
  DoubtWatch(const DoubtWatch&) = delete;
  DoubtWatch& operator=(const DoubtWatch&) = delete;

  /// Whether the row must be done again.
  [[nodiscard]] bool is_raised() const { return IsVector && doubt != before_; }

 private:
  Doubt before_;
};

}  // namespace lockstep::detail
LOCKSTEP_END_INLINED
