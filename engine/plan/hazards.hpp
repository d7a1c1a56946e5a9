// Finds which of a sequence of jobs must wait for which, from what each touches.
#pragma once

#include <compare>
#include <map>
#include <vector>

#include "lockstep/types.hpp"

namespace lockstep::engine {

struct Resource {
  enum class Kind : u8 {
    component,  ///< Of table `owner`.
    presence,   ///< Pending changes to one presence of table `owner`.
    channel,
    reduction,
    global,
    fence,
    // Only the executor's jobs touch the rest.
    arrangement,  ///< Which rows of a table lie where.
    snapshot,
    sorted_mail,
    next_id,
    transit,  ///< Rows on their way between the chunks of a table.
    birth_buffer,
    system,
  };
  Kind kind = Kind::fence;
  u32 owner = 0;
  u32 part = 0;
  auto operator<=>(const Resource&) const = default;
};

struct Touch {
  /// Reads commute with each other, and so do appends, since buffers merge in canonical order.
  enum class Mode : u8 { read, append, write };
  Resource resource;
  Mode mode = Mode::read;
  bool wide = false;  ///< It reaches beyond the chunk that the job is working on.
};

struct Hazard {
  u32 earlier = 0;
  Touch first, second;
};

class HazardTracker {
 public:
  /// Adds the next job, and returns its conflicts with earlier ones, leaving out many that others imply.
  std::vector<Hazard> add(u32 job, const std::vector<Touch>& touches);

 private:
  struct Visit {
    u32 job;
    Touch touch;
  };
  /// The latest visits that commute with each other, and the ones before those.
  struct History {
    std::vector<Visit> current, previous;
  };
  std::map<Resource, History> histories_;
};

/// Drops each edge that a longer path implies. `earlier[n]` lists only jobs below n.
void prune_implied(std::vector<std::vector<u32>>& earlier);

}  // namespace lockstep::engine
