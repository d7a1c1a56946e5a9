#include <boost/algorithm/cxx11/one_of.hpp>
#include <set>

#include "engine/base/errors.hpp"
#include "engine/base/hash.hpp"
#include "engine/schema/binder.hpp"
#include "lockstep/mail.hpp"

namespace lockstep::engine {
namespace {

std::set<std::string>& opened_messages() {
  static std::set<std::string> names;
  return names;
}

bool among(Use use, std::initializer_list<Use> uses) { return boost::algorithm::one_of_equal(uses, use); }

bool needs_a_row(const Argument& argument) {
  return among(argument.use, {Use::component, Use::presence, Use::optional, Use::self, Use::with, Use::without,
                              Use::remind, Use::inbox, Use::contacts, Use::near, Use::fold, Use::edge, Use::choose});
}

/// An edge has no id, so it cannot send, spawn or be chosen.
bool suits_edges(const Argument& argument) {
  return among(argument.use, {Use::component, Use::edge, Use::with, Use::without, Use::clock, Use::random, Use::rules,
                              Use::global, Use::into, Use::result, Use::link, Use::read, Use::members, Use::add});
}

bool is_part_of(const TableInfo& table, TypeId type) {
  return index_by_type(table.components, type) != none || index_by_type(table.presences, type) != none;
}

class Declarer {
 public:
  explicit Declarer(Schema& schema) : schema_(schema) {}

  void declare_all() {
    for (const auto& system : schema_.spec.systems) add_system(system);
    for (u32 table = 0; table < schema_.tables.size(); ++table) {
      if (const auto& generator = schema_.spec.tables[table].generator) add_generator(table, *generator);
    }
    // Filters come last, since only by now is it known which structs are mail.
    for (u32 function = 0; function < schema_.functions.size(); ++function) find_tables(function);
    for (u32 table = 0; table < schema_.tables.size(); ++table) add_upkeep(table);
    for (FunctionInfo& function : schema_.functions) declare_reaches(schema_, function);
    declare_reductions(schema_);
    check_names();
  }

 private:
  void add_upkeep(u32 table) {
    TableInfo& edges = schema_.tables[table];
    if (edges.kind != TableKind::edges) return;
    const bool ends_die = schema_.tables[edges.ends[0]].mortal || schema_.tables[edges.ends[1]].mortal;
    edges.upkeep = count_of(schema_.functions);
    add_system(schema_.spec.tables[table].upkeep.at(ends_die ? 1 : 0));
    schema_.systems.back().is_upkeep = true;
    find_tables(edges.upkeep);
  }

  void add_system(const detail::SystemSpec& spec) {
    SystemInfo system{spec.name, &spec, {}};
    for (const auto& function : spec.functions) {
      const u64 salt = hash_text(fmt::format("{}/{}", spec.name, system.functions.size()));
      system.functions.push_back(add_function(function, count_of(schema_.systems), salt, "system '" + spec.name + "'"));
      FunctionInfo& added = schema_.functions.back();
      added.radius = spec.radius.value_or(0);
      added.is_sequential = spec.sequential;
      for (const auto& [argument, subject, inner] : added.parameters) {
        if (among(argument->use, {Use::near, Use::fold}) && !spec.radius)
          added.radius = std::max(added.radius, schema_.tables[subject].geometry->diameter());
        if (argument->gives_birth() && !spec.setup) schema_.tables[subject].grows = true;
      }
    }
    schema_.systems.push_back(std::move(system));
  }

  void add_generator(u32 table, const detail::FunctionSpec& spec) {
    const std::string owner = "the generator of table '" + schema_.tables[table].name + "'";
    for (const Argument& argument : spec.arguments) {
      if (!among(argument.use, {Use::component, Use::presence, Use::optional, Use::self, Use::random, Use::rules})) {
        refuse("{} can take only parts of the table, Self, Random and Param; do the rest in a setup system", owner);
      }
    }
    schema_.tables[table].generator = add_function(spec, none, hash_text("/generate"), owner);
  }

