// The page of a stored run or sweep, as one file that needs nothing else.
#pragma once

#include <string>

#include "record/stored_run.hpp"

namespace lockstep::view {

std::string report_run(const record::StoredRun& run, std::span<const Definition> models, engine::Simd simd);
std::string report_sweep(const std::filesystem::path& directory);

}  // namespace lockstep::view
