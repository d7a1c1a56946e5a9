#include "lockstep/model.hpp"

#include <cmath>
#include <sstream>

#include "engine/base/errors.hpp"
#include "engine/base/values.hpp"
#include "engine/schema/registry.hpp"

namespace lockstep {
namespace {

using engine::refuse;

std::vector<Definition>& registry() {
  static std::vector<Definition> models;
  return models;
}

std::string describe(Range range) {
  if (std::isinf(range.low) && std::isinf(range.high)) return "finite";
  std::string low = fmt::format(fmt::runtime(range.excludes_low ? "above {}" : "at least {}"), range.low);
  if (std::isinf(range.high)) return low;
  if (std::isinf(range.low)) return fmt::format("at most {}", range.high);
  if (range.excludes_low) return fmt::format("{} and at most {}", low, range.high);
  return fmt::format("from {} to {}", range.low, range.high);
}

std::string place_of(const detail::Settings& settings, std::string_view parameter) {
  const auto place = settings.places.find(std::string(parameter));
  return place == settings.places.end() ? "" : place->second + ": ";
}

bool holds(Range range, double value) {
  return std::isfinite(value) && (range.excludes_low ? value > range.low : value >= range.low) && value <= range.high;
}

}  // namespace

const std::vector<Definition>& engine::registered_models() { return registry(); }

void engine::register_sources(const char* digests) {
  std::istringstream words(digests);
  for (std::string name, digest; words >> name >> digest;) {
    for (Definition& model : registry()) {
      if (model.name == name || (name == "*" && model.source.empty())) model.source = digest;
    }
  }
}

bool detail::register_model(const char* name, const char* summary, void (*define)(Model&)) noexcept {
  auto& models = registry();
  models.insert(std::ranges::upper_bound(models, std::string(name), {}, &Definition::name), {name, summary, define});
  return true;
}

detail::SystemSpec& System::spec() { return model_->systems[index_]; }

System& System::within(double radius) {
  if (!holds(non_negative, radius)) refuse("system '{}' needs a finite radius of 0 or more", spec().name);
  spec().radius = radius;
  return *this;
}

System& System::nearest(u32 count) {
  if (count == 0) refuse("system '{}' cannot look for its 0 nearest", spec().name);
  spec().nearest = count;
  return *this;
}

System& System::key(int key) {
  spec().key = key;
  return *this;
}

System& System::before(std::string system) {
  spec().before.push_back(std::move(system));
  return *this;
}

System& System::after(std::string system) {
  spec().after.push_back(std::move(system));
  return *this;
}

System& System::every(u64 ticks) {
  if (ticks == 0) refuse("system '{}' cannot run every 0 ticks", spec().name);
  spec().every = ticks;
  return *this;
}

System& System::in(std::string pipeline) {
  spec().pipeline = std::move(pipeline);
  return *this;
}

System& System::sequential() {
  spec().sequential = true;
  return *this;
}

System& System::then_commit() {
  spec().commits = true;
  return *this;
}

void Model::resolve(const detail::Field& parameter, void* value, std::string_view help, Range range) {
  const std::string& name = parameter.name;
  engine::check_name(name, "parameter");
  const std::string fallback = engine::to_text(parameter, value);
  const auto given = settings_.values.find(name);
  if (given != settings_.values.end() && !engine::parse_value(parameter, given->second, value)) {
    refuse("{}parameter {} is '{}', but must be {}", place_of(settings_, name), name, given->second,
           engine::expectation_of(parameter));
  }
  const std::string text = engine::to_text(parameter, value);
  // A float is judged by how it prints, so that a bound of 0.1 admits 0.1.
  double number = 0;
  engine::parse_scalar(detail::Scalar::f64, engine::to_text(parameter.scalar, value), &number);
  if (!holds(range, number))
    refuse("{}parameter {} is {}, but must be {}", place_of(settings_, name), name, text, describe(range));
  spec_.parameters.push_back({name, engine::name_of(parameter), text, fallback, describe(range), std::string(help)});
}

void Model::add_rules(detail::RulesSpec rules) {
  if (std::ranges::count(spec_.rules, rules.shape.type, [](const auto& given) { return given.shape.type; }) != 0)
    refuse("the model gives the rules {} twice", rules.shape.name);
  spec_.rules.push_back(std::move(rules));
}

void Model::add_space(detail::Shape position, const Space& space, detail::TypeId covered) {
  const auto space_of = [&](detail::TypeId type) {
    return std::ranges::find(spec_.spaces, type, [](const auto& known) { return known.position.type; });
  };
  if (space_of(position.type) != spec_.spaces.end())
    refuse("the model declares the space of {} twice; give each space its own type of position", position.name);
  std::array wraps = space.wraps.axes;
  if (covered != nullptr) {
    const auto under = space_of(covered);
    if (under == spec_.spaces.end()) refuse("declare the space that the grid of {} lies over before it", position.name);
    if (under->position.fields.size() != position.fields.size())
      refuse("the grid of {} needs as many dimensions as {}, which it lies over", position.name, under->position.name);
    wraps = under->wraps;
  }
  spec_.spaces.push_back({std::move(position),
                          {space.width, space.height, space.depth},
                          {space.left, space.bottom, space.front},
                          wraps,
                          space.cell,
                          space.neighbours,
                          covered});
}

System Model::add_system(detail::SystemSpec system) {
  engine::check_name(system.name, "system");
  system.group = group_;
  spec_.systems.push_back(std::move(system));
  return {spec_, spec_.systems.size() - 1};
}

bool Model::is_loaded(std::string_view table) const {
  const auto names_it = [&](std::string_view given) {
    return given == table || given.substr(0, given.rfind('.')) == table;
  };
  return std::ranges::any_of(settings_.loaded, names_it);
}

void Model::set_stop(detail::TypeId reduction) {
  if (spec_.stop_at_zero != nullptr)
    refuse("a model has one stop_at_zero; for more reasons, work them into one reduction");
  spec_.stop_at_zero = reduction;
}

void Model::add_repeat(detail::RepeatSpec repeat, const std::function<void()>& declare) {
  constexpr u32 max_rounds = 1'000'000;
  if (group_ != 0) refuse("one repeat cannot stand inside another");
  if (repeat.until_zero != nullptr && (repeat.rounds == 0 || repeat.rounds > max_rounds))
    refuse("repeat_until_zero is given a bound of {} rounds; it takes from 1 to {}", repeat.rounds, max_rounds);
  spec_.repeats.push_back(repeat);
  group_ = static_cast<u32>(spec_.repeats.size());
  declare();
  group_ = 0;
}

void Model::pipeline(std::string name, double rate) {
  engine::check_name(name, "pipeline");
  spec_.pipelines.push_back({std::move(name), rate});
}

detail::ModelSpec Model::finish() && {
  engine::check_unique(engine::names_of(spec_.parameters), "parameter");
  const std::vector<std::string> names = engine::names_of(spec_.parameters);
  for (const auto& [name, value] : settings_.values) {
    if (std::ranges::count(names, name) != 0) continue;
    refuse("{}there is no parameter '{}'; {}", place_of(settings_, name), name, engine::suggest(name, names));
  }
  return std::move(spec_);
}

}  // namespace lockstep
