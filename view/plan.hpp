// A model's pipelines, phases, edges and barriers, as data.
#pragma once

#include "engine/plan/program.hpp"
#include "record/json_file.hpp"

namespace lockstep::view {

using record::Json;

Json describe_plan(const engine::Schema& schema, engine::BarrierPolicy barrier_policy, u32 slices);

/// Says of each function and fold whether it runs as vector code.
Json describe_loops(const engine::Schema& schema, engine::Simd simd);

}  // namespace lockstep::view
