// Turns the options of `sweep` into a sweep that is known to make sense.
#pragma once

#include <set>

#include "cli/arguments.hpp"
#include "record/sweep.hpp"
#include "ventilator/sweep_dispatcher.hpp"

namespace lockstep::cli {

/// Without its types, series and inputs, which `SweepGrid` adds.
record::Sweep sweep_of(const Arguments& arguments);

/// Takes `--load` and the choices of columns, over what the sweep has.
void add_inputs(const ModelArguments& model, record::Sweep& sweep);

class SweepGrid {
 public:
  /// Builds the model at every combination, and reads the files. It refuses a value that no combination can take,
  /// and files that none can load; any other combination that is rejected is only a run that fails.
  SweepGrid(record::Sweep& sweep, const std::map<std::string, std::string>& places);

  ventilator::Setting prepare(u64 run);
  /// The memory that its largest generated world takes.
  [[nodiscard]] double most_bytes() const { return most_bytes_; }

 private:
  [[nodiscard]] std::unique_ptr<engine::Schema> build(u64 run) const;
  void note(const engine::Schema& schema, u64 run);
  void load_first(const std::vector<u64>& runs);

  record::Sweep& sweep_;
  std::map<std::string, std::string> places_;
  double most_bytes_ = 0;
  u64 rules_digest_ = 0;
  std::shared_ptr<const engine::Inputs> inputs_;
  std::vector<std::string> shape_of_inputs_;
  std::map<std::vector<std::string>, std::string> refusals_;  // Why the files do not fit a shape.
  std::set<std::string> warnings_;
  std::map<std::string, engine::Scalar> columns_;
  record::Facts sources_;
};

}  // namespace lockstep::cli
