// The one secret of a cluster. Whoever has it may join, and nobody else can.
#pragma once

#include <filesystem>
#include <string>

namespace lockstep::proto {

/// A CURVE key pair in Z85, which both ends of every link use.
struct Key {
  std::string secret, open;

  static Key generate();
  static Key read(const std::filesystem::path& path);
  /// Only its owner can read the file. It never replaces one.
  void write(const std::filesystem::path& path) const;
};

}  // namespace lockstep::proto
