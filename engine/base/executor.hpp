// Runs a graph of jobs on a pool of threads.
//
// A node's jobs are dealt out in equal runs, called shares, one to each thread. A thread gets the same share of every
// node, and so the same chunks in every pass, which then stay in its cache. It takes jobs from its own share first and
// then from the others', by an atomic increment, so each job is taken once.
//
// A node is ready when its count of `waits` reaches 0. It then goes into a queue that only grows, and that every thread
// reads from the start. The thread whose jobs bring a node's `unfinished` to 0 lowers the waits of the nodes after it.
// Those counters are sequentially consistent, so all that a node's jobs wrote is seen by the jobs of later nodes.
//
// An idle thread reads `signals_` before it looks for work, and sleeps only while that is unchanged, so no wake-up is
// lost. Helpers raise `inside_` before they test `open_`, and the caller clears `open_` before it waits for `inside_`
// to be 0. So no helper is still in one graph when the next is prepared.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "engine/base/job_graph.hpp"
#include "lockstep/detail/simd.hpp"

namespace lockstep::engine {

/// What the executor has learnt of one graph from running it.
struct GraphTiming {
  std::optional<double> busy_seconds;  ///< Summed over threads.
  bool stays_on_one_thread = false;    ///< The whole tick is too short to gain from a second thread.
};

class Executor {
 public:
  using Job = std::function<void(u32 node, u32 index, u32 thread)>;

  /// With `always_share`, even work too small to gain from it goes to all threads.
  explicit Executor(u32 threads, bool always_share = false);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  [[nodiscard]] u32 threads() const { return threads_; }

  /// `widths` has the number of jobs of each node, at least 1. The caller works too, as thread 0. Rethrows the first
  /// failure.
  void run(const JobGraph& graph, std::span<const u32> widths, GraphTiming& timing, const Job& job);
  void for_each(u32 count, const std::function<void(u32 index, u32 thread)>& job);

 private:
  struct alignas(detail::line_bytes) Share {
    std::atomic<u32> next;
    u32 end;
  };
  struct alignas(detail::line_bytes) Node {
    std::atomic<u32> waits, unfinished;
    std::atomic<u32> queued;  // Entry n of the queue of ready nodes, which is never longer than the graph.
  };

  void prepare();
  void help(u32 thread);
  void work(u32 thread);
  u32 drain(u32 node, u32 thread);
  u32 finish(u32 node);
  void publish(u32 node);
  void signal();
  void await_signal(u32 seen);

  u32 threads_;
  bool always_share_;
  const JobGraph* graph_ = nullptr;
  std::span<const u32> widths_;
  const Job* job_ = nullptr;
  std::vector<Node> nodes_;
  std::vector<Share> shares_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false, open_ = false, stopping_ = false;
  std::atomic<u32> queue_size_ = 0, nodes_left_ = 0, inside_ = 0, signals_ = 0;
  std::atomic<i64> busy_nanoseconds_ = 0;
  std::vector<std::jthread> helpers_;
};

}  // namespace lockstep::engine
