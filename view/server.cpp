#include "view/server.hpp"

#include <fcntl.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

#include "engine/base/errors.hpp"
#include "engine/base/scalar.hpp"

namespace lockstep::view {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Error = boost::system::error_code;

constexpr long most_visits = 64;
// Browsers send every cookie of localhost, whichever port set it. Beast throws at a field of 64 KiB.
constexpr u32 longest_header = 60'000;
constexpr std::chrono::seconds longest_visit(20);

/// Splits HOST:PORT, where the host may be an IPv6 address in brackets.
std::pair<std::string, std::string> split_host(const std::string& text) {
  const std::size_t colon = text.ends_with(']') ? std::string::npos : text.rfind(':');
  const std::string host = text.substr(0, colon);
  return {host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
          colon == std::string::npos ? "" : text.substr(colon + 1)};
}

/// Any other name could be another site's, pointed at this machine so that its scripts may read the page.
bool is_own(const std::string& host) {
  Error not_a_number;
  asio::ip::make_address(host, not_a_number);
  return !not_a_number || boost::iequals(host, "localhost") || boost::iequals(host, asio::ip::host_name());
}

/// One request and its response.
struct Visit {
  explicit Visit(tcp::socket accepted) : socket(std::move(accepted)), deadline(socket.get_executor(), longest_visit) {
    request.header_limit(longest_header);
  }

  tcp::socket socket;
  asio::steady_timer deadline;
  boost::beast::flat_buffer buffer;
  http::request_parser<http::empty_body> request;
  http::response<http::string_body> response;
};

/// Closing a socket that has unread bytes resets it, and the client may then lose the response.
void discard_rest(const std::shared_ptr<Visit>& visit) {
  visit->socket.async_read_some(visit->buffer.prepare(4096), [visit](Error error, std::size_t) {
    if (!error) discard_rest(visit);
  });
}

}  // namespace

class Server::Loop {
 public:
  Loop(const std::string& address, Answer answer) : answer_(std::move(answer)) {
    const auto [host, port] = split_host(address.find(':') == std::string::npos ? "127.0.0.1:" + address : address);
    u16 number = 0;
    if (host.empty() || !engine::parse_scalar(engine::Scalar::u16, port, &number))
      engine::refuse("--watch takes PORT or ADDRESS:PORT, not '{}'", address);
    try {
      acceptor = {io_, tcp::resolver(io_).resolve(host, std::to_string(number)).begin()->endpoint()};
    } catch (const boost::system::system_error& error) {
      engine::refuse("cannot serve the page on {}: {}; give --watch another port", address, error.code().message());
    }
    fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);  // A local cluster's children must not keep the port.
    accept();
    thread_ = std::thread([this] { io_.run(); });
  }

  ~Loop() {
    io_.stop();
    thread_.join();
  }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

 private:
  void accept() {
    acceptor.async_accept([this](Error error, tcp::socket socket) {
      std::erase_if(visits_, [](const auto& visit) { return visit.expired(); });
      if (!error && std::ssize(visits_) < most_visits) serve(std::make_shared<Visit>(std::move(socket)));
      accept();
    });
  }

  void serve(const std::shared_ptr<Visit>& visit) {
    fcntl(visit->socket.native_handle(), F_SETFD, FD_CLOEXEC);
    visit->deadline.async_wait([weak = visits_.emplace_back(visit)](Error) {
      if (const auto overdue = weak.lock()) overdue->socket.close();
    });
    http::async_read_header(visit->socket, visit->buffer, visit->request, [this, visit](Error error, std::size_t) {
      if (error && !visit->request.got_some()) return;
      respond(error, visit->request.get(), visit->response);
      http::async_write(visit->socket, visit->response, [visit](Error failure, std::size_t) {
        if (failure) return;
        shutdown(visit->socket.native_handle(), SHUT_WR);
        discard_rest(visit);
      });
    });
  }

  void respond(Error error, const http::request<http::empty_body>& request,
               http::response<http::string_body>& response) const {
    const auto refuse = [&](http::status status, std::string why) {
      response.result(status);
      return Content{"text/plain", std::move(why) + '\n'};
    };
    const auto content = [&]() -> Content {
      if (error == http::error::header_limit)
        return refuse(http::status::request_header_fields_too_large,
                      "The request is too large; clear this host's cookies.");
      if (error) return refuse(http::status::bad_request, "This is not a request for a page.");
      if (request.method() != http::verb::get && request.method() != http::verb::head)
        return refuse(http::status::method_not_allowed, "This page is read-only.");
      if (!is_own(split_host(std::string(request[http::field::host])).first))
        return refuse(http::status::forbidden,
                      "Open this page by its IP address, as localhost, or by this machine's own name.");
      try {
        std::optional<Content> found = answer_({request.target().data(), request.target().size()});
        return found ? std::move(*found) : refuse(http::status::not_found, "There is no such page.");
      } catch (const std::exception& failure) {
        return refuse(http::status::internal_server_error, failure.what());
      }
    };
    auto [type, body] = content();
    response.set(http::field::content_type, type + "; charset=utf-8");
    response.set(http::field::cache_control, "no-store");
    response.set("X-Content-Type-Options", "nosniff");
    response.set(http::field::allow, "GET, HEAD");
    response.keep_alive(false);
    response.body() = std::move(body);
    response.prepare_payload();
    if (request.method() == http::verb::head) response.body().clear();
  }

  Answer answer_;
  asio::io_context io_{1};
  std::vector<std::weak_ptr<Visit>> visits_;
  std::thread thread_;

 public:
  tcp::acceptor acceptor{io_};
};

Server::Server(const std::string& address, Answer answer) : loop_(std::make_unique<Loop>(address, std::move(answer))) {}

Server::~Server() = default;

std::string Server::url() const {
  const tcp::endpoint place = loop_->acceptor.local_endpoint();
  const std::string host = place.address().is_unspecified() ? "localhost" : place.address().to_string();
  return fmt::format("http://{}:{}/", host.find(':') == std::string::npos ? host : '[' + host + ']', place.port());
}

}  // namespace lockstep::view
