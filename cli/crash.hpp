// Says which system was running when the process crashed.
#pragma once

#include <functional>

namespace lockstep::cli {

/// From now on a crash inside a system prints its tick and name.
void handle_crashes();

/// While it lives, such a crash also tries to pass the same words on.
class LastWords {
 public:
  LastWords(std::function<void(const char* where)> teller, bool prints);
  ~LastWords();
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;

  const std::function<void(const char* where)> tell;
  const bool prints_too;
};

}  // namespace lockstep::cli
