// Numbers to bytes and back, for the insides of parcels.
#pragma once

#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::engine {

void append_bytes(std::vector<std::byte>& bytes, const auto& values) {
  const auto added = std::as_bytes(std::span(values));
  bytes.insert(bytes.end(), added.begin(), added.end());
}

inline void append_word(std::vector<std::byte>& bytes, u64 word) { append_bytes(bytes, std::span(&word, 1)); }

inline void append_text(std::vector<std::byte>& bytes, std::string_view text) {
  append_word(bytes, text.size());
  append_bytes(bytes, text);
}

/// Throws rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

  std::span<const std::byte> take_bytes(std::size_t count, std::size_t width = 1) {
    if (count > bytes_.size() / width) throw std::runtime_error("a block of data ends too soon");
    return std::exchange(bytes_, bytes_.subspan(count * width)).first(count * width);
  }

  template <class T>
  T take() {
    T value;
    std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
    return value;
  }

  template <class T>
  void take_into(std::vector<T>& values, std::size_t count) {
    const auto bytes = take_bytes(count, sizeof(T));
    values.resize(values.size() + count);
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(values).last(count)).begin());
  }

  std::string take_text() {
    const auto bytes = take_bytes(take<u64>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

 private:
  std::span<const std::byte> bytes_;
};

}  // namespace lockstep::engine
