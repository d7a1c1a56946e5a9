#include <fcntl.h>
#include <netinet/in.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/children.hpp"
#include "cli/cluster.hpp"
#include "cli/one_process.hpp"
#include "cli/scratch.hpp"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;

/// A socket that listens on loopback before its role starts, so that no other program can take its port.
class Listener {
 public:
  Listener() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    sockaddr_in place{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
    socklen_t size = sizeof place;
    auto* const generic = reinterpret_cast<sockaddr*>(&place);
    if (bind(descriptor(), generic, size) != 0 || listen(descriptor(), SOMAXCONN) != 0 ||
        getsockname(descriptor(), generic, &size) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot listen on loopback");
    }
    address = fmt::format("127.0.0.1:{}", ntohs(place.sin_port));
  }

  [[nodiscard]] int descriptor() const { return socket_.number(); }
  std::string address;

 private:
  Descriptor socket_;
};

/// The sink and workers of a local cluster, and all that they share with their parent.
class Brood {
 public:
  explicit Brood(const Arguments& arguments) : arguments_(arguments), key_file_(memfd_create("key", MFD_CLOEXEC)) {
    // The key lives in memory, so it is on no disk and in no command line.
    if (write(key_file_.number(), key.secret.data(), key.secret.size()) != std::ssize(key.secret))
      throw std::bad_alloc();
    if (arguments.out.empty()) scratch_.emplace();
    spawn_sink();
    spawn_workers();
  }

  /// Nobody else can join a local cluster, so it replaces its sink, and its workers once none is left.
  void tend(bool has_begun) {
    constexpr int most_respawns = 20;
    children.collect();
    const bool needs_sink = children.count("sink") == 0;
    const bool needs_workers = children.count("worker") < (has_begun ? 1 : arguments_.workers.value_or(1));
    // By the next look, any last message of a child's has come, and may have ended the run.
    if (!std::exchange(was_short_, needs_sink || needs_workers) || !was_short_) return;
    was_short_ = false;
    if (++respawns_ > most_respawns) throw std::runtime_error("the local cluster's processes keep ending");
    if (needs_sink) spawn_sink();
    if (needs_workers) spawn_workers();
  }

  const proto::Key key = proto::Key::generate();
  const Listener ventilator, sink;

 private:
  [[nodiscard]] std::string key_path() const { return fmt::format("/proc/self/fd/{}", key_file_.number()); }

  void spawn_sink() {
    std::vector<std::string> command{"sink",     "--bind",  sink.address, "--key",
                                     key_path(), "--child", "--listener", std::to_string(sink.descriptor())};
    command.push_back(scratch_ ? "--scratch=" + scratch_->path().string() : "--out=" + arguments_.out);
    if (arguments_.is_silent) command.emplace_back("--silent");
    if (!arguments_.hashes.empty()) command.push_back("--hashes=" + arguments_.hashes);
    if (!arguments_.trace.empty()) command.push_back("--trace=" + arguments_.trace);
    children.spawn(std::move(command), {key_file_.number(), sink.descriptor()}, arguments_.json);
  }

  void spawn_workers() {
    const u32 workers = arguments_.workers.value_or(1);
    const std::string threads = std::to_string(machine_options(arguments_, workers).threads);
    while (children.count("worker") < workers) {
      children.spawn({"worker", "--ventilator", ventilator.address, "--sink", sink.address, "--key", key_path(),
                      "--child", "--threads", threads, "--simd", arguments_.simd},
                     {key_file_.number()}, true);
    }
  }

  const Arguments& arguments_;
  Descriptor key_file_;
  std::optional<ScratchDirectory> scratch_;
  bool was_short_ = false;
  int respawns_ = 0;

 public:
  Children children;  // Last, so that they have ended before their scratch directory goes.
};

class Parent : public ventilator::Ventilator {
 public:
  Parent(proto::Transport& transport, const Job& job, const record::Conduct& conduct, const Arguments& arguments,
         Brood& brood)
      : Ventilator(transport, *job.schema, job.recipe, job.inputs, conduct, muster_of(arguments)), brood_(brood) {}

 protected:
  proto::Time act(proto::Time now) override {
    if (now >= next_look_) {
      next_look_ = now + 200ms;
      brood_.tend(summary().workers != 0);
    }
    return std::min(Ventilator::act(now), next_look_);
  }

 private:
  Brood& brood_;
  proto::Time next_look_;
};

}  // namespace

record::Summary run_on_local_cluster(const Job& job, const Arguments& arguments, const record::Conduct& conduct) {
  Brood brood(arguments);
  const RestoreInterrupts restore;
  proto::Shell shell(brood.key, {});
  shell.listen(brood.ventilator.address, fcntl(brood.ventilator.descriptor(), F_DUPFD_CLOEXEC, 0));
  shell.dial(proto::sink_peer, brood.sink.address);
  Parent parent(shell, job, conduct, arguments, brood);
  const proto::Ending ending = shell.run(parent);
  brood.children.reap(ending.status == 0 ? 5s : 300ms);
  raise_if_failed(ending);
  return parent.summary();
}

}  // namespace lockstep::cli
