#include "engine/plan/known_state.hpp"

namespace lockstep::engine {
namespace {

bool sees_other_cells(const Schema& schema, const FunctionInfo& function) {
  const std::vector<SearchInfo>& searches = function.instances.front().searches;
  return !searches.empty() && schema.tables[searches.front().table].geometry->reach(function.radius) > 0;
}

}  // namespace

KnownState::KnownState(const Schema& schema) : views(schema.views.size()), open_reductions(schema.reductions.size()) {
  for (const TableInfo& table : schema.tables) tables.push_back({false, std::vector<u8>(table.components.size())});
  for (const ChannelInfo& channel : schema.channels)
    channels.push_back(channel.reader == none ? Channel{} : Channel{MailScope::anywhere, MailScope::anywhere, false});
}

void KnownState::note_migration(const Schema& schema, u32 table) {
  for (std::size_t index = 0; index < views.size(); ++index) {
    const ViewInfo& view = schema.views[index];
    if (view.table == table || schema.tables[view.table].ends[view.side] == table) views[index] = false;
  }
}

void KnownState::note_commit(const Schema& schema, u32 table, bool rows_change) {
  for (std::size_t index = 0; index < views.size(); ++index) {
    const ViewInfo& view = schema.views[index];
    if (view.table == table && (rows_change || view.presences != 0)) views[index] = false;
  }
}

void KnownState::note_write(const Schema& schema, u32 table, u32 component) {
  tables[table].haloed[component] = 0;
  for (std::size_t index = 0; index < views.size(); ++index) {
    const ViewInfo& view = schema.views[index];
    if (view.table == table && std::ranges::count(view.components, component) != 0) views[index] = false;
  }
}

void KnownState::displace(const Schema& schema, u32 table) {
  note_migration(schema, table);
  tables[table].unsettle();
  for (Channel& channel : channels) {
    if (channel.empty) continue;
    channel.letters = std::max(channel.letters, MailScope::known);
    channel.refs = std::max(channel.refs, MailScope::known);
  }
}

void KnownState::note_writes(const Schema& schema, const FunctionInfo& function) {
  for (const Reach& reach : function.reaches) {
    if (reach.terms != none && schema.terms[reach.terms].component != none)
      note_write(schema, schema.terms[reach.terms].subject, schema.terms[reach.terms].component);
  }
  for (const FunctionInstance& instance : function.instances) {
    for (const u32 component : instance.writes) note_write(schema, instance.table, component);
    if (!instance.moves) continue;
    tables[instance.table].unsettle();
    for (u32 index = 0; index < channels.size(); ++index) {
      Channel& channel = channels[index];
      if (channel.empty) continue;
      channel.refs = MailScope::anywhere;
      if (std::ranges::count(schema.readers_of(index), instance.table, &FunctionInstance::table) != 0)
        channel.letters = std::max(channel.letters, MailScope::anywhere);
    }
  }
}

void KnownState::note_mail(const Schema& schema, const FunctionInfo& function) {
  const auto is_settled = [&](const FunctionInstance& each) {
    return each.table != none && tables[each.table].settled;
  };
  const MailScope self = std::ranges::all_of(function.instances, is_settled) ? MailScope::local : MailScope::known;
  MailScope refs = sees_other_cells(schema, function) || function.uses(Use::contacts) ? MailScope::known : self;
  for (const auto& [argument, subject, inner] : function.parameters) {
    // A contact's Ref cannot say where in space it is.
    if (argument->use == Use::contacts &&
        schema.tables[schema.tables[subject].ends[argument->is_reversed ? 0 : 1]].in_space())
      refs = MailScope::anywhere;
  }
  for (const u32 channel : function.channels_read) {
    refs = std::max(refs, channels[channel].refs);
    channels[channel] = {};
  }
  const auto add = [&](u32 index, MailScope letters, MailScope their_refs) {
    if (schema.channels[index].reader == none) return;
    channels[index] = {std::max(channels[index].letters, letters), std::max(channels[index].refs, their_refs), false};
  };
  for (const auto& [argument, subject, inner] : function.parameters) {
    if (argument->use == Use::send) add(subject, refs, refs);
    if (argument->use == Use::remind) add(subject, self, refs);
    if (argument->use == Use::emit) add(subject, MailScope::anywhere, MailScope::known);
    if (argument->use == Use::post) {
      const bool is_routed = schema.sole_table_by_id(subject) != none;
      add(subject, is_routed ? MailScope::known : MailScope::anywhere, std::max(refs, MailScope::known));
    }
  }
}

Needs::Needs(const Schema& schema, const FunctionInfo& function) : channels(function.channels_read) {
  for (const auto& [argument, subject, inner] : function.parameters) {
    const Use use = argument->use;
    const bool is_addressed = (use == Use::read || use == Use::add) && schema.tables[subject].is_owned_by_key();
    if (use == Use::contacts || use == Use::members || is_addressed) intern(settled, subject);
  }
  for (const FunctionInstance& instance : function.instances) {
    if (instance.table != none && function.needs_order()) intern(settled, instance.table);
    for (const SearchInfo& search : instance.searches) {
      intern(settled, search.table);
      if (!sees_other_cells(schema, function)) continue;
      for (const u32 component : search.components) intern(haloed, {search.table, component});
    }
  }
}

bool Needs::are_met(const KnownState& known) const {
  const auto is_delivered = [&](u32 channel) {
    return known.channels[channel].letters == MailScope::local || known.channels[channel].letters == MailScope::copied;
  };
  return std::ranges::all_of(settled, [&](u32 table) { return known.tables[table].settled; }) &&
         std::ranges::all_of(haloed, [&](auto part) { return known.tables[part.first].haloed[part.second]; }) &&
         std::ranges::all_of(channels, is_delivered);
}

}  // namespace lockstep::engine
