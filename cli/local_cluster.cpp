#include "cli/brood.hpp"
#include "cli/cluster.hpp"
#include "cli/one_process.hpp"
#include "cli/scratch.hpp"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;

/// The sink and workers of a local cluster.
class Family {
 public:
  explicit Family(const Arguments& arguments) : arguments_(arguments) {
    if (arguments.out.empty()) scratch_.emplace();
    spawn_sink();
    spawn_workers();
  }

  /// Nobody else can join a local cluster, so it replaces its sink, and its workers once none is left.
  void tend(bool has_begun) {
    constexpr int most_respawns = 20;
    brood.children.collect();
    const bool needs_sink = brood.children.count("sink") == 0;
    const bool needs_workers = brood.children.count("worker") < (has_begun ? 1 : arguments_.workers.value_or(1));
    // By the next look, any last message of a child's has come, and may have ended the run.
    if (!std::exchange(was_short_, needs_sink || needs_workers) || !was_short_) return;
    was_short_ = false;
    if (++respawns_ > most_respawns) throw std::runtime_error("the local cluster's processes keep ending");
    if (needs_sink) spawn_sink();
    if (needs_workers) spawn_workers();
  }

  const Listener sink;

 private:
  void spawn_sink() {
    std::vector<std::string> command{"sink", "--bind", sink.address, "--listener", std::to_string(sink.descriptor())};
    command.push_back(scratch_ ? "--scratch=" + scratch_->path().string() : "--out=" + arguments_.out);
    if (arguments_.is_silent) command.emplace_back("--silent");
    if (!arguments_.hashes.empty()) command.push_back("--hashes=" + arguments_.hashes);
    if (!arguments_.trace.empty()) command.push_back("--trace=" + arguments_.trace);
    brood.spawn(std::move(command), {sink.descriptor()}, arguments_.json);
  }

  void spawn_workers() { brood.spawn_workers(arguments_, arguments_.workers.value_or(1), &sink); }

  const Arguments& arguments_;
  std::optional<ScratchDirectory> scratch_;
  bool was_short_ = false;
  int respawns_ = 0;

 public:
  Brood brood;  // Last, so that they have ended before their scratch directory goes.
};

class Parent : public ventilator::Ventilator {
 public:
  Parent(proto::Transport& transport, const Job& job, const record::Conduct& conduct, const Arguments& arguments,
         Family& family)
      : Ventilator(transport, *job.schema, job.recipe, job.inputs, conduct, muster_of(arguments)), family_(family) {}

 protected:
  proto::Time act(proto::Time now) override {
    if (now >= next_look_) {
      next_look_ = now + 200ms;
      family_.tend(summary().workers != 0);
    }
    return std::min(Ventilator::act(now), next_look_);
  }

 private:
  Family& family_;
  proto::Time next_look_;
};

}  // namespace

record::Summary run_on_local_cluster(const Job& job, const Arguments& arguments, const record::Conduct& conduct) {
  Family family(arguments);
  const RestoreInterrupts restore;
  proto::Shell shell(family.brood.key, {});
  family.brood.listen(shell);
  shell.dial(proto::sink_peer, family.sink.address);
  Parent parent(shell, job, conduct, arguments, family);
  const proto::Ending ending = shell.run(parent);
  family.brood.children.reap(ending.status == 0 ? 5s : 300ms);
  raise_if_failed(ending);
  return parent.summary();
}

}  // namespace lockstep::cli
