#include "cli/cluster.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/children.hpp"
#include "cli/one_process.hpp"
#include "engine/registry.hpp"
#include "proto/shell.hpp"
#include "sink/sink.hpp"
#include "ventilator/ventilator.hpp"
#include "worker/worker.hpp"

namespace lockstep::cli {
namespace {

using namespace std::chrono_literals;
using proto::Seconds;

void raise_if_failed(const proto::Ending& ending) {
  if (ending.status == 2) throw UsageError(ending.reason);
  if (ending.status != 0) throw std::runtime_error(ending.reason);
}

/// A child's parent hears of its failure and prints it, once.
int exit_status(const proto::Ending& ending, const Arguments& arguments) {
  if (!arguments.is_child) raise_if_failed(ending);
  return ending.status;
}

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

/// Also notices a child that ends before it has connected.
class Parent : public ventilator::Ventilator {
 public:
  Parent(proto::Transport& transport, const Job& job, const record::Conduct& conduct, u32 workers, Children& children)
      : Ventilator(transport, *job.schema, job.recipe, job.inputs, conduct, {.workers = workers}),
        children_(children) {}

  proto::Time act(proto::Time now) override {
    if (now >= next_look_) {
      next_look_ = now + 250ms;
      // By the next look, any last message of the child's has come and said more.
      if (casualty_) throw std::runtime_error(*casualty_);
      casualty_ = children_.casualty();
    }
    return std::min(Ventilator::act(now), next_look_);
  }

 private:
  Children& children_;
  proto::Time next_look_;
  std::optional<std::string> casualty_;
};

/// Gives signals back to the command line when a shell has gone.
struct RestoreInterrupts {
  RestoreInterrupts() = default;
  RestoreInterrupts(const RestoreInterrupts&) = delete;
  RestoreInterrupts& operator=(const RestoreInterrupts&) = delete;
  ~RestoreInterrupts() { handle_interrupts(); }
};

}  // namespace

record::Summary run_on_local_cluster(const Job& job, const Arguments& arguments, const record::Conduct& conduct) {
  const u32 workers = arguments.workers.value_or(1);
  const engine::Options options = machine_options(arguments, workers);
  // The key lives in memory, so it is on no disk and in no command line.
  const proto::Key key = proto::Key::generate();
  const Descriptor key_file(memfd_create("key", MFD_CLOEXEC));
  if (write(key_file.number(), key.secret.data(), key.secret.size()) != std::ssize(key.secret)) throw std::bad_alloc();
  const std::string key_path = fmt::format("/proc/self/fd/{}", key_file.number());

  Children children;
  const Listener own;
  std::string sink_address;
  {
    const Listener sink;
    sink_address = sink.address;
    std::vector<std::string> command{"sink",   "--bind",  sink.address, "--key",
                                     key_path, "--child", "--listener", std::to_string(sink.descriptor())};
    if (!arguments.out.empty()) command.push_back("--out=" + arguments.out);
    if (arguments.is_silent) command.emplace_back("--silent");
    if (!arguments.hashes.empty()) command.push_back("--hashes=" + arguments.hashes);
    if (!arguments.trace.empty()) command.push_back("--trace=" + arguments.trace);
    children.spawn(std::move(command), {key_file.number(), sink.descriptor()}, arguments.json);
  }
  for (u32 worker = 0; worker < workers; ++worker) {
    children.spawn({"worker", "--ventilator", own.address, "--sink", sink_address, "--key", key_path, "--child",
                    "--threads", std::to_string(options.threads), "--simd", arguments.simd},
                   {key_file.number()}, true);
  }

  const RestoreInterrupts restore;
  proto::Shell shell(key, Seconds(arguments.patience), false);
  shell.listen(own.address, fcntl(own.descriptor(), F_DUPFD_CLOEXEC, 0));
  shell.dial(proto::sink_peer, sink_address);
  Parent parent(shell, job, conduct, workers, children);
  const proto::Ending ending = shell.run(parent);
  children.reap(ending.status == 0 ? 5s : 300ms);
  raise_if_failed(ending);
  return parent.summary();
}

record::Summary run_as_ventilator(const Job& job, const Arguments& arguments, const record::Conduct& conduct) {
  const u32 workers = std::max(arguments.workers.value_or(1), 1U);
  const RestoreInterrupts restore;
  proto::Shell shell(proto::Key::read(arguments.key), Seconds(arguments.patience), false);
  const int port = shell.listen(arguments.bind);
  shell.dial(proto::sink_peer, arguments.sink);
  spdlog::info("listening on port {}; waiting for the sink at {} and {} worker{}", port, arguments.sink, workers,
               workers == 1 ? "" : "s");
  ventilator::Ventilator role(shell, *job.schema, job.recipe, job.inputs, conduct,
                              {.workers = workers, .gather = Seconds(arguments.gather)});
  raise_if_failed(shell.run(role));
  return role.summary();
}

int keygen_command(const Arguments& arguments) {
  if (arguments.keep && std::filesystem::exists(arguments.path)) {
    proto::Key::read(arguments.path);
  } else {
    proto::Key::generate().write(arguments.path);
  }
  return 0;
}

int sink_command(const Arguments& arguments) {
  if (!arguments.out.empty() && !arguments.is_child) record::check_vacant(arguments.out);
  proto::Shell shell(proto::Key::read(arguments.key), Seconds(arguments.patience), arguments.is_child);
  spdlog::info("listening on port {}; waiting for the ventilator", shell.listen(arguments.bind, arguments.listener));
  sink::Sink role(shell, engine::registered_models(), outputs_of(arguments));
  return exit_status(shell.run(role), arguments);
}

int worker_command(const Arguments& arguments) {
  const engine::Options options = machine_options(arguments);
  proto::Shell shell(proto::Key::read(arguments.key), Seconds(arguments.patience), arguments.is_child);
  shell.dial(proto::ventilator_peer, arguments.ventilator);
  shell.dial(proto::sink_peer, arguments.sink);
  spdlog::info("waiting for the ventilator at {} and the sink at {}", arguments.ventilator, arguments.sink);
  worker::Worker role(shell, engine::registered_models(), options, proto::process_name());
  return exit_status(shell.run(role), arguments);
}

}  // namespace lockstep::cli
