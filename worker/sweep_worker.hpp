// A worker's part in a sweep: whole runs, one after another.
#pragma once

#include "proto/role.hpp"

namespace lockstep::worker {

class SweepWorker {
 public:
  SweepWorker(proto::Role& role, std::span<const Definition> models, const engine::Options& options)
      : role_(role), models_(models), options_(options) {}

  /// Throws if this executable's model is not the sweep's. What goes wrong within a run is only that run's outcome.
  void receive(proto::Message& message);

 private:
  void run();

  proto::Role& role_;
  std::span<const Definition> models_;
  engine::Options options_;
  proto::SweepRun sweep_run_;
  std::vector<engine::Parcel> inputs_;
};

}  // namespace lockstep::worker