  u32 add_function(const detail::FunctionSpec& spec, u32 system, u64 salt, std::string owner) {
    const u32 index = count_of(schema_.functions);
    FunctionInfo& function = schema_.functions.emplace_back();
    function.owner = std::move(owner);
    function.spec = &spec;
    function.system = system;
    function.salt = salt;
    for (const Argument& argument : spec.arguments) {
      function.use_bits |= 1U << static_cast<u32>(argument.use);
      Parameter& parameter = function.parameters.emplace_back(Parameter{&argument, subject_of(argument, index), {}});
      for (const Argument& inner : argument.inner) parameter.inner.push_back(subject_of(inner, index));
      const auto shares = [&](const Parameter& other) {
        return other.argument->sends() && other.subject == parameter.subject;
      };
      function.shares_outbox |= argument.sends() && std::ranges::count_if(function.parameters, shares) > 1;
    }
    return index;
  }

  u32 subject_of(const Argument& argument, u32 function) {
    const detail::Shape& shape = argument.subject;
    switch (argument.use) {
      case Use::rules: return rules_of(shape, function);
      case Use::global: return find_or_add(schema_.globals, GlobalInfo{shape.name, shape.type, shape.fields});
      case Use::into:
      case Use::result: {
        const u32 index =
            find_or_add(schema_.reductions, ReductionInfo{shape.name, shape.type, argument.reduce, argument.scalar});
        schema_.reductions[index].key = groups_of(schema_, argument, schema_.functions[function].owner);
        schema_.reductions[index].read |= argument.use == Use::result;
        return index;
      }
      case Use::send:
      case Use::remind:
      case Use::post: return channel_of(shape, false);
      case Use::emit: return channel_of(shape, true);
      case Use::inbox:
      case Use::events: return claim(channel_of(shape, argument.use == Use::events), function);
      case Use::spawn:
      case Use::link:
      case Use::contacts:
      case Use::near:
      case Use::fold:
      case Use::read:
      case Use::members:
      case Use::add:
      case Use::edge: return table_of(argument, function);
      default: return none;
    }
  }

  template <class Info>
  static u32 find_or_add(std::vector<Info>& items, Info item) {
    const u32 index = index_by_type(items, item.type);
    if (index != none) return index;
    items.push_back(std::move(item));
    return count_of(items) - 1;
  }

  u32 rules_of(const detail::Shape& shape, u32 function) {
    const auto& rules = schema_.spec.rules;
    const auto found = std::ranges::find(rules, shape.type, [](const auto& given) { return given.shape.type; });
    if (found == rules.end())
      refuse("{} takes Param<{}>; give it with model.rules(...)", schema_.functions[function].owner, shape.name);
    return static_cast<u32>(found - rules.begin());
  }

  u32 table_of(const Argument& argument, u32 function) {
    const u32 index = index_by_type(schema_.tables, argument.subject.type);
    const std::string& owner = schema_.functions[function].owner;
    if (index == none) refuse("{} uses '{}'; add it with model.table<...>()", owner, argument.subject.name);
    const TableInfo& table = schema_.tables[index];
    if (among(argument.use, {Use::link, Use::contacts, Use::edge}) != table.is_network()) {
      refuse("{} mixes up tables and networks: Link and Contacts take a network, and nothing else does", owner);
    }
    if (table.kind == TableKind::lookup && argument.use != Use::read)
      refuse("{} can only Read '{}', which is a lookup table", owner, table.name);
    if (argument.use == Use::spawn && table.is_lattice())
      refuse("{} cannot spawn into lattice '{}'", owner, table.name);
    if (among(argument.use, {Use::near, Use::fold}) && !table.in_space()) {
      refuse("{} looks for neighbours in '{}', which is not in space; see model.space<...>()", owner, table.name);
    }
    if (argument.use == Use::fold && argument.scalar != table.geometry->scalar) {
      refuse("the fold of {} must take an Offset of the same type as the position's fields", owner);
    }
    if (argument.use == Use::fold && argument.dimensions != table.geometry->dimensions) {
      refuse("'{}' has {} dimensions, so the fold of {} must take an Offset<coordinate, {}>", table.name,
             table.geometry->dimensions, owner, table.geometry->dimensions);
    }
    return index;
  }

