#include "engine/plan/fusion.hpp"

#include <set>

#include "engine/base/tuning.hpp"
#include "engine/plan/footprint.hpp"

namespace lockstep::engine {
namespace {

bool is_within_chunk(const Touch& touch) {
  using Kind = Resource::Kind;
  const Kind kind = touch.resource.kind;
  return !touch.wide &&
         (kind == Kind::component || kind == Kind::presence || kind == Kind::arrangement || kind == Kind::snapshot);
}

class Fuser {
 public:
  explicit Fuser(std::size_t tables) : latest_(tables, none) {}

  void add(const Op& op, const Footprint& footprint) {
    u32 pass = footprint.table == none ? none : latest_[footprint.table];
    std::set<u32> waits, waits_whole;
    bool fits = pass != none;
    for (const Hazard& hazard : tracker_.add(count_of(pass_of_), footprint.touches)) {
      const u32 other = pass_of_[hazard.earlier];
      if (other == pass && (hazard.first.wide || hazard.second.wide)) fits = false;
      waits.insert(other);
      if (!is_within_chunk(hazard.first)) waits_whole.insert(other);
    }
    fits = fits && std::ranges::none_of(waits, [&](u32 other) { return other != pass && follows(other, pass); });
    if (!fits || !may_take(Shortcut::fusion)) {
      if (pass != none) waits.insert(pass);  // One job at a time works on a chunk.
      pass = count_of(passes_);
      passes_.push_back({footprint.table, {}, {}});
      earlier_.emplace_back();
      awaited_whole_.emplace_back();
      searched_.emplace_back();
    }
    waits.erase(pass);
    earlier_[pass].merge(waits);
    awaited_whole_[pass].merge(waits_whole);
    pass_of_.push_back(pass);
    if (footprint.table != none) latest_[footprint.table] = pass;
    append(passes_[pass], op, footprint.name);
    const auto* const run = std::get_if<op::Run>(&op);
    if (run == nullptr || footprint.table == none) return;
    for (const SearchInfo& search : run->instance->searches) searched_[pass].insert(search.table);
  }

  void finish(Stage& stage) {
    for (u32 pass = 0; pass < passes_.size(); ++pass) choose_pull(pass);
    std::vector<u32> place(passes_.size(), none);
    std::vector<std::vector<u32>> earlier;
    for (u32 pass = 0; pass < passes_.size(); ++pass) emit(pass, place, earlier, stage);
    for (Pass& pass : stage.passes) pass.pulls = pass.pulls == none ? none : place[pass.pulls];
    prune_implied(earlier);
    stage.graph = JobGraph(earlier);
  }

 private:
  static void append(Pass& pass, const Op& op, const std::string& name) {
    constexpr std::size_t longest_name = 200;
    if (pass.ops.empty()) {
      pass.name = name;
    } else if (!pass.name.ends_with(name) && pass.name.size() < longest_name) {
      pass.name += " + " + name;
    }
    pass.ops.push_back(op);
  }

  void choose_pull(u32 pass) {
    const auto is_pullable = [&](u32 other) {
      const Pass& candidate = passes_[other];
      return searched_[pass].contains(candidate.table) && !awaited_whole_[pass].contains(other) &&
             candidate.pulls == none && !candidate.is_pulled &&
             std::ranges::none_of(earlier_[pass], [&](u32 third) { return follows(third, other); });
    };
    const auto found = std::ranges::find_if(earlier_[pass], is_pullable);
    if (found == earlier_[pass].end() || passes_[pass].is_pulled || !may_take(Shortcut::pulled_pass)) return;
    const u32 pulled = passes_[pass].pulls = *found;
    passes_[pulled].is_pulled = true;
    for (u32 later = 0; later < passes_.size(); ++later) {
      if (earlier_[later].contains(pass)) earlier_[later].insert(pulled);
    }
    earlier_[pass].erase(pulled);
    earlier_[pass].insert(earlier_[pulled].begin(), earlier_[pulled].end());
    awaited_whole_[pass].insert(earlier_[pulled].begin(), earlier_[pulled].end());
    earlier_[pulled] = {pass};
  }

  void emit(u32 pass, std::vector<u32>& place, std::vector<std::vector<u32>>& earlier, Stage& stage) {
    if (place[pass] != none) return;
    std::vector<u32> waits;
    for (const u32 other : earlier_[pass]) {
      emit(other, place, earlier, stage);
      waits.push_back(place[other]);
    }
    place[pass] = count_of(stage.passes);
    stage.passes.push_back(std::move(passes_[pass]));
    earlier.push_back(std::move(waits));
  }

  [[nodiscard]] bool follows(u32 later, u32 pass) const {
    std::set<u32> seen{later};
    for (std::vector<u32> open{later}; !open.empty();) {
      const u32 next = open.back();
      open.pop_back();
      for (const u32 other : earlier_[next]) {
        if (other == pass) return true;
        if (!seen.contains(other)) open.push_back(other);
        seen.insert(other);
      }
    }
    return false;
  }

  HazardTracker tracker_;
  std::vector<Pass> passes_;
  std::vector<std::set<u32>> earlier_;
  std::vector<std::set<u32>> awaited_whole_;  // Those of them whose effects reach beyond their own chunks.
  std::vector<u32> pass_of_;                  // For each op.
  std::vector<u32> latest_;                   // For each table.
  std::vector<std::set<u32>> searched_;       // For each pass, the tables.
};

}  // namespace

void fuse(const Schema& schema, const Schedule& schedule, const Program& program, const std::vector<Op>& ops,
          Stage& stage) {
  Footprints footprints(schema, schedule, program);
  Fuser fuser(schema.tables.size());
  for (const Op& op : ops) fuser.add(op, std::visit(footprints, op));
  fuser.finish(stage);
}

}  // namespace lockstep::engine
