// Adds up the slices' reports and checkpoints, hands them to the recorder, and says how far the run has got.
#pragma once

#include <deque>
#include <functional>

#include "proto/messages.hpp"

namespace lockstep::sink {

class Collector {
 public:
  using Tell = std::function<void(proto::Progress& progress)>;

  Collector(const engine::Schema& schema, record::Recorder& recorder, u32 slices, Tell tell);

  /// Takes parcels of a report or of a checkpoint.
  void take(u32 slice, proto::BulkParcels& bulk);
  void take(u32 slice, proto::Report& report);
  void count_barrier() { ++progress_.barriers; }

 private:
  /// What one slice has sent that the others have not yet matched.
  struct Pending {
    std::vector<engine::Parcel> parcels;  // Of its next report.
    std::deque<proto::Report::Tick> ticks;
    std::deque<std::pair<u64, std::vector<engine::Sample>>> task_ends;
    std::optional<engine::Hash> saved;
  };

  void seal_checkpoint();
  void record_tick();

  record::Recorder& recorder_;
  Tell tell_;
  engine::ReportMerger merger_;
  std::vector<Pending> slices_;
  bool checks_restore_;  // The next tick only shows that the checkpoint was restored.
  proto::Progress progress_;
};

}  // namespace lockstep::sink