  u32 channel_of(const detail::Shape& shape, bool is_event) {
    u32 bytes = 0;
    for (const Field& field : shape.fields) bytes += width_of(field.scalar);
    bytes = static_cast<u32>(detail::body_bytes(bytes));
    const u32 index = find_or_add(schema_.channels, ChannelInfo{shape.name, shape.type, shape.fields, bytes, is_event,
                                                                is_event || opened_messages().contains(shape.name)});
    if (schema_.channels[index].is_event != is_event) refuse("{} is used as both mail and an event", shape.name);
    return index;
  }

  u32 claim(u32 index, u32 function) {
    ChannelInfo& channel = schema_.channels[index];
    if (channel.reader != none && channel.reader != function) {
      refuse("{} and {} both read {}. Reading uses it up, so give each its own type",
             schema_.functions[channel.reader].owner, schema_.functions[function].owner, channel.name);
    }
    channel.reader = function;
    return index;
  }

  /// Notes which mail a function reads or selects by.
  void find_inboxes(u32 index) {
    FunctionInfo& function = schema_.functions[index];
    for (Parameter& parameter : function.parameters) {
      const Argument& argument = *parameter.argument;
      if (among(argument.use, {Use::with, Use::without})) {
        const u32 channel = index_by_type(schema_.channels, argument.subject.type);
        const auto has_it = [&](const TableInfo& table) { return is_part_of(table, argument.subject.type); };
        if (channel == none || schema_.channels[channel].is_event || std::ranges::any_of(schema_.tables, has_it))
          continue;
        parameter.subject = claim(channel, index);
      } else if (argument.use != Use::inbox) {
        continue;
      }
      const u32 place = intern(function.inboxes, parameter.subject);
      if (argument.use == Use::inbox && schema_.channels[parameter.subject].is_opened)
        function.opened_inbox = std::min(function.opened_inbox, place);
      if (argument.use == Use::with || argument.selects) function.with_mail.push_back(place);
      if (argument.use == Use::without) function.without_mail.push_back(place);
    }
    function.channels_read = function.inboxes;
    for (const auto& [argument, subject, inner] : function.parameters) {
      if (argument->use == Use::events) function.channels_read.push_back(subject);
    }
  }

  [[nodiscard]] bool fits(const Parameter& parameter, const Argument& argument, u32 index) const {
    const TableInfo& table = schema_.tables[index];
    const TypeId type = argument.subject.type;
    const bool has_pending = index_by_type(table.presences, type) != none;
    switch (argument.use) {
      case Use::component:
      case Use::own: {
        const u32 component = index_by_type(table.components, type);
        return component != none &&
               !(table.is_lattice() && argument.writes && component == table.position);  // Cells stay put.
      }
      case Use::presence:
      case Use::choose:
      case Use::optional: return has_pending;
      case Use::self: return !argument.writes || table.kind != TableKind::field;
      case Use::edge: return parameter.subject == index;
      case Use::with: return parameter.subject != none || table.type == type || is_part_of(table, type);
      case Use::without: return table.type != type && (has_pending || !is_part_of(table, type));
      case Use::contacts: return schema_.tables[parameter.subject].ends[argument.is_reversed ? 1 : 0] == index;
      case Use::near:
      case Use::fold:
        return table.geometry == schema_.tables[parameter.subject].geometry &&
               std::ranges::all_of(argument.inner, [&](const Argument& inner) {
                 return inner.use != Use::own || fits(parameter, inner, index);
               });
      default: return true;
    }
  }

  void find_tables(u32 index) {
    find_inboxes(index);
    const FunctionInfo& function = schema_.functions[index];
    if (function.system != none && std::ranges::none_of(function.spec->arguments, needs_a_row)) {
      return add_instance(index, none);
    }
    for (u32 table = 0; table < schema_.tables.size(); ++table) {
      const auto suits = [&](const Parameter& parameter) { return fits(parameter, *parameter.argument, table); };
      const TableInfo& info = schema_.tables[table];
      const bool candidate =
          function.system == none ? info.generator == index : info.has_entities() || runs_over_edges(function, info);
      if (candidate && std::ranges::all_of(function.parameters, suits)) add_instance(index, table);
    }
    check_row_function(index);
  }

