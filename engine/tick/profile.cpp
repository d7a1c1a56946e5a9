#include "engine/tick/profile.hpp"

namespace lockstep::engine {
namespace {

enum class Work : u8 { copying, sorting, committing, measuring, mail, births, collectives };
constexpr std::array work_names{"copying for neighbours",      "keeping rows in order", "deaths and presence",
                                "counting and hashing",        "sorting mail",          "births",
                                "views, additions and choices"};

struct PlaceOf {
  static std::size_t of(Work work) { return static_cast<std::size_t>(work); }

  std::size_t operator()(const op::Run& op) const {
    return work_names.size() + schema.functions[op.instance->function].system;
  }
  std::size_t operator()(const op::Snapshot& /*op*/) const { return of(Work::copying); }
  std::size_t operator()(const op::CollectGhosts& /*op*/) const { return of(Work::copying); }
  std::size_t operator()(const op::Depart& /*op*/) const { return of(Work::sorting); }
  std::size_t operator()(const op::Arrive& /*op*/) const { return of(Work::sorting); }
  std::size_t operator()(const op::Admit& /*op*/) const { return of(Work::births); }
  std::size_t operator()(const op::CommitChanges& /*op*/) const { return of(Work::committing); }
  std::size_t operator()(const op::Measure& /*op*/) const { return of(Work::measuring); }
  std::size_t operator()(const op::SortMail& /*op*/) const { return of(Work::mail); }
  std::size_t operator()(const op::NumberBirths& /*op*/) const { return of(Work::births); }
  std::size_t operator()(const op::PlaceBirths& /*op*/) const { return of(Work::births); }

  const Schema& schema;
};

}  // namespace

// The spare line keeps threads from writing to the same one.
Profile::Profile(const Schema& schema, u32 threads)
    : schema_(schema),
      seconds_(threads,
               std::vector<double>(work_names.size() + schema.systems.size() + detail::line_bytes / sizeof(double))) {}

Stopwatch Profile::time(const Op& op, u32 thread) {
  return Stopwatch(&seconds_[thread][std::visit(PlaceOf{schema_}, op)]);
}

Stopwatch Profile::time_collectives() { return Stopwatch(&seconds_.front()[PlaceOf::of(Work::collectives)]); }

std::vector<ProfileEntry> Profile::entries() const {
  std::vector<ProfileEntry> entries;
  entries.reserve(work_names.size() + schema_.systems.size());
  for (const char* name : work_names) entries.push_back({name});
  for (const SystemInfo& system : schema_.systems) entries.push_back({system.name, true});
  for (const std::vector<double>& seconds : seconds_) {
    for (std::size_t place = 0; place < entries.size(); ++place) entries[place].seconds += seconds[place];
  }
  std::erase_if(entries, [](const ProfileEntry& entry) { return entry.seconds == 0; });
  std::ranges::sort(entries, std::greater(), &ProfileEntry::seconds);
  return entries;
}

}  // namespace lockstep::engine
