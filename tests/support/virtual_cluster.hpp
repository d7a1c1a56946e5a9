// The real roles and links in one process, on virtual time, with a wire and a disk that misbehave as a seed dictates.
#pragma once

#include <map>
#include <sstream>

#include "proto/switchboard.hpp"
#include "record/run_policy.hpp"
#include "tests/support/processes.hpp"
#include "tests/support/worlds.hpp"

namespace lockstep::test {

class VirtualCluster {
 public:
  static constexpr u32 ventilator = 0, sink = 1, first_worker = 2;

  /// Ways to break the product on purpose.
  struct Sabotage {
    bool ignores_epochs = false;
    bool releases_early = false;
  };

  struct Weather {
    double loss = 0, duplication = 0, reordering = 0;  ///< The chance for each frame.
    double delay = 0.002;                              ///< Seconds, at most.
  };

  VirtualCluster(std::span<const Definition> models, const record::RunSpec& spec, record::Outputs outputs, u32 workers,
                 u64 seed, Sabotage sabotage);
  ~VirtualCluster();
  VirtualCluster(const VirtualCluster&) = delete;
  VirtualCluster& operator=(const VirtualCluster&) = delete;

  void after(double seconds, std::function<void()> event);
  /// Starts a new process on a machine that has none running.
  void start(u32 machine);
  /// With `silently`, the machine goes too, and nobody is told that its connections closed.
  void crash(u32 machine, bool silently);
  void freeze(u32 machine, double seconds);
  void cut(u32 from, u32 to, double seconds);
  /// Holds up what one machine sends to another, and loses none of it.
  void stall(u32 from, u32 to, double seconds);
  void interrupt(u32 machine);
  /// The disk is full once it has taken so many more bytes, and has room again after it has refused a write.
  void fill_disk(std::size_t bytes) { disk_room_ = bytes; }
  /// Starts a new process in place of each that has failed.
  void restart_failed();

  /// Runs until a second after the ventilator has ended, or for this many virtual seconds.
  void run(double seconds);

  [[nodiscard]] std::optional<proto::Ending> ending(u32 machine) const;
  [[nodiscard]] const record::Summary& summary() const;
  /// Of every frame delivered and its time.
  [[nodiscard]] u64 digest() const { return digest_; }

  /// What has been sent.
  struct Counts {
    u64 boundary_moves = 0, overflows = 0;
  } counts;

  Weather weather;
  std::size_t parcel_bytes = engine::Tuning().parcel_bytes;
  std::function<void(u32 machine, const std::function<void()>& step)> around_step = [](u32, const auto& step) {
    step();
  };
  std::function<void(u32 from, std::vector<std::byte>& frame)> tamper = [](u32, auto&) {};
  std::ostringstream lines;

 private:
  class Machine;

  void transmit(const Machine& from, const proto::Route& route, std::span<const std::byte> frame);
  void wake(u32 machine);
  void heartbeat(u32 machine, u64 life);

  std::span<const Definition> models_;
  engine::Schema schema_;
  record::RunSpec spec_;
  engine::Inputs inputs_;
  record::Outputs outputs_;
  u32 workers_;
  Sabotage sabotage_;
  Dice dice_;
  proto::Time now_{std::chrono::hours(1)};
  std::multimap<proto::Time, std::function<void()>> events_;
  std::map<u32, std::unique_ptr<Machine>> machines_;
  std::map<std::pair<u32, u32>, proto::Time> cut_until_, last_arrival_;
  std::optional<std::size_t> disk_room_;
  u64 lives_ = 0, digest_ = 0;
};

}  // namespace lockstep::test
