// Each command returns its exit status, or throws: UsageError for status 2, and anything else for status 1.
#pragma once

#include "cli/arguments.hpp"

namespace lockstep::cli {

int models_command(const Arguments& arguments);
int plan_command(const Arguments& arguments);
/// Also serves `ventilator`.
int run_command(const Arguments& arguments);
int resume_command(const Arguments& arguments);
int sweep_command(const Arguments& arguments);
int resume_sweep(const Arguments& arguments);
int report_command(const Arguments& arguments);
int verify_command(const Arguments& arguments);
int export_command(const Arguments& arguments);
int replay_command(const Arguments& arguments);
int history_command(const Arguments& arguments);
int compare_command(const Arguments& arguments);

}  // namespace lockstep::cli
