#include "proto/links.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/ip/tcp.hpp>
#include <zmq_addon.hpp>

#include "engine/names.hpp"
#include "engine/scalar.hpp"

namespace lockstep::proto {
namespace {

using engine::refuse;

constexpr Seconds heartbeat_gap(1);
constexpr Seconds longest_silence(10);
/// A closed link's last messages may be read after the news that it closed.
constexpr Seconds last_words(0.1);
/// A proxy in front of a peer that is still starting also hangs up, so that alone does not mean a wrong key.
constexpr Seconds longest_spurning(5);
constexpr int linger_milliseconds = 1000;
constexpr int curve_overhead = 64;
constexpr int zap_enforce_domain = 93;  // Hidden as a draft option. With it, a missing handler refuses everyone.

/// A signal can interrupt any ZeroMQ call, even one that does not wait.
auto retry(auto call) {
  for (;;) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

/// The frames of the next message; none if there is no message.
std::vector<zmq::message_t> receive(zmq::socket_t& socket) {
  constexpr std::size_t most_frames = 8;
  std::vector<zmq::message_t> frames;
  for (bool more = true; more;) {
    zmq::message_t frame;
    if (!retry([&] { return socket.recv(frame, zmq::recv_flags::dontwait); })) break;
    more = frame.more();
    if (frames.size() < most_frames) frames.push_back(std::move(frame));
  }
  return frames;
}

void send_frame(zmq::socket_t& socket, zmq::const_buffer frame, bool more) {
  retry([&] {
    return socket.send(frame, zmq::send_flags::dontwait | (more ? zmq::send_flags::sndmore : zmq::send_flags::none));
  });
}

std::pair<std::string, u16> split_address(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  u16 port = 0;
  if (colon == 0 || colon == std::string::npos ||
      !engine::parse_scalar(engine::Scalar::u16, address.substr(colon + 1), &port)) {
    refuse("'{}' is not an address; write HOST:PORT, such as 127.0.0.1:7701", address);
  }
  return {address.substr(0, colon), port};
}

/// ZeroMQ binds only to numbers and interface names.
std::string bindable(const std::string& host) {
  if (host.starts_with('[')) return host;
  boost::asio::io_context io;
  boost::system::error_code unknown;
  const auto found = boost::asio::ip::tcp::resolver(io).resolve(boost::asio::ip::tcp::v4(), host, "", unknown);
  return found.empty() ? host : found.begin()->endpoint().address().to_string();
}

}  // namespace

Links::Links(Key key, Seconds patience) : key_(std::move(key)), patience_(patience) {}

Links::~Links() = default;

Links::Watched Links::open(zmq::socket_type type) {
  Watched watched{{context_, type}, {context_, zmq::socket_type::pair}};
  zmq::socket_t& socket = watched.socket;
  socket.set(zmq::sockopt::linger, linger_milliseconds);
  socket.set(zmq::sockopt::sndhwm, 0);  // It counts messages and drops the excess; the roles bound bytes instead.
  socket.set(zmq::sockopt::maxmsgsize, static_cast<i64>(max_message_bytes + curve_overhead));
  socket.set(zmq::sockopt::curve_secretkey, key_.secret);
  const std::string endpoint = fmt::format("inproc://monitor{}", ++monitors_);
  const int events = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                     ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
  if (zmq_socket_monitor(socket.handle(), endpoint.c_str(), events) != 0) throw zmq::error_t();
  watched.monitor.set(zmq::sockopt::rcvhwm, 0);
  watched.monitor.connect(endpoint);
  return watched;
}

int Links::listen(const std::string& address, int descriptor) {
  const auto [host, port] = split_address(address);
  // Without a handler, and a domain for it, anyone who knew the public key would be let in.
  authenticator_ = {context_, zmq::socket_type::rep};
  authenticator_.set(zmq::sockopt::linger, 0);
  authenticator_.bind("inproc://zeromq.zap.01");
  zmq::socket_t& socket = listener_.emplace(open(zmq::socket_type::router)).socket;
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::zap_domain, "lockstep");
  socket.set(zmq::sockopt::integral_option<zap_enforce_domain, int>(), 1);
  socket.set(zmq::sockopt::ipv6, host.starts_with('['));
  socket.set(zmq::sockopt::backlog, static_cast<int>(max_workers));
  if (descriptor >= 0) socket.set(zmq::sockopt::use_fd, descriptor);
  try {
    socket.bind(fmt::format("tcp://{}:{}", bindable(host), port));
  } catch (const zmq::error_t& error) {
    refuse("cannot listen on {}: {}", address, error.what());
  }
  return split_address(socket.get(zmq::sockopt::last_endpoint)).second;
}

void Links::dial(Peer peer, const std::string& address) {
  const auto [host, port] = split_address(address);
  zmq::socket_t& socket = dialled_.emplace(peer, open(zmq::socket_type::dealer)).first->second.socket;
  socket.set(zmq::sockopt::curve_publickey, key_.open);
  socket.set(zmq::sockopt::curve_serverkey, key_.open);
  socket.set(zmq::sockopt::ipv6, host.starts_with('['));
  socket.set(zmq::sockopt::linger, 0);  // Until it answers there is nobody to wait for.
  try {
    socket.connect(fmt::format("tcp://{}:{}", host, port));
  } catch (const zmq::error_t& error) {
    refuse("cannot connect to {}: {}", address, error.what());
  }
  links_[peer] = {.address = address, .heard = std::chrono::steady_clock::now()};
}

void Links::send(Peer peer, const Message& message) {
  const auto link = links_.find(peer);
  if (link == links_.end()) return;
  const std::vector<std::byte> bytes = encode(message);
  if (peer < first_caller) return send_frame(dialled_.at(peer).socket, zmq::buffer(bytes), false);
  if (!listener_) return;
  send_frame(listener_->socket, zmq::buffer(link->second.routing_id), true);
  send_frame(listener_->socket, zmq::buffer(bytes), false);
  bytes_ += bytes.size();
}

void Links::collect(Time now, std::deque<Happening>& out) {
  for (auto& [peer, watched] : dialled_) {
    for (auto frames = receive(watched.socket); !frames.empty(); frames = receive(watched.socket))
      take(peer, frames.front(), now, out);
    read_monitor(watched, peer, now);
  }
  if (!listener_) return;
  answer_authentication();
  read_callers(now, out);
  read_monitor(*listener_, std::nullopt, now);
}

void Links::answer_authentication() {
  constexpr std::size_t mechanism = 5, credentials = 6, key_bytes = 32;
  for (auto request = receive(authenticator_); !request.empty(); request = receive(authenticator_)) {
    std::array<u8, key_bytes> ours{};
    zmq_z85_decode(ours.data(), key_.open.c_str());
    const bool known = request.size() > credentials && request[mechanism].to_string_view() == "CURVE" &&
                       request[credentials] == zmq::message_t(ours.data(), ours.size());
    const std::array<std::string_view, 6> reply{"1.0", request.at(1).to_string_view(), known ? "200" : "400",
                                                "",    known ? "cluster" : "",         ""};
    for (const std::string_view& frame : reply) send_frame(authenticator_, zmq::buffer(frame), &frame != &reply.back());
  }
}

void Links::read_callers(Time now, std::deque<Happening>& out) {
  for (auto frames = receive(listener_->socket); frames.size() >= 2; frames = receive(listener_->socket)) {
    const auto [caller, is_new] = callers_.try_emplace(frames[0].to_string(), next_caller_);
    if (is_new) {
      links_[next_caller_++] = {
          .address = "", .routing_id = caller->first, .descriptor = zmq_msg_get(frames[1].handle(), ZMQ_SRCFD)};
    }
    bytes_ += frames[1].size();
    take(caller->second, frames[1], now, out);
  }
}

void Links::take(Peer peer, const zmq::message_t& frame, Time now, std::deque<Happening>& out) {
  const auto found = links_.find(peer);
  if (found == links_.end()) return;
  Link& link = found->second;
  if (!link.answered && peer < first_caller) dialled_.at(peer).socket.set(zmq::sockopt::linger, linger_milliseconds);
  link.answered = true;
  link.heard = now;
  try {
    Message message = decode({frame.data<std::byte>(), frame.size()});
    if (!std::holds_alternative<Heartbeat>(message)) out.push_back({peer, std::move(message)});
  } catch (const std::runtime_error& error) {
    spdlog::warn("refused a malformed message: {}", error.what());
    out.push_back({peer, std::nullopt, "it sent a malformed message"});
  }
}

void Links::read_monitor(Watched& watched, std::optional<Peer> dialled, Time now) {
  for (auto frames = receive(watched.monitor); !frames.empty(); frames = receive(watched.monitor)) {
    u16 event = 0;
    i32 descriptor = 0;
    std::memcpy(&event, frames[0].data(), sizeof event);
    std::memcpy(&descriptor, frames[0].data<std::byte>() + sizeof event, sizeof descriptor);
    if (event != ZMQ_EVENT_DISCONNECTED && !dialled && now - warned_ > longest_silence) {
      warned_ = now;
      spdlog::warn("refused a connection that does not have the cluster's key");
    }
    for (auto& [peer, link] : links_) {
      if (dialled ? peer != *dialled
                  : peer < first_caller || link.descriptor != descriptor || event != ZMQ_EVENT_DISCONNECTED)
        continue;
      std::optional<Time>& since = link.answered ? link.closed : link.spurned;
      since = since.value_or(now);
    }
  }
}

std::optional<std::string> Links::how_lost(const Link& link, Time now) const {
  // A descriptor's number is used again, so news of a close is only believed of a link that has gone quiet.
  if (link.closed && now - *link.closed > last_words && link.heard <= *link.closed + last_words)
    return "its connection closed";
  if (link.answered) {
    return now - link.heard > longest_silence
               ? std::optional(fmt::format("it was silent for {} seconds", longest_silence.count()))
               : std::nullopt;
  }
  if (link.spurned && now - *link.spurned > longest_spurning) {
    return fmt::format("{} hangs up during the handshake, so it most likely has another --key", link.address);
  }
  if (now - link.heard > patience_)
    return fmt::format("nothing answered at {} for {} seconds", link.address, patience_.count());
  return std::nullopt;
}

void Links::keep_up(Time now, std::deque<Happening>& out) {
  // If this process was itself stopped, the others' silence means nothing.
  const bool slept = now - std::exchange(kept_up_, now) > longest_silence / 2;
  const bool beats = now - beat_ >= heartbeat_gap;
  if (beats) beat_ = now;
  for (auto entry = links_.begin(); entry != links_.end();) {
    auto& [peer, link] = *entry;
    if (slept) link.heard = now;
    if (beats && link.answered) send(peer, Heartbeat{});
    if (auto how = how_lost(link, now)) {
      out.push_back({peer, std::nullopt, std::move(*how)});
      if (peer < first_caller) dialled_.at(peer).socket.set(zmq::sockopt::linger, 0);
      callers_.erase(link.routing_id);
      entry = links_.erase(entry);
    } else {
      ++entry;
    }
  }
}

std::vector<int> Links::descriptors() const {
  std::vector<int> result;
  const auto add = [&](const zmq::socket_t& socket) { result.push_back(socket.get(zmq::sockopt::fd)); };
  for (const auto& [peer, watched] : dialled_) {
    add(watched.socket);
    add(watched.monitor);
  }
  if (listener_) {
    add(authenticator_);
    add(listener_->socket);
    add(listener_->monitor);
  }
  return result;
}

}  // namespace lockstep::proto
