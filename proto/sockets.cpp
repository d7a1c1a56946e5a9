#include "proto/sockets.hpp"

#include <spdlog/spdlog.h>

#include <boost/asio/ip/tcp.hpp>

#include "engine/base/bytes.hpp"
#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"

namespace lockstep::proto {
namespace {

using engine::refuse;

constexpr int stall_milliseconds = 10'000;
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

/// What a monitor saw, and on which descriptor.
std::optional<std::pair<u16, i32>> next_event(zmq::socket_t& monitor) {
  const auto frames = receive(monitor);
  if (frames.empty()) return std::nullopt;
  engine::ByteReader reader({frames[0].data<std::byte>(), frames[0].size()});
  return std::pair{reader.take<u16>(), reader.take<i32>()};
}

}  // namespace

Sockets::Watched Sockets::open(zmq::socket_type type) {
  Watched watched{{context_, type}, {context_, zmq::socket_type::pair}};
  zmq::socket_t& socket = watched.socket;
  socket.set(zmq::sockopt::linger, linger_milliseconds);
  socket.set(zmq::sockopt::sndhwm, 0);  // It counts messages and drops the excess; the roles bound bytes instead.
  socket.set(zmq::sockopt::maxmsgsize, static_cast<i64>(max_message_bytes + curve_overhead));
  socket.set(zmq::sockopt::tcp_maxrt,
             stall_milliseconds);  // TCP would otherwise back off for minutes after a partition.
  socket.set(zmq::sockopt::handshake_ivl, stall_milliseconds);
  socket.set(zmq::sockopt::curve_secretkey, key_.secret);
  const std::string endpoint = fmt::format("inproc://monitor{}", ++monitors_);
  const int events = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                     ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
  if (zmq_socket_monitor(socket.handle(), endpoint.c_str(), events) != 0) throw zmq::error_t();
  watched.monitor.set(zmq::sockopt::rcvhwm, 0);
  watched.monitor.connect(endpoint);
  return watched;
}

int Sockets::listen(const std::string& address, int descriptor) {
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

void Sockets::dial(Peer peer, const std::string& address) {
  const auto [host, port] = split_address(address);
  zmq::socket_t& socket = dialled_.emplace(peer, open(zmq::socket_type::dealer)).first->second.socket;
  socket.set(zmq::sockopt::curve_publickey, key_.open);
  socket.set(zmq::sockopt::curve_serverkey, key_.open);
  socket.set(zmq::sockopt::ipv6, host.starts_with('['));
  socket.set(zmq::sockopt::connect_timeout, stall_milliseconds);
  socket.set(zmq::sockopt::linger, 0);  // Until it answers there is nobody to wait for.
  try {
    socket.connect(fmt::format("tcp://{}:{}", host, port));
  } catch (const zmq::error_t& error) {
    refuse("cannot connect to {}: {}", address, error.what());
  }
}

void Sockets::transmit(const Route& route, std::span<const std::byte> frame) {
  if (route.dialled)
    return send_frame(dialled_.at(*route.dialled).socket, zmq::buffer(frame.data(), frame.size()), false);
  send_frame(listener_.value().socket, zmq::buffer(route.caller), true);
  send_frame(listener_.value().socket, zmq::buffer(frame.data(), frame.size()), false);
}

void Sockets::collect(Switchboard& board, Time now) {
  const auto bytes_of = [](const zmq::message_t& frame) { return std::span(frame.data<std::byte>(), frame.size()); };
  for (auto& [peer, watched] : dialled_) {
    for (auto frames = receive(watched.socket); !frames.empty(); frames = receive(watched.socket)) {
      if (!watched.lingers) watched.socket.set(zmq::sockopt::linger, linger_milliseconds);
      watched.lingers = true;
      board.take({peer}, bytes_of(frames.front()), now);
    }
    for (auto event = next_event(watched.monitor); event; event = next_event(watched.monitor)) {
      if (watched.lingers) watched.socket.set(zmq::sockopt::linger, 0);
      watched.lingers = false;
      board.note_closed({peer}, now);
    }
  }
  if (!listener_) return;
  answer_authentication();
  // Closes come first: a descriptor's number is used again, by a caller whose messages may already be here.
  for (auto event = next_event(listener_->monitor); event; event = next_event(listener_->monitor)) {
    if (event->first == ZMQ_EVENT_DISCONNECTED) {
      if (const auto caller = callers_.extract(event->second)) board.note_closed({std::nullopt, caller.mapped()}, now);
    } else if (now - warned_ > std::chrono::seconds(10)) {
      warned_ = now;
      spdlog::warn("refused a connection that does not have the cluster's key");
    }
  }
  for (auto frames = receive(listener_->socket); frames.size() >= 2; frames = receive(listener_->socket)) {
    const std::string& caller = callers_[zmq_msg_get(frames[1].handle(), ZMQ_SRCFD)] = frames[0].to_string();
    board.take({std::nullopt, caller}, bytes_of(frames[1]), now);
  }
}

void Sockets::answer_authentication() {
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

std::vector<int> Sockets::descriptors() const {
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
