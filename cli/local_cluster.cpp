#include "cli/cluster.hpp"
#include "cli/local_launcher.hpp"
#include "cli/one_process.hpp"
#include "cli/scratch.hpp"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;

/// The sink and workers of a local cluster.
class LocalCluster {
 public:
  LocalCluster(const MachineArguments& machine, const OutputArguments& output) : machine_(machine), output_(output) {
    if (output.out.empty()) scratch_.emplace();
    spawn_sink();
    spawn_workers();
  }

  /// Nobody else can join a local cluster, so it replaces its sink, and its workers once none is left.
  void replace_ended(bool has_begun) {
    constexpr int most_respawns = 20;
    launcher.children.collect();
    const bool needs_sink = launcher.children.count("sink") == 0;
    const bool needs_workers = launcher.children.count("worker") < (has_begun ? 1 : machine_.workers.value_or(1));
    // By the next look, any last message of a child's has come, and may have ended the run.
    looks_short_ = needs_sink || needs_workers ? looks_short_ + 1 : 0;
    if (looks_short_ < 2) return;
    looks_short_ = 0;
    ++respawns_;
    if (respawns_ > most_respawns) throw std::runtime_error("the local cluster's processes keep ending");
    if (needs_sink) spawn_sink();
    if (needs_workers) spawn_workers();
  }

  const Listener sink;

 private:
  void spawn_sink() {
    std::vector<std::string> command{"sink", "--bind", sink.address, "--listener", std::to_string(sink.descriptor())};
    command.push_back(scratch_ ? "--scratch=" + scratch_->path().string() : "--out=" + output_.out);
    if (output_.is_silent) command.emplace_back("--silent");
    if (!output_.hashes.empty()) command.push_back("--hashes=" + output_.hashes);
    if (!output_.trace.empty()) command.push_back("--trace=" + output_.trace);
    launcher.spawn(std::move(command), {sink.descriptor()}, output_.json);
  }

  void spawn_workers() { launcher.spawn_workers(machine_, machine_.workers.value_or(1), &sink); }

  const MachineArguments& machine_;
  const OutputArguments& output_;
  std::optional<ScratchDirectory> scratch_;
  int looks_short_ = 0, respawns_ = 0;

 public:
  LocalLauncher launcher;  // Last, so that they have ended before their scratch directory goes.
};

class Parent : public ventilator::Ventilator {
 public:
  Parent(proto::Transport& transport, const Job& job, const record::RunOptions& run_options, const Arguments& arguments,
         LocalCluster& cluster)
      : Ventilator(transport, *job.schema, job.spec, job.inputs, run_options, cluster_options_of(arguments)),
        cluster_(cluster) {}

 protected:
  proto::Time act(proto::Time now) override {
    if (now >= next_look_) {
      next_look_ = now + 200ms;
      cluster_.replace_ended(summary().workers != 0);
    }
    return std::min(Ventilator::act(now), next_look_);
  }

 private:
  LocalCluster& cluster_;
  proto::Time next_look_;
};

}  // namespace

record::Summary run_on_local_cluster(const Job& job, const Arguments& arguments,
                                     const record::RunOptions& run_options) {
  LocalCluster cluster(arguments.machine, arguments.output);
  const RestoreInterrupts restore;
  proto::Shell shell(cluster.launcher.key, {});
  cluster.launcher.listen(shell);
  shell.dial(proto::sink_peer, cluster.sink.address);
  Parent parent(shell, job, run_options, arguments, cluster);
  const proto::Ending ending = shell.run(parent);
  cluster.launcher.children.reap(ending.status == 0 ? 5s : 300ms);
  raise_if_failed(ending);
  return parent.summary();
}

}  // namespace lockstep::cli
