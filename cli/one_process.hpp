// Runs a job in this process.
#pragma once

#include "cli/job.hpp"

namespace lockstep::cli {

/// Without a partition there is one slice.
record::Summary run_in_process(const Job& job, engine::Options options, const record::Outputs& outputs,
                               const record::RunOptions& run_options, const engine::Partition* partition = nullptr);

/// From now on Ctrl-C, SIGTERM and SIGHUP end the process with a message, unless a run is there to be saved.
void handle_interrupts();

/// Gives signals back to `handle_interrupts` when a shell that took them has gone.
struct RestoreInterrupts {
  RestoreInterrupts() = default;
  RestoreInterrupts(const RestoreInterrupts&) = delete;
  RestoreInterrupts& operator=(const RestoreInterrupts&) = delete;
  ~RestoreInterrupts() { handle_interrupts(); }
};

}  // namespace lockstep::cli
