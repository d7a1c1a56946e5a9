#include "cli/children.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <thread>

namespace lockstep::cli {

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0) throw std::system_error(errno, std::generic_category(), "cannot start a local cluster");
}

Descriptor::~Descriptor() { close(number_); }

void Children::spawn(std::vector<std::string> arguments, const std::vector<int>& descriptors, bool output_to_stderr) {
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::vector<char*> argv{program.data()};
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a " + arguments.front());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    static_cast<void>(std::signal(SIGINT, SIG_IGN));  // A terminal sends Ctrl-C to all, and the parent decides.
    for (const int descriptor : descriptors) fcntl(descriptor, F_SETFD, 0);
    if (output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    if (getppid() == parent) execv(program.c_str(), argv.data());
    _exit(127);
  }
  children_.push_back({child, arguments.front()});
}

std::optional<std::string> Children::casualty() {
  std::optional<std::string> news;
  std::erase_if(children_, [&](const Child& child) {
    int status = 0;
    if (waitpid(child.id, &status, WNOHANG) == 0) return false;
    if (WIFSIGNALED(status)) {
      news = fmt::format("the {} with process id {} was ended by SIG{}", child.command, child.id,
                         sigabbrev_np(WTERMSIG(status)));
    } else if (WEXITSTATUS(status) != 0) {
      news =
          fmt::format("the {} with process id {} ended with status {}", child.command, child.id, WEXITSTATUS(status));
    }
    return true;
  });
  return news;
}

void Children::reap(std::chrono::milliseconds grace) {
  const auto deadline = std::chrono::steady_clock::now() + grace;
  for (casualty(); !children_.empty() && std::chrono::steady_clock::now() < deadline; casualty()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  for (const Child& child : children_) kill(child.id, SIGKILL);
  for (const Child& child : children_) waitpid(child.id, nullptr, 0);
  children_.clear();
}

}  // namespace lockstep::cli
