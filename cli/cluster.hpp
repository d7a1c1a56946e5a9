// The three roles as processes, one by one or together as a local cluster.
#pragma once

#include "cli/job.hpp"

namespace lockstep::cli {

/// This process is the ventilator, and the sink and workers are its children. Of `arguments`, it takes what they need.
record::Summary run_on_local_cluster(const Job& job, const Arguments& arguments, const record::Conduct& conduct);

record::Summary run_as_ventilator(const Job& job, const Arguments& arguments, const record::Conduct& conduct);

int keygen_command(const Arguments& arguments);
int sink_command(const Arguments& arguments);
int worker_command(const Arguments& arguments);

}  // namespace lockstep::cli
