// What was typed on the command line, in groups that commands share.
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

/// Which model, with which parameters and input files.
struct ModelArguments {
  std::string name;
  std::vector<std::string> settings, loads, columns, ignored_columns, text_ids;
  std::string config;
  std::map<std::string, std::string> setting_places;  ///< Where in it each parameter stands.
};

/// How much of this machine to use.
struct MachineArguments {
  std::optional<u32> threads{}, workers{};
  std::string simd = "auto";
};

struct RunArguments {
  std::optional<u64> ticks, seed;
  bool strict = false, realtime = false, check = false, profile = false;
  u64 checkpoint_every = 0;
  record::Ticks snapshots;
  std::vector<std::string> logged;
  std::optional<std::string> watch;
};

struct OutputArguments {
  std::string out{}, trace{}, hashes{};
  std::string format = "text";
  bool json = false;
  bool is_silent = false;  ///< The model's output is dropped.
};

struct SweepArguments {
  std::vector<std::string> varied;
  std::string points;
  std::optional<u64> seeds, average_from;
};

/// Which part of a stored run.
struct ExtractArguments {
  std::optional<u64> tick;
  record::Ticks chosen;  ///< The ticks that an export or a sweep writes.
  std::vector<std::string> kinds;
  bool presence = false, numbers = false;
};

/// How a role finds the rest of its cluster.
struct RoleArguments {
  std::string key, bind, sink, ventilator, scratch, health;
  double gather = 0, patience = 300;
  bool fail_fast = false, keeps_key = false, is_child = false;
  int listener = -1;
};

struct Arguments {
  std::string command;
  std::string path, other;  ///< A run or key file; and a second run, a name or an id.
  ModelArguments model;
  MachineArguments machine;
  RunArguments run;
  OutputArguments output;
  SweepArguments sweep;
  ExtractArguments extract;
  RoleArguments role;
};

/// The arguments, or the exit status if it has printed help or a complaint.
std::variant<Arguments, int> parse_arguments(int argc, char** argv);

}  // namespace lockstep::cli