  static bool runs_over_edges(const FunctionInfo& function, const TableInfo& table) {
    const auto names_them = [&](const Argument& argument) {
      return among(argument.use, {Use::edge, Use::with, Use::component}) &&
             (argument.subject.type == table.type || is_part_of(table, argument.subject.type));
    };
    if (table.kind != TableKind::edges || std::ranges::none_of(function.spec->arguments, names_them)) return false;
    const bool is_suited = std::ranges::all_of(function.spec->arguments, suits_edges) && function.inboxes.empty();
    if (!is_suited && function.uses(Use::edge)) {
      refuse(
          "{} runs over edges, which have no id: so no Self, mail, events, births or neighbours. Do that in a system "
          "over their nodes, which takes Contacts",
          function.owner);
    }
    return is_suited;
  }

  void add_instance(u32 index, u32 table) {
    FunctionInfo& function = schema_.functions[index];
    FunctionInstance& instance = function.instances.emplace_back();
    instance.index = schema_.instance_count++;
    instance.function = index;
    instance.table = table;
    if (!function.inboxes.empty()) schema_.tables[table].reads_mail = true;
    for (const Argument& argument : function.spec->arguments) {
      if (argument.writes && among(argument.use, {Use::presence, Use::optional, Use::self, Use::edge, Use::choose})) {
        schema_.tables[table].changes_presences = true;
        schema_.tables[table].mortal |= among(argument.use, {Use::self, Use::edge});
      }
    }
  }

  void check_row_function(u32 index) const {
    const FunctionInfo& function = schema_.functions[index];
    std::vector<std::string> named;
    for (const Argument& argument : function.spec->arguments) {
      if (needs_a_row(argument) && argument.use != Use::self) named.push_back(argument.subject.name);
      if (argument.use == Use::global && argument.writes && !function.is_sequential) {
        refuse(
            "{} would write global {} from many rows at once. Take Global<const {}>, use a reduction, or mark the "
            "system .sequential()",
            schema_.functions[index].owner, argument.subject.name, argument.subject.name);
      }
    }
    if (function.instances.empty()) {
      refuse("{} has nothing to run on: no table fits all of {}", schema_.functions[index].owner,
             fmt::join(named, ", "));
    }
    if (!function.uses(Use::near) && !function.uses(Use::fold)) return;
    const detail::SystemSpec& system = *schema_.systems[function.system].spec;
    if (!system.radius && system.nearest == 0)
      refuse("{} looks for neighbours; say how far with .within(radius), or how many with .nearest(count)",
             function.owner);
  }

  void check_names() const {
    check_unique(names_of(schema_.systems), "system");
    check_unique(names_of(schema_.globals), "global");
    check_unique(names_of(schema_.channels), "type of mail or event");
    for (const ChannelInfo& channel : schema_.channels) {
      if (!channel.is_event && channel.reader == none) {
        refuse("nothing reads the mail {}; take Inbox<{}> in a system", channel.name, channel.name);
      }
    }
    // These share the header of the series, and the names that `export` takes.
    std::vector<std::string> names{"tick", "series", "events", "hashes"};
    for (const TableInfo& table : schema_.tables) {
      for (const PresenceInfo& presence : table.presences) intern(names, presence.name);
    }
    for (const TableInfo& table : schema_.tables) names.push_back(table.name);
    for (const ReductionInfo& reduction : schema_.reductions) {
      check_name(reduction.name, "reduction");
      names.push_back(reduction.name);
    }
    check_unique(std::move(names), "table, presence table or reduction (tick, series, events and hashes are taken)");
  }

  Schema& schema_;
};

}  // namespace

void declare_functions(Schema& schema) { Declarer(schema).declare_all(); }

}  // namespace lockstep::engine

bool lockstep::detail::note_opened(const std::string& message) {
  engine::opened_messages().insert(message);
  return true;
}
