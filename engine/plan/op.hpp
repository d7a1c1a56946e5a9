// The things that a slice can be told to do. An op that has a table is done to each of its chunks.
#pragma once

#include <variant>

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

namespace op {

/// Runs a function on one of its tables, or once.
struct Run {
  const FunctionInstance* instance;
  u32 step;
  u32 first_birth_buffer;
  u32 only_slice = none;  ///< For a sequential function: the slice whose turn it is, which uses one thread.
};
/// Copies a component for neighbours to read.
struct Snapshot {
  u32 table, component;
  std::optional<double> radius;  ///< If set, only rows that another chunk can see within it need copying.
};
/// Copies out the rows that other slices can see.
struct CollectGhosts {
  u32 table;
};
/// Takes out the rows that belong in another chunk or slice.
struct Depart {
  u32 table;
};
/// Takes in the rows that were sent to a chunk, and sorts it.
struct Arrive {
  u32 table;
  bool has_pending;  ///< Changes await a commit, and must move with their rows.
};
/// Takes in newborns, and does not sort.
struct Admit {
  u32 table;
};
/// Carries out deaths and changes of presence.
struct CommitChanges {
  u32 table, step;
};
/// Counts presence, and hashes, at the end of the tick.
struct Measure {
  u32 table;
};
struct SortMail {
  u32 channel;
  bool is_local;  ///< Each letter's place is on this slice and up to date.
};
/// Gives ids to the newborn of these buffers, in this order.
struct NumberBirths {
  std::vector<u32> buffers;
};
struct PlaceBirths {
  u32 buffer, step;
};

}  // namespace op

using Op = std::variant<op::Run, op::Snapshot, op::CollectGhosts, op::Depart, op::Arrive, op::Admit, op::CommitChanges,
                        op::Measure, op::SortMail, op::NumberBirths, op::PlaceBirths>;

/// What all slices do together between two stages. It takes as many barriers as it needs.
struct CollectiveOp {
  enum class Kind : u8 {
    view,    ///< Brings view `subject` up to date.
    fetch,   ///< Fetches the rows that function `subject` has asked other slices for, and makes those calls again.
    add,     ///< Carries out the additions in the terms `subject`.
    choose,  ///< Chooses among the candidates in the terms `subject`.
  };
  Kind kind;
  u32 subject, step;
};

}  // namespace lockstep::engine
