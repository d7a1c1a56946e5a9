// Whole worlds in and out of slices, a parcel at a time, so that nobody holds a second copy.
#pragma once

#include <optional>
#include <vector>

#include "engine/call/slice_state.hpp"

namespace lockstep::engine {

/// A stream of parcels.
class ParcelSource {
 public:
  virtual ~ParcelSource() = default;
  virtual std::optional<Parcel> next() = 0;
};

/// The rows that a run starts from, besides those that the model generates.
struct Inputs {
  explicit Inputs(const Schema& schema);

  [[nodiscard]] Origin origin(const Schema& schema) const;
  /// Gives each slice about as many of the starting rows.
  [[nodiscard]] Partition partition(const Schema& schema, u32 slices) const;

  std::vector<Rows> tables;   ///< In the state layout; empty for a table that is not loaded.
  bool is_read_once = false;  ///< Its memory then goes as the world takes its place.
};

class InputSource : public ParcelSource {
 public:
  explicit InputSource(const Inputs& inputs) : inputs_(inputs) {}
  std::optional<Parcel> next() override;

 private:
  const Inputs& inputs_;
  u32 table_ = 0, row_ = 0;
};

/// All that a slice holds between two ticks. The slice must rest until this is read to its end.
class StateSource : public ParcelSource {
 public:
  explicit StateSource(const SliceState& state);
  std::optional<Parcel> next() override;

 private:
  const SliceState& state_;
  std::vector<Parcel> small_;
  u32 table_ = 0, chunk_ = 0, row_ = 0;
};

/// Splits a parcel of inputs or of a saved world into one for each slice that needs some of it.
std::vector<Parcel> route_state(const Schema& schema, const Partition& partition, Parcel parcel);

/// The same rows in order of id, and for a network then of target.
Rows sorted_by_id(const TableInfo& table, const Rows& rows);

}  // namespace lockstep::engine
