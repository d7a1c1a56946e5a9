#include "engine/schema/binder.hpp"

#include "engine/base/errors.hpp"

namespace lockstep::engine {
namespace {

void add_columns(std::vector<u32>& columns, u32 first, u32 count) {
  for (u32 i = 0; i < count; ++i) columns.push_back(first + i);
}

void add_temporaries(FunctionInstance& instance, u32 count) {
  add_columns(instance.columns, temporary_column + instance.temporary_count, count);
  instance.temporary_count += count;
}

void require(FunctionInstance& instance, u32 bit, bool wanted) {
  instance.selection.tested |= bit;
  instance.selection.wanted |= wanted ? bit : 0;
}

void bind_part(const TableInfo& table, const Argument& argument, FunctionInstance& instance) {
  const u32 component = index_by_type(table.components, argument.subject.type);
  const u32 presence = index_by_type(table.presences, argument.subject.type);
  const u32 bit = presence == none ? 0 : table.presences[presence].bit;
  if (argument.use == Use::with || argument.use == Use::without)
    return require(instance, bit, argument.use == Use::with);
  if (component != none) {
    const ComponentInfo& info = table.components[component];
    const bool writes_now = argument.writes && argument.use == Use::component;
    add_columns(instance.columns, info.first, info.count);
    if (argument.writes && !writes_now) add_columns(instance.columns, info.staged, info.count + 1);
    if (argument.writes)
      add_columns(instance.written_columns, writes_now ? info.first : info.staged, info.count + (writes_now ? 0 : 1));
    intern(writes_now ? instance.writes : instance.reads, component);
    instance.moves |= writes_now && component == table.position;
  }
  if (argument.use == Use::component) return require(instance, bit, true);
  instance.bindings.back() = {nullptr, bit, table.presences[presence].rivals};
  if (argument.writes) instance.presences_written |= table.presences[presence].rivals;
}

void bind_fold(const TableInfo& table, const Argument& argument, FunctionInstance& instance) {
  add_temporaries(instance, count_of(argument.results));
  for (const Argument& inner : argument.inner) {
    if (inner.use == Use::own)
      require(instance, table.components[index_by_type(table.components, inner.subject.type)].bit, true);
  }
}

void bind_parameter(const Schema& schema, const Parameter& parameter, FunctionInstance& instance) {
  const Argument& argument = *parameter.argument;
  instance.bindings.emplace_back();
  instance.temporaries.push_back(instance.temporary_count);
  if (!argument.terms.empty()) add_temporaries(instance, 1 + count_of(argument.terms));
  switch (argument.use) {
    case Use::component:
    case Use::presence:
    case Use::choose:
    case Use::optional:
    case Use::with:
    case Use::without: bind_part(schema.tables[instance.table], argument, instance); break;
    case Use::self: instance.kills = argument.writes; break;
    case Use::edge:
      instance.kills = argument.writes;
      add_columns(instance.columns, 0, 2);
      break;
    case Use::into: add_temporaries(instance, argument.share_columns()); break;
    case Use::post:
      add_temporaries(instance, detail::post_columns(schema.channels[parameter.subject].body_bytes));
      break;
    case Use::fold: bind_fold(schema.tables[instance.table], argument, instance); break;
    case Use::inbox:
      instance.bindings.back().bit = count_of(instance.bindings);
      break;  // Tells two Claims' draws apart.
    default: break;
  }
}

void bind_own_table(Schema& schema, FunctionInstance& instance) {
  const FunctionInfo& function = schema.functions[instance.function];
  instance.columns = {0, 0, 0};
  add_temporaries(instance, fixed_temporaries);
  for (const Parameter& parameter : function.parameters) bind_parameter(schema, parameter, instance);
  if (instance.table == none) return;
  TableInfo& table = schema.tables[instance.table];
  instance.columns[detail::presences_slot] = table.presences_column();
  instance.columns[detail::toggles_slot] = table.toggles_column();
  if (instance.kills || instance.presences_written != 0) instance.written_columns.push_back(table.toggles_column());
  // An edge's random stream needs one number for its two ends.
  if (table.is_network()) instance.columns[detail::ids_slot] = temporary_column + instance.temporary_count++;
  if (function.system == none) instance.selection = {};  // A generator fills in every row.
  if (instance.selection.tested != 0) instance.query = intern(table.selections, instance.selection);
  std::vector<u32> columns = instance.columns;
  std::ranges::sort(columns);
  if (std::ranges::adjacent_find(columns) != columns.end()) {
    refuse("a function over '{}' takes both a component and its Optional; take one of them", table.name);
  }
}

class SearchBinder {
 public:
  SearchBinder(Schema& schema, FunctionInstance& instance, u32 parameter)
      : schema_(schema), function_(schema.functions[instance.function]), instance_(instance) {
    search_.parameter = parameter;
    search_.table = function_.parameters[parameter].subject;
    search_.first_result = instance.temporaries[parameter];
  }

