#include "engine/fusion.hpp"

#include <ranges>
#include <set>

namespace lockstep::engine {
namespace {

using Kind = Resource::Kind;
using Mode = Touch::Mode;

struct Footprint {
  u32 table = none;  ///< Whose chunks it runs on.
  std::string name;
  std::vector<Touch> touches{};
};

bool is_within_chunk(const Touch& touch) {
  const Kind kind = touch.resource.kind;
  return !touch.wide && (kind == Kind::component || kind == Kind::presence || kind == Kind::arrangement ||
                         kind == Kind::snapshot || kind == Kind::reminders);
}

class Fuser {
 public:
  Fuser(const Schema& schema, const Schedule& schedule, const Program& program)
      : schema_(schema), schedule_(schedule), program_(program), latest_(schema.tables.size(), none) {}

  void add(const Op& op) {
    const Footprint footprint = footprint_of(op);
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
    if (!fits) {
      if (pass != none) waits.insert(pass);  // One job at a time works on a chunk.
      pass = count_of(passes_);
      passes_.push_back({footprint.table, {}, {}});
      earlier_.emplace_back();
      awaited_whole_.emplace_back();
    }
    waits.erase(pass);
    earlier_[pass].merge(waits);
    awaited_whole_[pass].merge(waits_whole);
    pass_of_.push_back(pass);
    if (footprint.table != none) latest_[footprint.table] = pass;
    append(passes_[pass], op, footprint.name);
    if (op.kind != Op::Kind::run) return;
    for (const SearchInfo& search : schema_.sites[op.subject].searches) intern(passes_[pass].searched, search.table);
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

  /// A search need not wait for all of the pass that prepares its table, but only for the chunks that it looks at.
  void choose_pull(u32 pass) {
    const auto is_pullable = [&](u32 other) {
      const Pass& candidate = passes_[other];
      return std::ranges::count(passes_[pass].searched, candidate.table) != 0 &&
             !awaited_whole_[pass].contains(other) && candidate.pulls == none && !candidate.is_pulled &&
             std::ranges::none_of(earlier_[pass], [&](u32 third) { return follows(third, other); });
    };
    const auto found = std::ranges::find_if(earlier_[pass], is_pullable);
    if (found == earlier_[pass].end() || passes_[pass].is_pulled) return;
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
    count_plain_runs(passes_[pass].ops);
    stage.passes.push_back(std::move(passes_[pass]));
    earlier.push_back(std::move(waits));
  }

  void count_plain_runs(std::span<Op> ops) const {
    u32 plain = 0;
    for (Op& op : std::views::reverse(ops))
      op.plain = plain = op.kind == Op::Kind::run && schema_.sites[op.subject].is_plain ? plain + 1 : 0;
  }

  [[nodiscard]] bool follows(u32 later, u32 pass) const {
    std::set<u32> seen{later};
    for (std::vector<u32> open{later}; !open.empty();) {
      const u32 next = open.back();
      open.pop_back();
      for (const u32 other : earlier_[next]) {
        if (other == pass) return true;
        if (seen.insert(other).second) open.push_back(other);
      }
    }
    return false;
  }

  Footprint run_footprint(const Op& op) {
    const Site& site = schema_.sites[op.subject];
    const FunctionInfo& function = schema_.functions[site.function];
    Footprint footprint{site.table, schema_.systems[function.system].name, touches_of(schema_, site)};
    std::vector<Touch>& touches = footprint.touches;
    for (Touch& touch : touches) {
      if (touch.resource.kind != Kind::channel) continue;
      const u32 channel = touch.resource.owner;
      if (std::ranges::count(touch.mode == Mode::write ? op.takes : op.keeps, channel) != 0) {
        touch = {{Kind::reminders, site.table, channel}, Mode::write};
      } else if (touch.mode == Mode::write) {
        touch = {
            {Kind::channel, channel, 1}, Mode::read, true};  // Sorting is an op of its own, and then it is only read.
      }
    }
    if (site.table != none) touches.push_back({{Kind::arrangement, site.table}, Mode::read});
    for (const SearchInfo& search : site.searches)
      touches.push_back({{Kind::arrangement, search.table}, Mode::read, true});
    u32 nursery = op.detail;
    for (const auto& [argument, subject, inner] : function.parameters) {
      if (argument->use == Use::contacts) touches.push_back({{Kind::arrangement, subject}, Mode::read, true});
      if (argument->use == Use::spawn || argument->use == Use::link) {
        touches.push_back({{Kind::nursery, nursery++}, Mode::write, true});
      }
    }
    // These check ids against the next one, which numbering births changes.
    if (function.uses(Use::post) || function.uses(Use::link))
      touches.push_back({{Kind::nursery, none}, Mode::read, true});
    add_declared_order(op, function.system, touches);
    if (op.kind == Op::Kind::relay && site.table != none) {
      touches.push_back({{Kind::arrangement, site.table}, Mode::write, true});
      footprint.table = none;
    }
    return footprint;
  }

  void add_declared_order(const Op& op, u32 system, std::vector<Touch>& touches) {
    touches.push_back({{Kind::system, system}, Mode::append});
    for (const u32 other : schedule_.predecessors(system)) touches.push_back({{Kind::system, other}, Mode::read});
    // Runs of pipelines take turns at two modes, so that each waits for the one before.
    const std::pair run(schedule_.pipeline_of(system), program_.agenda[program_.plan.steps[op.step].turn].run);
    if (std::exchange(pipeline_run_, run) != run) fence_mode_ = fence_mode_ == Mode::read ? Mode::append : Mode::read;
    touches.push_back({{Kind::fence}, fence_mode_});
  }

  [[nodiscard]] Footprint table_footprint(const Op& op, const char* verb, Mode mode) const {
    return {op.subject, verb + (" " + schema_.tables[op.subject].name), {{{Kind::arrangement, op.subject}, mode}}};
  }

  [[nodiscard]] Footprint moving_footprint(const Op& op, const char* verb, Mode transit) const {
    Footprint footprint = table_footprint(op, verb, Mode::write);
    footprint.touches.push_back({{Kind::transit, op.subject}, transit, true});
    return footprint;
  }

  [[nodiscard]] Footprint snapshot_footprint(const Op& op) const {
    Footprint footprint = table_footprint(op, "snapshot", Mode::read);
    footprint.touches.push_back({{Kind::component, op.subject, op.detail}, Mode::read});
    footprint.touches.push_back({{Kind::snapshot, op.subject, op.detail}, Mode::write});
    return footprint;
  }

  [[nodiscard]] Footprint births_footprint(const Op& op) const {
    Footprint footprint{none, "births", {{{Kind::nursery, none}, Mode::write}}};
    if (op.kind == Op::Kind::number_births) {
      for (const u32 nursery : program_.commits[op.subject])
        footprint.touches.push_back({{Kind::nursery, nursery}, Mode::write});
    } else {
      footprint.touches = {{{Kind::nursery, op.subject}, Mode::write},
                           {{Kind::transit, program_.nurseries[op.subject].table}, Mode::append}};
    }
    return footprint;
  }

  Footprint footprint_of(const Op& op) {
    switch (op.kind) {
      case Op::Kind::run:
      case Op::Kind::relay: return run_footprint(op);
      case Op::Kind::snapshot: return snapshot_footprint(op);
      case Op::Kind::export_ghosts: return table_footprint(op, "halo", Mode::read);
      case Op::Kind::depart: return moving_footprint(op, "migrate", Mode::append);
      case Op::Kind::arrive: return moving_footprint(op, "sort", Mode::read);
      case Op::Kind::admit: return moving_footprint(op, "commit", Mode::read);
      case Op::Kind::commit_marks: return table_footprint(op, "commit", Mode::write);
      case Op::Kind::measure: return table_footprint(op, "measure", Mode::read);
      case Op::Kind::number_births:
      case Op::Kind::place_births: return births_footprint(op);
      case Op::Kind::sort_mail: break;
    }
    return {none,
            "mail " + schema_.channels[op.subject].name,
            {{{Kind::channel, op.subject}, Mode::write}, {{Kind::channel, op.subject, 1}, Mode::write}}};
  }

  const Schema& schema_;
  const Schedule& schedule_;
  const Program& program_;
  HazardTracker tracker_;
  std::vector<Pass> passes_;
  std::vector<std::set<u32>> earlier_;
  std::vector<std::set<u32>> awaited_whole_;  // Those of them whose effects reach beyond their own chunks.
  std::vector<u32> pass_of_;                  // For each op.
  std::vector<u32> latest_;                   // For each table.
  std::pair<u32, u32> pipeline_run_;
  Mode fence_mode_ = Mode::read;
};

}  // namespace

void fuse(const Schema& schema, const Schedule& schedule, const Program& program, const std::vector<Op>& ops,
          Stage& stage) {
  Fuser fuser(schema, schedule, program);
  for (const Op& op : ops) fuser.add(op);
  fuser.finish(stage);
}

}  // namespace lockstep::engine
