// Decides when and where slice boundaries move.
#pragma once

#include <vector>

#include "engine/storage/partition.hpp"

namespace lockstep::ventilator {

class Balancer {
 public:
  Balancer(const engine::Schema& schema, engine::Partition partition)
      : schema_(&schema), partition_(std::move(partition)), was_uneven_(schema.domains) {}

  /// Takes where the slices' work lies. A gain below `least_gain`, in the samples' unit, is not worth a move.
  /// Returns whether a boundary moved.
  bool weigh(const std::vector<engine::Sample>& samples, double least_gain);

  [[nodiscard]] const engine::Partition& partition() const { return partition_; }

 private:
  const engine::Schema* schema_;
  engine::Partition partition_;
  std::vector<bool> was_uneven_;
};

}  // namespace lockstep::ventilator