  SearchInfo bind() && {
    TableInfo& theirs = schema_.tables[search_.table];
    const TableInfo& own = schema_.tables[instance_.table];
    const SystemInfo& system = schema_.systems[function_.system];
    theirs.is_searched = true;
    see(theirs.position);
    if (theirs.geometry->dimensions == 2) add_their_columns(search_.their_columns[0], search_.live_columns[0], 1);
    add_their_columns(theirs.presences_column(), theirs.presences_column(), 1);
    if (function_.parameters[search_.parameter].argument->use == Use::near) add_their_columns(0, 0, 1);
    search_.own_columns = {own.x_column(), own.x_column() + 1, own.x_column() + own.geometry->dimensions - 1,
                           own.presences_column()};
    search_.nearest = system.spec->nearest;
    search_.folds = function_.parameters[search_.parameter].argument->use == Use::fold;
    if (const auto& radius = system.spec->own_radius) find_radius(own, *radius);
    for (const Argument& inner : function_.parameters[search_.parameter].argument->inner) {
      search_.presences.push_back(0);
      if (inner.use == Use::rules) continue;
      if (inner.use == Use::own) {
        const u32 component = index_by_type(own.components, inner.subject.type);
        add_columns(search_.own_columns, own.components[component].first, own.components[component].count);
        intern(instance_.reads, component);
        continue;
      }
      const TypeId type = inner.subject.type;
      const u32 part =
          inner.use == Use::presence ? index_by_type(theirs.presences, type) : index_by_type(theirs.components, type);
      if (part == none) {
        refuse("system '{}' reads {} of its neighbours, which '{}' lacks", system.name, inner.subject.name,
               theirs.name);
      }
      if (inner.use == Use::presence) {
        search_.presences.back() = theirs.presences[part].bit;
      } else {
        search_.presences.back() = theirs.components[part].bit;
        search_.required_presences |= theirs.components[part].bit;
        see(part);
      }
      theirs.presences_seen |= search_.presences.back() != 0;
    }
    return std::move(search_);
  }

 private:
  void find_radius(const TableInfo& own, const detail::Shape& radius) {
    const u32 component = index_by_type(own.components, radius.type);
    if (component == none || own.components[component].bit != 0)
      refuse("{} takes its radius from {}, which not every {} has", function_.owner, radius.name, own.name);
    search_.radius_column = own.components[component].first;
    intern(instance_.reads, component);
  }

  void see(u32 index) {
    TableInfo& table = schema_.tables[search_.table];
    ComponentInfo& component = table.components[index];
    component.seen = true;
    intern(search_.components, index);
    const bool written = std::ranges::any_of(function_.instances, [&](const FunctionInstance& instance) {
      return instance.table == search_.table && std::ranges::count(instance.writes, index) != 0;
    });
    if (written) intern(search_.snapshots, index);
    if (written && component.snapshot == none) {
      component.snapshot = count_of(table.layout.columns);
      for (u32 i = 0; i < component.count; ++i) table.layout.add(table.layout.columns[component.first + i].width);
    }
    add_their_columns(written ? component.snapshot : component.first, component.first, component.count);
  }

  void add_their_columns(u32 first, u32 first_live, u32 count) {
    add_columns(search_.their_columns, first, count);
    add_columns(search_.live_columns, first_live, count);
  }

  Schema& schema_;
  const FunctionInfo& function_;
  FunctionInstance& instance_;
  SearchInfo search_;
};

}  // namespace

void bind_instances(Schema& schema) {
  for (FunctionInfo& function : schema.functions) {
    for (FunctionInstance& instance : function.instances) bind_own_table(schema, instance);
    for (FunctionInstance& instance : function.instances) {
      for (u32 parameter = 0; parameter < function.parameters.size(); ++parameter) {
        const Use use = function.parameters[parameter].argument->use;
        if (use == Use::near || use == Use::fold)
          instance.searches.push_back(SearchBinder(schema, instance, parameter).bind());
      }
    }
  }
}

}  // namespace lockstep::engine
