#include "view/server.hpp"

#include <boost/asio/ip/tcp.hpp>

#include "tests/support/catch.hpp"

namespace lockstep::test::server_test {
namespace {

std::string response_to(const std::string& request) {
  const view::Server server("0", [](std::string_view) { return view::Server::Content{"text/plain", "hello"}; });
  const std::string url = server.url();
  boost::asio::ip::tcp::iostream stream("127.0.0.1", std::to_string(std::stoi(url.substr(url.rfind(':') + 1))));
  stream << request << std::flush;
  return {std::istreambuf_iterator<char>(stream), {}};
}

TEST_CASE("the live page's server answers every request") {
  const std::string rest = " / HTTP/1.1\r\nHost: localhost\r\n";
  const std::string page = response_to("GET" + rest + "\r\n");
  CHECK((page.starts_with("HTTP/1.1 200") && page.ends_with("\r\n\r\nhello")));
  CHECK(response_to("HEAD" + rest + "\r\n") + "hello" == page);
  CHECK(response_to("GET" + rest + "Cookie: " + std::string(9000, 'a') + "\r\n\r\n") == page);
  CHECK_THAT(response_to("GET" + rest + "Cookie: " + std::string(200'000, 'a') + "\r\n\r\n"), says("HTTP/1.1 431"));
  CHECK_THAT(response_to("POST" + rest + "Content-Length: 2\r\n\r\nab"), says("HTTP/1.1 405"));
  CHECK_THAT(response_to("hello\r\n\r\n"), says("HTTP/1.1 400"));
}

}  // namespace
}  // namespace lockstep::test::server_test
