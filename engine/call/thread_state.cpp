#include "engine/call/thread_state.hpp"

namespace lockstep::engine {

ThreadState::ThreadState(const SliceState& state, u32 index)
    : thread(index),
      scratch(state.options.simd),
      reductions(state.schema.reductions.begin(), state.schema.reductions.end()),
      calls(state.schema.instance_count) {
  for (u32 channel = 0; channel < state.schema.channels.size(); ++channel)
    outboxes.emplace_back(state.schema, channel, scratch.simd);
  for (const TermsInfo& info : state.schema.terms) terms.emplace_back(info.layout);
  wanted.resize(state.views.size());
  std::size_t parameters = 0;
  for (const FunctionInfo& function : state.schema.functions) {
    parameters = std::max(parameters, function.parameters.size());
    for (const FunctionInstance& instance : function.instances)
      temporaries.resize(std::max<std::size_t>(temporaries.size(), instance.temporary_count));
  }
  networks.resize(parameters);
  const Simd simd = scratch.simd;
  for (const Geometry& space : state.schema.spaces)
    searchers.push_back({std::vector(parameters, NearSearch(space, simd)), {space, simd}, {space, simd}});
}

}  // namespace lockstep::engine
