// Whether a function runs as vector code, for `plan` to tell.
#pragma once

#include "engine/schema/schema.hpp"

namespace lockstep::engine {

struct VectorReport {
  std::string fold;  ///< The table that it folds over, or "" for the function itself.
  bool is_vector;
  std::string remark;  ///< Why not; or else which rows are left to scalar code. It may be empty.
};

/// The kind of prescan that suits a function which has one.
detail::LoopKind prescan_of(const FunctionInfo& function, Simd simd);

/// One for each of the function's folds, and last one for itself. A function that has no table has none.
std::vector<VectorReport> report_vector_code(const Schema& schema, const FunctionInfo& function, Simd simd);

/// Whether the compiler has said that a loop which can defer rows is vector code.
bool is_vector_code(const FunctionInfo& function, detail::LoopKind kind, Simd simd);

}  // namespace lockstep::engine
