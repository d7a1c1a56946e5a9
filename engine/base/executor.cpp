#include "engine/base/executor.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/signal_stack.hpp"
#include "engine/base/stopwatch.hpp"

namespace lockstep::engine {
namespace {

constexpr u32 nothing = ~0U;
/// Below this much work, handing some to another thread costs more than it saves.
constexpr double worth_sharing_seconds = 100e-6;
constexpr u32 most_jobs_if_small = 4;
/// Waking a sleeping thread takes tens of microseconds, so an idle one first stays awake this long.
constexpr auto stay_awake = std::chrono::microseconds(500);

}  // namespace

Executor::Executor(u32 threads, bool always_share) : threads_(threads), always_share_(always_share) {}

Executor::~Executor() {
  stopping_ = true;
  signal();
}

void Executor::run(const JobGraph& graph, std::span<const u32> widths, GraphTiming& timing, const Job& job) {
  const auto run_alone = [&] {
    for (u32 node = 0; node < widths.size(); ++node) {
      for (u32 index = 0; index < widths[node]; ++index) job(node, index, 0);
    }
  };
  LOCKSTEP_ASSERT(widths.size() == graph.waits.size());
  if (threads_ == 1 || widths.empty()) return run_alone();
  // Until it has been timed, a graph is judged by whether any of its nodes has many jobs.
  const bool is_small = timing.busy_seconds ? *timing.busy_seconds < worth_sharing_seconds || timing.stays_on_one_thread
                                            : std::ranges::max(widths) <= most_jobs_if_small;
  if ((is_small && !always_share_ && may_take(Shortcut::one_thread)) || (widths.size() == 1 && widths[0] == 1)) {
    const auto began = tuning.now();
    run_alone();
    // One slow run may be an interruption, and is not yet a reason to share.
    timing.busy_seconds = std::min(seconds_since(began), 2 * timing.busy_seconds.value_or(1) + 1e-6);
    return;
  }
  graph_ = &graph;
  widths_ = widths;
  job_ = &job;
  prepare();
  open_ = true;
  signal();
  work(0);
  open_ = false;
  while (inside_ != 0) std::this_thread::yield();
  timing.busy_seconds = static_cast<double>(busy_nanoseconds_.exchange(0)) * 1e-9;
  failed_ = false;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Executor::for_each(u32 count, const std::function<void(u32, u32)>& job) {
  static const JobGraph one_node(std::vector<std::vector<u32>>(1));
  GraphTiming timing{worth_sharing_seconds};
  if (count != 0) run(one_node, std::array{count}, timing, [&](u32, u32 index, u32 thread) { job(index, thread); });
}

void Executor::prepare() {
  while (helpers_.size() + 1 < threads_) helpers_.emplace_back(&Executor::help, this, helpers_.size() + 1);
  if (nodes_.size() < widths_.size()) {
    nodes_ = std::vector<Node>(widths_.size());
    shares_ = std::vector<Share>(widths_.size() * threads_);
  }
  for (std::size_t node = 0; node < widths_.size(); ++node) {
    nodes_[node].waits.store(graph_->waits[node], std::memory_order_relaxed);
    nodes_[node].unfinished.store(widths_[node], std::memory_order_relaxed);
    nodes_[node].queued.store(nothing, std::memory_order_relaxed);
    // A thread gets the same run of chunks in every pass, so that they stay in its cache.
    for (u64 thread = 0; thread < threads_; ++thread) {
      Share& share = shares_[node * threads_ + thread];
      share.next.store(static_cast<u32>(widths_[node] * thread / threads_), std::memory_order_relaxed);
      share.end = static_cast<u32>(widths_[node] * (thread + 1) / threads_);
    }
  }
  queue_size_ = 0;
  nodes_left_ = static_cast<u32>(widths_.size());
  for (u32 node = 0; node < widths_.size(); ++node) {
    if (graph_->waits[node] == 0) nodes_[queue_size_++].queued = node;
  }
}

void Executor::help(u32 thread) {
  const SignalStack signal_stack;
  for (u32 seen = signals_; !stopping_; seen = signals_) {
    ++inside_;
    if (open_) work(thread);
    --inside_;
    await_signal(seen);
  }
}

void Executor::work(u32 thread) {
  u32 position = 0;
  for (u32 seen = signals_; nodes_left_ != 0; seen = signals_) {
    u32 node = position < widths_.size() ? nodes_[position].queued.load() : nothing;
    if (node == nothing) {
      await_signal(seen);
      continue;
    }
    ++position;
    const auto began = tuning.now();
    while (node != nothing) node = drain(node, thread);
    busy_nanoseconds_ += std::chrono::nanoseconds(tuning.now() - began).count();
  }
}

/// Runs this thread's jobs of a node and then others'. Returns the node to go on with, if this ended it.
u32 Executor::drain(u32 node, u32 thread) {
  u32 ran = 0;
  for (u32 offset = 0; offset < threads_; ++offset) {
    Share& share = shares_[std::size_t{node} * threads_ + (thread + offset) % threads_];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const u32 index = share.next++;
      if (index >= share.end) break;
      ++ran;
      try {
        if (!failed_.load(std::memory_order_relaxed)) (*job_)(node, index, thread);
      } catch (...) {
        const std::scoped_lock lock(failure_mutex_);
        if (!failure_) failure_ = std::current_exception();
        failed_ = true;
      }
    }
  }
  if (ran == 0) return nothing;
  const u32 left = nodes_[node].unfinished -= ran;
  return left == 0 ? finish(node) : nothing;
}

u32 Executor::finish(u32 node) {
  u32 kept = nothing;
  for (const u32 later : graph_->later[node]) {
    const u32 waits = --nodes_[later].waits;
    if (waits != 0) continue;
    const bool keeps = kept == nothing;
    if (keeps) kept = later;
    // A lone job that this thread goes on with is never offered to the others.
    if (!keeps || widths_[later] > 1) publish(later);
  }
  const u32 left = --nodes_left_;
  if (left == 0) signal();
  return kept;
}

void Executor::publish(u32 node) {
  nodes_[queue_size_++].queued = node;
  signal();
}

void Executor::signal() {
  ++signals_;
  signals_.notify_all();
}

void Executor::await_signal(u32 seen) {
  for (const auto until = tuning.now() + stay_awake; signals_ == seen && tuning.now() < until;)
    std::this_thread::yield();
  signals_.wait(seen);
}

}  // namespace lockstep::engine
