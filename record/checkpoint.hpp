// A whole world in one file, which any number of slices can write and any other number can load.
#pragma once

#include <chrono>
#include <vector>

#include "engine/tick/state_stream.hpp"
#include "record/logs.hpp"

namespace lockstep::record {

/// The last block of a checkpoint.
struct Seal {
  u64 tick = 0;
  engine::Hash hash{};
  LogSizes logs{};
  std::vector<u64> series{};
  std::vector<engine::Sample> samples{};  ///< Where its rows lie, for slicing it evenly.
};

fs::path checkpoint_path(const fs::path& directory, u64 tick);

/// The ticks that have a checkpoint file, the latest first.
std::vector<u64> list_checkpoints(const fs::path& directory);

class CheckpointWriter {
 public:
  /// It leaves nothing behind unless it is sealed.
  CheckpointWriter(const fs::path& directory, const engine::Schema& schema);

  void add(const engine::Parcel& parcel);
  /// Fills in the samples, gives the file its name, and returns the seal with them.
  Seal seal(Seal seal, const fs::path& name);

 private:
  const engine::Schema& schema_;
  Draft draft_;
  u64 blocks_ = 0;
  std::vector<engine::Sample> samples_;
};

class CheckpointReader : public engine::ParcelSource {
 public:
  explicit CheckpointReader(const fs::path& path) : frames_(path, "block") {}

  /// Throws Damage.
  std::optional<engine::Parcel> next() override;
  /// Reads and checks whatever is left.
  const Seal& read_to_seal();

 private:
  FrameReader frames_;
  std::optional<Seal> seal_;
};

/// The latest checkpoint at or before `tick` that is whole. It logs each damaged one that it passes over.
std::optional<Seal> latest_checkpoint(const fs::path& directory, const Manifest& manifest, u64 tick = ~u64{0});

/// Throws unless a loaded checkpoint gave the hash that it was saved with.
void check_restored(const Seal& seal, engine::Hash hash);

/// The checkpoints to delete from a list that has the latest first. The first and the latest two stay. Any other goes
/// if the gap that this leaves is no longer than the gap's age, so their number grows with the logarithm of a run.
std::vector<u64> surplus_checkpoints(const std::vector<u64>& ticks);

}  // namespace lockstep::record
