// A run that is ready to start: its model built and its inputs read.
#pragma once

#include <memory>

#include "cli/arguments.hpp"
#include "record/column_choices.hpp"
#include "record/drive.hpp"
#include "record/recorder.hpp"

namespace lockstep::cli {

struct Job {
  record::Recipe recipe;
  std::unique_ptr<engine::Schema> schema;
  engine::Inputs inputs;
};

/// Splits each KEY=VALUE. A later key wins.
record::Facts split_pairs(const std::vector<std::string>& pairs, std::string_view option, std::string_view form);

/// The path of each table that `--load` names.
record::Facts files_of(const Arguments& arguments);
/// Adds what `--column` and `--ignore-column` say about these files.
void add_column_choices(const Arguments& arguments, const record::Facts& files, record::ColumnChoices& choices);

std::unique_ptr<engine::Schema> build_schema(const std::string& model, engine::Settings settings);
std::unique_ptr<engine::Schema> build_schema(const Arguments& arguments);

/// The memory that a generated starting world takes.
double estimated_bytes(const engine::Schema& schema);
/// Refuses a world that this machine cannot hold.
void check_memory(const engine::Schema& schema);

/// With `is_local`, it refuses a world that this machine's memory cannot hold.
Job prepare_job(const Arguments& arguments, bool is_local);

/// The threads and vector code for one of `processes` on this machine.
engine::Options machine_options(const Arguments& arguments, u32 processes = 1);

/// Where a process's outputs go. With `--json`, standard output is kept for the result.
record::Outputs outputs_of(const Arguments& arguments);

}  // namespace lockstep::cli
