// What the page shows, as the JSON that it reads.
#pragma once

#include "record/recorder.hpp"
#include "view/history.hpp"
#include "view/plan.hpp"

namespace lockstep::view {

/// A preview of the world after one tick.
struct Picture {
  u64 tick = 0;
  engine::Hash hash{};
  std::vector<engine::Parcel> parcels{};
  std::vector<u64> strides{};
  std::vector<std::string> workers{};
};

/// What stays the same throughout a run. `name` is its directory's, if it has one.
Json describe_run(const engine::Schema& schema, const record::RunSpec& spec, const std::string& name);
Json describe_history(const History& history);
Json describe_picture(const engine::Schema& schema, const Picture& picture);

/// The whole page, with a scene in it. Without one, it asks its server.
std::string page_with(const Json& scene);

}  // namespace lockstep::view
