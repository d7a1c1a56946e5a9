#include "cli/children.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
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
    // A terminal sends these to all, and the parent decides.
    for (const int signal : {SIGINT, SIGHUP}) static_cast<void>(std::signal(signal, SIG_IGN));
    for (const int descriptor : descriptors) fcntl(descriptor, F_SETFD, 0);
    if (output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    if (getppid() == parent) execv(program.c_str(), argv.data());
    _exit(127);
  }
  children_.push_back({child, arguments.front()});
}

void Children::collect() {
  std::erase_if(children_, [](const Child& child) { return waitpid(child.id, nullptr, WNOHANG) != 0; });
}

std::size_t Children::count(const std::string& command) const {
  return static_cast<std::size_t>(std::ranges::count(children_, command, &Child::command));
}

void Children::reap(std::chrono::milliseconds grace) {
  const auto deadline = std::chrono::steady_clock::now() + grace;
  for (collect(); !children_.empty() && std::chrono::steady_clock::now() < deadline; collect()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  for (const Child& child : children_) kill(child.id, SIGKILL);
  for (const Child& child : children_) waitpid(child.id, nullptr, 0);
  children_.clear();
}

}  // namespace lockstep::cli
