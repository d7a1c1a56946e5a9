// The three roles as processes, one by one or together as a local cluster.
#pragma once

#include "cli/job.hpp"
#include "proto/shell.hpp"
#include "ventilator/ventilator.hpp"

namespace lockstep::cli {

/// This process is the ventilator, and the sink and workers are its children.
record::Summary run_on_local_cluster(const Job& job, const Arguments& arguments, const record::RunOptions& run_options);

record::Summary run_as_ventilator(const Job& job, const Arguments& arguments, const record::RunOptions& run_options);

int keygen_command(const Arguments& arguments);
int health_command(const Arguments& arguments);
int sink_command(const Arguments& arguments);
int worker_command(const Arguments& arguments);

ventilator::ClusterOptions cluster_options_of(const Arguments& arguments);
void raise_if_failed(const proto::Ending& ending);

}  // namespace lockstep::cli
