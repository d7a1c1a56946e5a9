// What was typed on the command line.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "record/ticks.hpp"

namespace lockstep::cli {

inline constexpr u32 max_threads = 1024;
inline constexpr u64 max_seeds = 1'000'000;
inline constexpr u64 max_ticks = u64{1} << 48;

struct Arguments {
  std::string command;
  std::string model;
  std::string path, other;  ///< A run or key file; and a second run, a name or an id.

  std::optional<u64> ticks, seed;
  std::vector<std::string> settings, loads, columns, ignored_columns;
  std::string config;
  std::map<std::string, std::string> setting_places;  ///< Where in it each parameter stands.

  std::optional<u32> threads, workers;
  std::string simd = "auto";
  bool strict = false, realtime = false, check = false, json = false;
  std::string out, trace, hashes;
  u64 checkpoint_every = 0;
  record::Ticks snapshots;
  std::optional<std::string> watch;

  std::vector<std::string> varied;
  std::optional<u64> seeds;
  record::Ticks chosen;  ///< The ticks that an export or a sweep writes.

  std::string format = "text";
  std::optional<u64> tick;
  bool presence = false;

  std::string key, bind, sink, ventilator, scratch, health;
  bool fail_fast = false;
  bool keep = false;
  double gather = 0, patience = 300;
  bool is_child = false;
  bool is_silent = false;  ///< The model's output is dropped.
  int listener = -1;
};

/// The arguments, or the exit status if it has printed help or a complaint.
std::variant<Arguments, int> parse_arguments(int argc, char** argv);

}  // namespace lockstep::cli
