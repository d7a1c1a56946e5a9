// The sink's part in one epoch: it restores the workers' slices, and hands their messages to the router, the barrier
// and the collector.
#pragma once

#include "sink/barrier.hpp"
#include "sink/collector.hpp"

namespace lockstep::sink {

class SinkEpoch {
 public:
  SinkEpoch(proto::Role& role, const engine::Schema& schema, record::Recorder& recorder, Barrier::Merge merge,
            Collector::Tell tell)
      : role_(role), schema_(schema), recorder_(recorder), merge_(std::move(merge)), tell_(std::move(tell)) {}

  void receive(proto::Peer from, proto::Message& message);
  /// Sends more of the checkpoint that the epoch starts from.
  void pump();

 private:
  void assign(proto::Peer from, const proto::Assign& assignment);
  void take(u32 slice, proto::BulkParcels& bulk);

  proto::Role& role_;
  const engine::Schema& schema_;
  record::Recorder& recorder_;
  Barrier::Merge merge_;
  Collector::Tell tell_;
  // These three exist once the first worker has said how many slices there are.
  std::optional<Router> router_;
  std::optional<Barrier> barrier_;
  std::optional<Collector> collector_;
  std::optional<proto::StateStream> restoring_;
};

}  // namespace lockstep::sink
