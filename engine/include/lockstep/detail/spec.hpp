// A model as plain data: what its definition said, before the engine resolves it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/detail/fields.hpp"
#include "lockstep/detail/search.hpp"
#include "lockstep/detail/view.hpp"

namespace lockstep::detail {

/// What a parameter of a system does with its subject.
enum class Use : u8 {
  component,
  presence,
  optional,
  self,
  with,
  without,
  clock,
  random,
  rules,
  global,
  into,
  result,
  send,
  remind,
  post,
  inbox,
  emit,
  events,
  output,
  spawn,
  link,
  contacts,
  near,
  fold,
  own,
  read,
  members,
  add,
  choose,
  edge,
};

enum class Reduce : u8 { sum, min, max, mean };

/// How many columns hold each row's share of a reduction. See Share. A loop adds up integers by itself.
constexpr u32 share_columns(Reduce how, Scalar scalar) { return how == Reduce::sum && scalar == Scalar::i64 ? 0 : 2; }

struct Argument {
  Use use = Use::component;
  Shape subject{};
  bool writes = false;
  bool selects = false;                ///< An inbox whose system skips the rows without mail.
  Reduce reduce = Reduce::sum;         ///< For a reduction, or an addition.
  Scalar scalar = Scalar::f64;         ///< A reduction's values, or a fold's offsets.
  u32 dimensions = 2;                  ///< Of a fold's offsets.
  std::vector<Argument> inner{};       ///< What a search or a view reads, or what is added to.
  std::vector<Field> results{};        ///< The fields of a fold's result.
  void (*fold)(const FoldCall&) = {};  ///< A fold's loop.
  std::vector<Field> terms{};          ///< If it writes terms, the fields of each.
  Shape key{};                         ///< What its groups go by, if it has any.
  bool is_reversed = false;            ///< Contacts along the edges that come in.

  [[nodiscard]] bool sends() const {
    return use == Use::send || use == Use::remind || use == Use::post || use == Use::emit;
  }
  [[nodiscard]] u32 share_columns() const { return terms.empty() ? detail::share_columns(reduce, scalar) : 0; }
  [[nodiscard]] bool gives_birth() const { return use == Use::spawn || use == Use::link; }
};

struct FunctionSpec {
  std::vector<Argument> arguments;
  bool (*run)(const Call&) = nullptr;  ///< Returns false if it has deferred no row.
  bool vectorises = false, prescans = false, masks_prescans = false;
};

struct PartSpec {
  enum class Kind : u8 { component, optional, presence };
  Kind kind = Kind::component;
  std::vector<Shape> shapes;  ///< Several for presence tables that exclude each other.
  PartPlace place{};
};

struct SystemSpec {
  std::string name;
  std::vector<FunctionSpec> functions;
  std::string pipeline{};
  std::vector<std::string> before{}, after{};
  std::optional<double> radius{};
  std::optional<Shape> own_radius{};  ///< A component that gives each entity its own, up to `radius`.
  u32 nearest = 0;                    ///< How many neighbours it meets at most; 0 for all.
  int key = 0;
  u64 every = 1;
  u32 group = 0;  ///< Counts from 1 into `ModelSpec::repeats`; 0 for none.
  bool sequential = false;
  bool commits = false;
  bool setup = false;
};

enum class TableKind : u8 {
  entities,
  lattice,
  field,    ///< A lattice that is read and added to by position.
  network,  ///< It holds each contact both ways round.
  edges,
  lookup,
};

struct TableSpec {
  Shape shape;
  std::vector<PartSpec> parts;
  u64 count = 0;
  TableKind kind = TableKind::entities;
  std::optional<FunctionSpec> generator{};
  std::array<TypeId, 2> ends{};  ///< For a network, the tables that it joins.
  bool is_directed = false;
  /// For edges: a system that checks that their ends exist, and one that removes those whose ends do not.
  std::vector<SystemSpec> upkeep{};
  std::vector<std::byte> rows{};  ///< Of a lookup table, each packed.
};

struct SpaceSpec {
  Shape position;
  std::array<double, 3> extents{}, origins{};
  std::array<bool, 3> wraps{};
  double cell = 0;
  u32 neighbours = 0;
  TypeId covered = nullptr;  ///< The position of a space that this grid is laid over.
};

struct PipelineSpec {
  std::string name;
  double rate = 0;
};

struct ParameterSpec {
  std::string name, type, value, default_value, range, help;
};

struct RulesSpec {
  Shape shape;
  std::vector<std::byte> bytes;
  std::vector<std::byte> packed;  ///< Its numbers alone, which are the same bytes on every machine.
};

struct RepeatSpec {
  u32 rounds = 0;
  TypeId until_zero = nullptr;  ///< A reduction. With one, `rounds` is a bound.
};

struct GroupSpec {
  Shape key;
  std::vector<u64> counts;  ///< For each of its fields.
};

struct BinSpec {
  TypeId type = nullptr;
  double low = 0, high = 0;
  u64 count = 0;
};

/// How a table is drawn. Each string names a column, or is empty.
struct Look {
  std::string colour{}, size{};
  std::vector<std::string> heading{};  ///< An angle in radians, or the two parts of a vector.
};

struct ModelSpec {
  u32 version = 1;
  double rate = 1;
  u64 default_ticks = 100;
  std::vector<ParameterSpec> parameters;
  std::vector<RulesSpec> rules;
  std::vector<SpaceSpec> spaces;
  std::vector<TableSpec> tables;
  std::vector<PipelineSpec> pipelines;
  std::vector<SystemSpec> systems;
  std::vector<RepeatSpec> repeats;
  std::vector<TypeId> measures;
  std::vector<GroupSpec> groups;
  std::vector<BinSpec> bins;
  TypeId stop_at_zero = nullptr;
  std::vector<std::pair<Shape, Look>> looks;
};

/// What the user chose for a run, and a model's definition can ask about.
struct Settings {
  /// As a cell size, asks for the largest radius unless the model gives one. Sweeps of 0.1.0 have that.
  static constexpr double widest_cells = -1;

  std::map<std::string, std::string> values{};
  std::vector<std::string> loaded{};            ///< Tables whose rows come from files.
  double cell_size = 0;                         ///< If positive, a stored run's, which overrides the model's.
  std::vector<double> further_cell_sizes{};     ///< The same for the spaces after the first.
  std::map<std::string, std::string> places{};  ///< Where a value was written, for messages.
};

}  // namespace lockstep::detail
