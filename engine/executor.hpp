// Runs a graph of jobs on a pool of threads.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "lockstep/detail/simd.hpp"

namespace lockstep::engine {

/// Each node is a set of like jobs, which may start when all jobs of the nodes that it waits for have ended.
struct JobGraph {
  JobGraph() = default;
  /// `earlier[n]` lists the nodes that node n waits for, all below n.
  explicit JobGraph(const std::vector<std::vector<u32>>& earlier);

  std::vector<std::vector<u32>> later;
  std::vector<u32> waits;
};

/// The jobs of one node.
struct Jobs {
  u32 count = 1;
  bool backwards = false;  ///< Each thread takes its own from the last to the first.
};

/// What the executor has learnt of one graph from running it.
struct Pace {
  std::optional<double> busy_seconds;  ///< Summed over threads.
  bool stays_home = false;  ///< Set by the caller, where sharing would cost the graphs around it their cache.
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

  /// Each node has at least one job. The caller works too, as thread 0. Rethrows the first failure.
  void run(const JobGraph& graph, std::span<const Jobs> widths, Pace& pace, const Job& job);
  void for_each(u32 count, const std::function<void(u32 index, u32 thread)>& job);

 private:
  struct alignas(detail::line_bytes) Share {
    std::atomic<u32> next;
    u32 begin, end;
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
  std::span<const Jobs> widths_;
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
