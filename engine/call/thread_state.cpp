#include "engine/call/thread_state.hpp"

namespace lockstep::engine {

ThreadState::ThreadState(const SliceState& state, u32 index)
    : thread(index),
      scratch(state.schema, state.options.simd),
      reductions(state.schema.reductions.begin(), state.schema.reductions.end()),
      calls(state.schema.instance_count) {
  for (u32 channel = 0; channel < state.schema.channels.size(); ++channel)
    outboxes.emplace_back(state.schema, channel, scratch.simd);
  networks.resize(state.stores.size());
  std::size_t parameters = 0;
  for (const FunctionInfo& function : state.schema.functions) {
    parameters = std::max(parameters, function.parameters.size());
    for (const FunctionInstance& instance : function.instances)
      temporaries.resize(std::max<std::size_t>(temporaries.size(), instance.temporary_count));
  }
  if (!state.schema.geometry) return;
  near.assign(parameters, NearSearch(*state.schema.geometry, scratch.simd));
  folder.emplace(*state.schema.geometry, scratch.simd);
  raster.emplace(*state.schema.geometry, scratch.simd);
}

}  // namespace lockstep::engine
