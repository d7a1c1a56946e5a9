// A sweep: one model, run for each combination of some parameters' values and each of some seeds.
#pragma once

#include <functional>
#include <optional>

#include "engine/storage/row_hash.hpp"
#include "record/column_choices.hpp"
#include "record/directory.hpp"
#include "record/manifest.hpp"
#include "record/table_writer.hpp"

namespace lockstep::record {

struct Sweep {
  static constexpr std::string_view load_prefix = "load.";
  static constexpr u64 no_averages = ~u64{0};

  struct Axis {
    std::string name;
    engine::Scalar scalar = engine::Scalar::f64;
    std::vector<std::string> values{};
    bool is_text = false;              ///< Its values are dates, or the names of files.
    bool follows = false;              ///< It changes together with the axis before it, as in a list of points.
    std::vector<std::string> paths{};  ///< For an axis "load.TABLE", where those files are.

    [[nodiscard]] bool loads() const { return !paths.empty(); }
    [[nodiscard]] std::string table() const { return name.substr(load_prefix.size()); }
  };

  static constexpr u64 most_runs = 1'000'000;
  /// Of the series, from one run.
  static constexpr u64 most_values = 2'000'000;

  [[nodiscard]] static bool is_in(const fs::path& directory);
  static Sweep read(const fs::path& directory);

  [[nodiscard]] u64 runs() const;
  // Seeds change fastest from run to run, and then the last axis.
  [[nodiscard]] u64 seed_of(u64 run) const { return first_seed + run % seeds; }
  [[nodiscard]] std::size_t place_on(std::size_t axis, u64 run) const;
  [[nodiscard]] engine::Settings settings_of(u64 run) const;
  [[nodiscard]] Facts files_of(u64 run) const;
  /// Those of a model's series, and then the mean of each over time, if the sweep has those.
  [[nodiscard]] std::vector<engine::Field> columns_of(const engine::Schema& schema) const;
  /// The run's own values and seed, as options of `run`.
  [[nodiscard]] std::string describe(u64 run) const;

  std::string model;
  u32 model_version = 0;
  std::vector<std::string> code;  ///< Digests of the source, and of every run's rules. Release 0.1.0 has none.
  double cell_size = 0;           ///< As in Settings. Release 0.1.0 has none.
  Facts parameters;               ///< Those that are set for every run.
  Facts files;                    ///< For each loaded table, its file's path,
  Facts inputs;                   ///< and its name and checksum.
  ColumnChoices columns;
  std::vector<Axis> axes;
  u64 first_seed = 1, seeds = 1;
  std::optional<u64> ticks;           ///< By default each run's own.
  Ticks rows;                         ///< The ticks that get a row, besides the last.
  u64 average_from = no_averages;     ///< The first tick that counts in the means.
  std::vector<engine::Field> series;  ///< Every column that any of its runs has.
};

/// What came of one run of a sweep.
struct Outcome {
  u64 run = 0;
  std::string error{};  ///< Empty unless it failed.
  engine::Hash hash{};
  /// For each word of a row of its series, the column's place in the sweep's; or `none` for a word that says which
  /// are missing. Release 0.1.0 has no such words.
  std::vector<u32> columns{};
  std::vector<u64> rows{};  ///< For each: the tick, and then those words.
};

/// The outcomes that a sweep's directory holds.
class Outcomes {
 public:
  /// Leaves out those that a crash cut short, and those from any damage on, which it logs.
  Outcomes(const fs::path& directory, const Sweep& sweep);

  [[nodiscard]] bool has_succeeded(u64 run) const { return places_[run] && !places_[run]->failed; }
  [[nodiscard]] u64 successes() const;
  [[nodiscard]] u64 failures() const;
  [[nodiscard]] u64 rows() const { return rows_; }
  /// Of a run that has one.
  [[nodiscard]] Outcome read(u64 run) const;
  /// One table, in order of run and tick. Without `all_ticks` it has only each run's last.
  void write_table(TableWriter& out, bool all_ticks = true) const;

 protected:
  struct Place {
    u64 position, frame;
    bool failed;
  };

  void note(const Outcome& outcome, u64 end);

  fs::path path_;
  const Sweep& sweep_;
  std::vector<std::optional<Place>> places_;  // The latest for each run.
  u64 end_ = 0, frames_ = 0, rows_ = 0;
  std::size_t longest_error_ = 0;
  std::vector<bool> has_missing_;  // For each column of the series.
  mutable std::optional<FrameReader> reader_;
};

class SweepWriter : public Outcomes {
 public:
  /// Throws unless this executable gives the outcomes that are stored.
  using CheckCode = std::function<void(const Outcomes&)>;

  /// Starts a sweep in a new or empty directory, or goes on with the same sweep there. `check` is called if that has
  /// no digest of its code.
  SweepWriter(const fs::path& directory, const Sweep& sweep, const CheckCode& check)
      : SweepWriter(claim(directory, sweep, check), sweep) {}

  void add(const Outcome& outcome);
  /// Writes results.csv.
  void finish();

 private:
  SweepWriter(DirectoryLock lock, const Sweep& sweep);
  static DirectoryLock claim(const fs::path& directory, const Sweep& sweep, const CheckCode& check);

  DirectoryLock lock_;
  File file_;
};

}  // namespace lockstep::record
