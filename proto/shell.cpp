#include "proto/shell.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <list>
#include <mutex>
#include <random>
#include <thread>

#include "proto/sockets.hpp"

namespace lockstep::proto {
namespace {

namespace asio = boost::asio;
using Steady = std::chrono::steady_clock;

constexpr auto upkeep_gap = std::chrono::milliseconds(50);
/// A worker that sleeps at a barrier wakes late, and often on a core that another needs.
constexpr auto stay_awake = std::chrono::milliseconds(3);
/// How long a worker may go on with a long task after its run has ended.
constexpr Seconds longest_overrun(2);

u64 fresh_nonce() {
  std::random_device device;
  return std::uniform_int_distribution<u64>()(device);
}

}  // namespace

// The role runs without the lock. While it is busy, a second thread keeps the links alive, so that a long task is
// never taken for death.
class Shell::Loop {
 public:
  Loop(const Key& key, const ShellOptions& options)
      : sockets(key, options.io_threads),
        board(sockets, fresh_nonce(), options.patience),
        health_(options.health),
        signals_(io_) {
    take_signal(SIGTERM);
    if (!options.is_child) take_signal(SIGINT);
    if (!is_ignored(SIGHUP)) take_signal(SIGHUP);
    await_signal();
  }

  ~Loop() {
    for (auto& watcher : watchers_) watcher.release();  // The descriptors are ZeroMQ's to close.
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  Ending run(Role& role) {
    for (const int descriptor : sockets.descriptors()) unarmed_.push_back(&watchers_.emplace_back(io_, descriptor));
    const std::jthread keeper([this](const std::stop_token& stop) { keep(stop); });
    for (Time due = Steady::now(); !role.ending();) {
      auto [events, interrupts] = wait(due);
      due = role.step(std::move(events), interrupts, Steady::now());
    }
    return *role.ending();
  }

  Sockets sockets;
  Switchboard board;
  std::mutex mutex;
  bool is_worker = false;

 private:
  // Without SA_RESTART, which Asio leaves out, the signal would fail a write that is waiting for a slow pipe.
  void take_signal(int signal) {
    signals_.add(signal);
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    action.sa_flags |= SA_RESTART;
    sigaction(signal, &action, nullptr);
  }

  void await_signal() {
    signals_.async_wait([this](const boost::system::error_code& error, int signal) {
      if (error) return;
      // A terminal that closes may send its signal twice, and nobody is there to mean "at once" by that.
      if (signal != SIGHUP || !was_signalled_) ++interrupts_;
      was_signalled_ = true;
      await_signal();
    });
  }

  // Only once the sockets have been read, since a descriptor that is still readable would fire again at once.
  void watch() {
    for (asio::posix::stream_descriptor* watcher : std::exchange(unarmed_, {})) {
      watcher->async_wait(asio::posix::stream_descriptor::wait_read,
                          [this, watcher](const boost::system::error_code&) { unarmed_.push_back(watcher); });
    }
  }

  void service() {
    const Time now = Steady::now();
    sockets.collect(board, now);
    if (now < next_upkeep_) return;
    next_upkeep_ = now + upkeep_gap;
    board.keep_up(now);
    sockets.collect(board, now);  // A send can swallow a descriptor's wake-up.
    io_.poll();
    if (health_.empty() || now - touched_ < std::chrono::seconds(1)) return;
    touched_ = now;
    std::ofstream(health_) << "alive\n";
  }

  std::pair<std::deque<LinkEvent>, int> wait(Time due) {
    const std::scoped_lock lock(mutex);
    if (is_worker) std::this_thread::yield();  // What it has just sent may be waiting for this core.
    const Time drowsy = Steady::now() + stay_awake;
    for (service(); board.pending().empty() && interrupts_ == 0 && Steady::now() < due; service()) {
      if (is_worker && Steady::now() < drowsy) {
        std::this_thread::yield();
        continue;
      }
      watch();
      io_.run_one_until(std::min(due, next_upkeep_));
    }
    doomed_.reset();
    return {board.hand_over(), std::exchange(interrupts_, 0)};
  }

  void keep(const std::stop_token& stop) {
    std::mutex own;
    std::unique_lock sleeping(own);
    std::condition_variable_any never;
    while (!never.wait_for(sleeping, stop, 4 * upkeep_gap, [&] { return stop.stop_requested(); })) {
      const std::unique_lock lock(mutex, std::try_to_lock);
      if (!lock) continue;
      service();
      if (is_worker) abandon_if_over();
    }
  }

  /// A task cannot be stopped halfway, so a worker whose run is over leaves without it.
  void abandon_if_over() {
    std::string why = interrupts_ > 1 ? "interrupted" : "";
    for (const LinkEvent& event : board.pending()) {
      if (const auto* failure = event.message ? std::get_if<Fail>(&*event.message) : nullptr) why = failure->reason;
      if (!event.message && event.loss == Loss::final && event.peer == ventilator_peer) why = event.how;
    }
    if (why.empty()) return;
    doomed_ = doomed_.value_or(Steady::now());
    if (Steady::now() - *doomed_ < longest_overrun) return;
    spdlog::error("{}", why);
    std::_Exit(1);
  }

  std::filesystem::path health_;
  asio::io_context io_{1};
  asio::signal_set signals_;
  std::list<asio::posix::stream_descriptor> watchers_;
  std::vector<asio::posix::stream_descriptor*> unarmed_;
  int interrupts_ = 0;
  bool was_signalled_ = false;
  Time next_upkeep_, touched_;
  std::optional<Time> doomed_;
};

Shell::Shell(const Key& key, const ShellOptions& options) : loop_(std::make_unique<Loop>(key, options)) {}

Shell::~Shell() = default;

int Shell::listen(const std::string& address, int descriptor) { return loop_->sockets.listen(address, descriptor); }

void Shell::dial(Peer peer, const std::string& address) {
  loop_->is_worker |= peer == ventilator_peer;
  loop_->sockets.dial(peer, address);
  loop_->board.dial(peer, address, Steady::now());
}

void Shell::send(Peer peer, u64 epoch, const Message& message) {
  const std::scoped_lock lock(loop_->mutex);
  loop_->board.send(peer, epoch, message);
}

u64 Shell::bytes() const {
  const std::scoped_lock lock(loop_->mutex);
  return loop_->board.bytes();
}

Ending Shell::run(Role& role) { return loop_->run(role); }

bool is_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

std::string process_name() { return fmt::format("{}/{}", asio::ip::host_name(), getpid()); }

}  // namespace lockstep::proto
