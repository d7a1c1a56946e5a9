#include "tests/support/processes.hpp"

#include <fmt/format.h>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "cli/local_launcher.hpp"

namespace lockstep::test {

std::string Folder::write(const std::string& name, const std::string& text) const {
  std::ofstream(path_ / name, std::ios::binary) << text;
  return path_ / name;
}

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

std::string Outcome::json(const std::string& key) const {
  const std::size_t found = out.find('"' + key + "\":");
  if (found == std::string::npos) throw std::runtime_error(fmt::format("no {} in: {}{}", key, out, err));
  const std::size_t begin = out.find_first_not_of('"', found + key.size() + 3);
  return out.substr(begin, out.find_first_of("\",}", begin) - begin);
}

Process::Process(const std::string& arguments, const std::string& prefix) {
  const std::string command = fmt::format("{} '{}' {} >'{}' 2>'{}' </dev/null", prefix, LOCKSTEP_TEST_MODELS, arguments,
                                          folder_ / "out", folder_ / "err");
  id_ = fork();
  if (id_ < 0) throw std::runtime_error("cannot fork");
  if (id_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  static_cast<void>(std::signal(SIGHUP, SIG_DFL));  // The tests may run under `nohup`.
  execl("/bin/bash", "bash", "-c", command.c_str(), nullptr);
  _exit(127);
}

Process::~Process() {
  if (status_) return;
  signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

Outcome Process::wait(std::chrono::seconds limit) {
  for (const auto deadline = std::chrono::steady_clock::now() + limit; !status_;
       std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (int raw = 0; waitpid(id_, &raw, WNOHANG) == id_)
      status_ = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("a process did not end: " + err());
  }
  return {*status_, read_file(folder_ / "out"), err()};
}

void Process::signal(int number) const {
  if (!status_) kill(id_, number);
}

std::string Process::address() const {
  const std::string words = "listening on port ";
  eventually([&] { return err().find("; waiting") != std::string::npos; });
  return fmt::format("127.0.0.1:{}", std::stoi(err().substr(err().find(words) + words.size())));
}

std::vector<pid_t> Process::children(const std::string& command) const {
  std::vector<pid_t> ids;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    const bool is_child =
        read_file(entry.path() / "status").find(fmt::format("\nPPid:\t{}\n", id_)) != std::string::npos;
    if (is_child && read_file(entry.path() / "cmdline").find('\0' + command + '\0') != std::string::npos)
      ids.push_back(std::stoi(entry.path().filename()));
  }
  return ids;
}

Outcome lockstep(const std::string& arguments, const std::string& prefix) { return Process(arguments, prefix).wait(); }

Outcome succeed(const std::string& arguments) {
  Outcome outcome = lockstep(arguments);
  if (outcome.status != 0)
    throw std::runtime_error(
        fmt::format("{} ended with {}: {}{}", arguments, outcome.status, outcome.out, outcome.err));
  return outcome;
}

void eventually(const std::function<bool()>& holds) {
  for (const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(40); !holds();) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited 40 seconds in vain");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool is_running(pid_t id) {
  const std::string status = read_file(fmt::format("/proc/{}/status", id));
  return !status.empty() && status.find("State:\tZ") == std::string::npos;
}

std::string free_address() { return cli::Listener().address; }

}  // namespace lockstep::test
