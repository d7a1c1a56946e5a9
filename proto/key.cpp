#include "proto/key.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <zmq.h>

#include <array>
#include <boost/algorithm/string/trim.hpp>

#include "engine/base/errors.hpp"
#include "record/files.hpp"

namespace lockstep::proto {
namespace {

constexpr std::size_t key_characters = 40;
using KeyText = std::array<char, key_characters + 1>;

}  // namespace

Key Key::generate() {
  KeyText secret{};
  KeyText open{};
  if (zmq_curve_keypair(open.data(), secret.data()) != 0)
    throw std::runtime_error("this ZeroMQ was built without CURVE");
  return {secret.data(), open.data()};
}

Key Key::read(const std::filesystem::path& path) {
  std::string text(4 * key_characters, '\0');
  text.resize(record::File(path, "rb").read(text.data(), text.size()));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  boost::trim(text);
  KeyText open{};
  if (text.size() != key_characters || zmq_curve_public(open.data(), text.c_str()) != 0) {
    engine::refuse("{} is not a cluster key; make one with `keygen FILE`, and copy it unchanged", path.string());
  }
  return {text, open.data()};
}

void Key::write(const std::filesystem::path& path) const {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    engine::refuse("cannot create {}: {}", path.string(),
                   errno == EEXIST ? "it exists, and a key is never replaced" : std::generic_category().message(errno));
  }
  close(descriptor);
  record::File file(path, "wb");
  const std::string line = secret + '\n';
  file.write(line.data(), line.size());
  file.sync();
}

}  // namespace lockstep::proto
