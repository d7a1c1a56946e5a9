#include "engine/binder.hpp"

#include "engine/names.hpp"

namespace lockstep::engine {
namespace {

void add_columns(std::vector<u32>& columns, u32 first, u32 count) {
  for (u32 i = 0; i < count; ++i) columns.push_back(first + i);
}

void add_temporaries(Site& site, u32 count) {
  add_columns(site.columns, temporary_column + site.temporary_count, count);
  site.temporary_count += count;
}

void require(Site& site, u32 bit, bool wanted) {
  site.selection.tested |= bit;
  site.selection.wanted |= wanted ? bit : 0;
}

void bind_part(const TableInfo& table, const Argument& argument, Site& site) {
  const u32 component = index_by_type(table.components, argument.subject.type);
  const u32 mark = index_by_type(table.marks, argument.subject.type);
  const u32 bit = mark == none ? 0 : table.marks[mark].bit;
  if (argument.use == Use::with || argument.use == Use::without) return require(site, bit, argument.use == Use::with);
  if (component != none) {
    const ComponentInfo& info = table.components[component];
    const bool writes_now = argument.writes && argument.use == Use::component;
    add_columns(site.columns, info.first, info.count);
    if (argument.writes && !writes_now) add_columns(site.columns, info.staged, info.count + 1);
    intern(writes_now ? site.writes : site.reads, component);
    site.moves |= writes_now && component == table.position;
  }
  if (argument.use == Use::component) return require(site, bit, true);
  site.bindings.back() = {nullptr, bit, table.marks[mark].rivals};
  if (argument.writes) site.marks_written |= table.marks[mark].rivals;
}

void bind_fold(const TableInfo& table, const Argument& argument, Site& site) {
  add_temporaries(site, count_of(argument.results));
  for (const Argument& inner : argument.inner) {
    if (inner.use == Use::own)
      require(site, table.components[index_by_type(table.components, inner.subject.type)].bit, true);
  }
}

void bind_parameter(const Schema& schema, const Parameter& parameter, Site& site) {
  const Argument& argument = *parameter.argument;
  site.bindings.emplace_back();
  site.temporaries.push_back(site.temporary_count);
  switch (argument.use) {
    case Use::component:
    case Use::presence:
    case Use::optional:
    case Use::with:
    case Use::without: bind_part(schema.tables[site.table], argument, site); break;
    case Use::self: site.kills = argument.writes; break;
    case Use::into: add_temporaries(site, detail::share_columns(argument.reduce, argument.scalar)); break;
    case Use::fold: bind_fold(schema.tables[site.table], argument, site); break;
    case Use::inbox: site.bindings.back().bit = count_of(site.bindings); break;  // Tells two Claims' draws apart.
    default: break;
  }
}

void bind_own_table(Schema& schema, Site& site) {
  const FunctionInfo& function = schema.functions[site.function];
  site.columns = {0, 0, 0};
  add_temporaries(site, fixed_temporaries);
  for (const Parameter& parameter : function.parameters) bind_parameter(schema, parameter, site);
  if (site.table == none) return;
  TableInfo& table = schema.tables[site.table];
  site.columns[detail::marks_slot] = table.marks_column();
  site.columns[detail::toggles_slot] = table.toggles_column();
  if (function.system == none) site.selection = {};  // A generator fills in every row.
  if (site.selection.tested != 0) site.query = intern(table.selections, site.selection);
  site.is_plain = function.spec->vectorises && function.inboxes.empty() && site.query == none && !site.moves &&
                  site.temporary_count == fixed_temporaries && !function.uses(Use::fold);
  std::vector<u32> columns = site.columns;
  std::ranges::sort(columns);
  if (std::ranges::adjacent_find(columns) != columns.end()) {
    refuse("a function over '{}' takes both a component and its Optional; take one of them", table.name);
  }
}

class SearchBinder {
 public:
  SearchBinder(Schema& schema, Site& site, u32 parameter)
      : schema_(schema), function_(schema.functions[site.function]), site_(site) {
    search_.parameter = parameter;
    search_.table = function_.parameters[parameter].subject;
    search_.first_result = site.temporaries[parameter];
  }

  SearchInfo bind() && {
    TableInfo& theirs = schema_.tables[search_.table];
    const TableInfo& own = schema_.tables[site_.table];
    const SystemInfo& system = schema_.systems[function_.system];
    theirs.halo = std::max(theirs.halo.value_or(0), system.spec->radius.value_or(0));
    see(theirs.position);
    search_.their_columns.push_back(theirs.marks_column());
    search_.own_columns = {own.x_column(), own.x_column() + 1, own.marks_column()};
    for (const Argument& inner : function_.parameters[search_.parameter].argument->inner) {
      search_.marks.push_back(0);
      if (inner.use == Use::rules) continue;
      if (inner.use == Use::own) {
        const u32 component = index_by_type(own.components, inner.subject.type);
        add_columns(search_.own_columns, own.components[component].first, own.components[component].count);
        intern(site_.reads, component);
        continue;
      }
      const TypeId type = inner.subject.type;
      const u32 part =
          inner.use == Use::presence ? index_by_type(theirs.marks, type) : index_by_type(theirs.components, type);
      if (part == none) {
        refuse("system '{}' reads {} of its neighbours, which '{}' lacks", system.name, inner.subject.name,
               theirs.name);
      }
      if (inner.use == Use::presence) {
        search_.marks.back() = theirs.marks[part].bit;
      } else {
        search_.marks.back() = theirs.components[part].bit;
        search_.required_marks |= theirs.components[part].bit;
        see(part);
      }
      theirs.marks_seen |= search_.marks.back() != 0;
    }
    return std::move(search_);
  }

 private:
  void see(u32 index) {
    TableInfo& table = schema_.tables[search_.table];
    ComponentInfo& component = table.components[index];
    component.seen = true;
    intern(search_.components, index);
    const bool written = std::ranges::any_of(function_.sites, [&](u32 other) {
      const Site& site = schema_.sites[other];
      return site.table == search_.table && std::ranges::count(site.writes, index) != 0;
    });
    if (written) intern(search_.snapshots, index);
    if (written && component.snapshot == none) {
      component.snapshot = count_of(table.layout.columns);
      for (u32 i = 0; i < component.count; ++i) table.layout.add(table.layout.columns[component.first + i].width);
    }
    add_columns(search_.their_columns, written ? component.snapshot : component.first, component.count);
  }

  Schema& schema_;
  const FunctionInfo& function_;
  Site& site_;
  SearchInfo search_;
};

}  // namespace

void bind_sites(Schema& schema) {
  for (Site& site : schema.sites) bind_own_table(schema, site);
  for (Site& site : schema.sites) {
    const auto& arguments = schema.functions[site.function].spec->arguments;
    for (u32 parameter = 0; parameter < arguments.size(); ++parameter) {
      const Use use = arguments[parameter].use;
      if (use == Use::near || use == Use::fold) site.searches.push_back(SearchBinder(schema, site, parameter).bind());
    }
  }
}

}  // namespace lockstep::engine
