// A read-only web server on a thread of its own.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace lockstep::view {

class Server {
 public:
  struct Content {
    std::string type, body;
  };
  /// Takes a request's path and query, and returns nothing for an unknown one.
  using Answer = std::function<std::optional<Content>(std::string_view target)>;

  /// Takes PORT, which is on loopback, or ADDRESS:PORT. Port 0 is any that is free.
  Server(const std::string& address, Answer answer);
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  [[nodiscard]] std::string url() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace lockstep::view
