// Reads one column of a lattice from a grid of values: a PNG image, a NumPy array, an ESRI ASCII grid or a text matrix.
#pragma once

#include "engine/schema/schema.hpp"
#include "record/csv_reader.hpp"

namespace lockstep::record {

/// Whether a file is a grid of values, and not a table with a header.
bool is_raster(const fs::path& path);
/// The checksum of a PNG or NumPy file.
std::optional<u64> binary_checksum(const fs::path& path);

/// `rows` has every cell, along x and then y and z. Returns the file's checksum.
u64 read_raster(const fs::path& path, const engine::TableInfo& lattice, u32 column, engine::Rows& rows,
                const Warn& warn);

}  // namespace lockstep::record
