// The 128-bit world hash: a sum of the hashes of rows, so that neither order nor slicing can change it.
#pragma once

#include "engine/base/hash.hpp"
#include "engine/schema/schema.hpp"

namespace lockstep::engine {

/// The sum over rows of the state columns.
Hash hash_rows(Simd simd, const TableInfo& table, const Rows& rows);

/// The hash of each row.
std::vector<Hash> row_hashes(const TableInfo& table, const Rows& rows);

/// The sum over rows of their ids and what awaits the next commit.
Hash hash_pending(Simd simd, const TableInfo& table, const Rows& rows);

}  // namespace lockstep::engine
