// The views that are more than a copy of rows.
#pragma once

#include "engine/collective/delivery.hpp"

namespace lockstep::engine {

Collective take_members(CollectiveContext& context, View& view, u32 step);
Collective take_contacts(CollectiveContext& context, View& view);

}  // namespace lockstep::engine
