#include "proto/shell.hpp"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <condition_variable>
#include <csignal>
#include <list>
#include <mutex>
#include <thread>

#include "proto/links.hpp"

namespace lockstep::proto {
namespace {

namespace asio = boost::asio;
using Steady = std::chrono::steady_clock;

constexpr auto upkeep_gap = std::chrono::milliseconds(50);
/// How long a role may go on with a long task after it has been told to stop.
constexpr Seconds longest_overrun(2);

}  // namespace

// The role runs without the lock. While it is busy, a second thread keeps the links alive.
class Shell::Loop {
 public:
  Loop(const Key& key, Seconds patience, bool is_child) : links(key, patience), signals_(io_, SIGTERM) {
    if (is_child) {
      static_cast<void>(std::signal(SIGINT, SIG_IGN));
    } else {
      signals_.add(SIGINT);
    }
    await_signal();
  }

  ~Loop() {
    for (auto& watcher : watchers_) watcher.release();  // The descriptors are ZeroMQ's to close.
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  Ending run(Role& role) {
    for (const int descriptor : links.descriptors()) unarmed_.push_back(&watchers_.emplace_back(io_, descriptor));
    const std::jthread keeper([this](const std::stop_token& stop) { keep(stop); });
    for (Time due = Steady::now(); !role.ending();) {
      auto [happenings, interrupts] = wait(due);
      try {
        for (; interrupts > 0 && !role.ending(); --interrupts) role.interrupt();
        for (Happening& happening : happenings) {
          if (!role.ending()) deliver(role, happening);
        }
        if (!role.ending()) due = role.act(Steady::now());
      } catch (const std::exception& error) {
        role.fail(ending_of(error));
      }
    }
    return *role.ending();
  }

  Links links;
  std::mutex mutex;
  bool dials_ventilator = false;  // Only a worker does, and only a worker has nothing to lose by leaving.

 private:
  static void deliver(Role& role, Happening& happening) {
    if (happening.message) return role.receive(happening.peer, std::move(*happening.message), Steady::now());
    role.lose(happening.peer, happening.how);
  }

  void await_signal() {
    signals_.async_wait([this](const boost::system::error_code& error, int) {
      if (error) return;
      ++interrupts_;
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
    links.collect(now, happenings_);
    if (now < next_upkeep_) return;
    next_upkeep_ = now + upkeep_gap;
    links.keep_up(now, happenings_);
    links.collect(now, happenings_);  // A send can swallow a descriptor's wake-up.
    io_.poll();
  }

  std::pair<std::deque<Happening>, int> wait(Time due) {
    const std::scoped_lock lock(mutex);
    for (service(); happenings_.empty() && interrupts_ == 0 && Steady::now() < due; service()) {
      watch();
      io_.run_one_until(std::min(due, next_upkeep_));
    }
    doomed_.reset();
    return {std::exchange(happenings_, {}), std::exchange(interrupts_, 0)};
  }

  void keep(const std::stop_token& stop) {
    std::mutex own;
    std::unique_lock sleeping(own);
    std::condition_variable_any never;
    while (!never.wait_for(sleeping, stop, 4 * upkeep_gap, [&] { return stop.stop_requested(); })) {
      const std::unique_lock lock(mutex, std::try_to_lock);
      if (!lock) continue;
      service();
      abandon_if_told();
    }
  }

  /// A task cannot be stopped halfway, so a process whose run is over leaves without it.
  void abandon_if_told() {
    const auto is_fatal = [](const Happening& happening) {
      return happening.peer < first_caller && (!happening.message || std::holds_alternative<Fail>(*happening.message));
    };
    const auto fatal = std::ranges::find_if(happenings_, is_fatal);
    if (fatal == happenings_.end() && interrupts_ == 0) return;
    doomed_ = doomed_.value_or(Steady::now());
    if (Steady::now() - *doomed_ < longest_overrun || !dials_ventilator) return;
    const std::string why = fatal == happenings_.end() ? "interrupted"
                            : fatal->message           ? std::get<Fail>(*fatal->message).reason
                                                       : "lost a peer: " + fatal->how;
    spdlog::error("{}", why);
    std::_Exit(1);
  }

  asio::io_context io_{1};
  asio::signal_set signals_;
  std::list<asio::posix::stream_descriptor> watchers_;
  std::vector<asio::posix::stream_descriptor*> unarmed_;
  std::deque<Happening> happenings_;
  int interrupts_ = 0;
  Time next_upkeep_;
  std::optional<Time> doomed_;
};

Shell::Shell(const Key& key, Seconds patience, bool is_child)
    : loop_(std::make_unique<Loop>(key, patience, is_child)) {}

Shell::~Shell() = default;

int Shell::listen(const std::string& address, int descriptor) { return loop_->links.listen(address, descriptor); }

void Shell::dial(Peer peer, const std::string& address) {
  loop_->dials_ventilator |= peer == ventilator_peer;
  loop_->links.dial(peer, address);
}

void Shell::send(Peer peer, const Message& message) {
  const std::scoped_lock lock(loop_->mutex);
  loop_->links.send(peer, message);
}

u64 Shell::bytes() const {
  const std::scoped_lock lock(loop_->mutex);
  return loop_->links.bytes();
}

Ending Shell::run(Role& role) { return loop_->run(role); }

std::string process_name() { return fmt::format("{}/{}", asio::ip::host_name(), getpid()); }

}  // namespace lockstep::proto
