#include "cli/local_launcher.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/job.hpp"

namespace lockstep::cli {

Listener::Listener() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  sockaddr_in place{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof place;
  auto* const generic = reinterpret_cast<sockaddr*>(&place);
  if (bind(descriptor(), generic, size) != 0 || listen(descriptor(), SOMAXCONN) != 0 ||
      getsockname(descriptor(), generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on loopback");
  }
  address = fmt::format("127.0.0.1:{}", ntohs(place.sin_port));
}

// The key lives in memory, so it is on no disk and in no command line.
LocalLauncher::LocalLauncher() : key_file_(memfd_create("key", MFD_CLOEXEC)) {
  if (write(key_file_.number(), key.secret.data(), key.secret.size()) != std::ssize(key.secret))
    throw std::system_error(errno, std::generic_category(), "cannot keep the cluster's key");
}

void LocalLauncher::listen(proto::Shell& shell) const {
  shell.listen(ventilator_.address, fcntl(ventilator_.descriptor(), F_DUPFD_CLOEXEC, 0));
}

void LocalLauncher::spawn(std::vector<std::string> command, std::vector<int> descriptors, bool output_to_stderr) {
  command.insert(command.end(), {"--child", "--key", fmt::format("/proc/self/fd/{}", key_file_.number())});
  descriptors.push_back(key_file_.number());
  children.spawn(std::move(command), descriptors, output_to_stderr);
}

void LocalLauncher::spawn_workers(const MachineArguments& machine, u32 count, const Listener* sink) {
  std::vector<std::string> command{"worker",
                                   "--ventilator",
                                   ventilator_.address,
                                   "--simd",
                                   machine.simd,
                                   "--threads",
                                   std::to_string(machine_options(machine, count).threads)};
  if (sink != nullptr) command.push_back("--sink=" + sink->address);
  while (children.count("worker") < count) spawn(command, {}, true);
}

}  // namespace lockstep::cli
