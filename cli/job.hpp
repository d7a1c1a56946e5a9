// A run that is ready to start: its model built and its inputs read.
#pragma once

#include <memory>

#include "cli/arguments.hpp"
#include "record/column_choices.hpp"
#include "record/recorder.hpp"
#include "record/run_policy.hpp"

namespace lockstep::cli {

struct Job {
  record::RunSpec spec;
  std::unique_ptr<engine::Schema> schema;
  engine::Inputs inputs;
};

/// Splits each KEY=VALUE. A later key wins.
record::Facts split_pairs(const std::vector<std::string>& pairs, std::string_view option, std::string_view form);

/// The path of each table that `--load` names.
record::Facts files_of(const ModelArguments& model);
/// Adds what `--column` and `--ignore-column` say about these files.
void add_column_choices(const ModelArguments& model, const record::Facts& files, record::ColumnChoices& choices);

std::unique_ptr<engine::Schema> build_schema(const std::string& model, engine::Settings settings);
std::unique_ptr<engine::Schema> build_schema(const ModelArguments& model);

/// The memory that a generated starting world takes.
double estimated_bytes(const engine::Schema& schema);
/// Refuses a world that this machine cannot hold.
void check_memory(const engine::Schema& schema);

/// With `is_local`, it refuses a world that this machine's memory cannot hold.
Job prepare_job(const Arguments& arguments, bool is_local);

/// The threads and vector code for one of `processes` on this machine.
engine::Options machine_options(const MachineArguments& machine, u32 processes = 1);

/// Where a process's outputs go. With `--json`, standard output is kept for the result.
record::Outputs outputs_of(const OutputArguments& output);

}  // namespace lockstep::cli
