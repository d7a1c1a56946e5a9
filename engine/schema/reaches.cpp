// Works out the views that functions read, and the lists of terms that they write.
#include "engine/base/errors.hpp"
#include "engine/schema/binder.hpp"

namespace lockstep::engine {
namespace {

void add_component(ViewInfo& view, const TableInfo& table, u32 component) {
  view.components.push_back(component);
  for (u32 field = 0; field < table.components[component].count; ++field)
    view.columns.push_back(table.components[component].first + field);
}

class ReachFinder {
 public:
  ReachFinder(Schema& schema, FunctionInfo& function, const Parameter& parameter)
      : schema_(schema), function_(function), argument_(*parameter.argument), subject_(parameter.subject) {}

  Reach find() && {
    if (argument_.use == Use::read) read_rows();
    if (argument_.use == Use::members) read_members();
    if (argument_.use == Use::contacts) read_contacts();
    if (!argument_.terms.empty()) write_terms();
    return std::move(reach_);
  }

 private:
  [[nodiscard]] const TableInfo& table() const { return schema_.tables[subject_]; }

  /// Its place among the table's components, or its presences.
  [[nodiscard]] u32 part_of(const Argument& part) const {
    const u32 index = part.use == Use::presence ? index_by_type(table().presences, part.subject.type)
                                                : index_by_type(table().components, part.subject.type);
    if (index == none) refuse("{} names {} of '{}', which lacks it", function_.owner, part.subject.name, table().name);
    return index;
  }

  [[nodiscard]] u32 bit_of(const Argument& part) const {
    return part.use == Use::presence ? table().presences[part_of(part)].bit : table().components[part_of(part)].bit;
  }

  void add_view(const ViewInfo& view) {
    reach_.view = intern(schema_.views, view);
    if (view.kind == ViewInfo::Kind::contacts || table().kind == TableKind::lookup) return;
    if (function_.is_sequential)
      refuse("{} is sequential, so it can read a Lookup, but no other table", function_.owner);
    function_.may_fetch = true;
  }

  void read_rows() {
    ViewInfo view{.table = subject_, .columns = {table().presences_column()}};
    for (const Argument& part : argument_.inner) {
      reach_.bits.push_back(bit_of(part));
      view.presences |= bit_of(part);
      if (part.use == Use::presence) continue;
      reach_.required |= bit_of(part);
      add_component(view, table(), part_of(part));
    }
    add_view(view);
  }

  void read_members() {
    ViewInfo view{.kind = ViewInfo::Kind::members,
                  .table = subject_,
                  .columns = {table().presences_column(), 0},
                  .key = groups_of(schema_, argument_, function_.owner)};
    if (table().kind == TableKind::field) {
      add_component(view, table(), table().position);
    } else if (table().in_space()) {
      view.components.push_back(table().position);  // It decides their order.
    }
    for (const Argument& part : argument_.inner) {
      view.presences |= bit_of(part);
      if (part.use == Use::presence) continue;
      view.components.push_back(part_of(part));
      view.key_column = table().components[part_of(part)].first;
    }
    add_view(view);
  }

  // Edges lie with their sources, in order, unless those are in space.
  void read_contacts() {
    const u32 side = argument_.is_reversed && table().is_directed ? 1 : 0;
    const bool are_in_place = table().is_directed && side == 0 && !schema_.tables[table().ends[0]].in_space();
    if (table().kind == TableKind::network || are_in_place) return;
    ViewInfo view{.kind = ViewInfo::Kind::contacts, .table = subject_, .columns = {0, 1}, .side = side};
    for (u32 component = 0; component < table().components.size(); ++component) add_component(view, table(), component);
    add_view(view);
  }

  void write_terms() {
    TermsInfo terms{.argument = &argument_, .subject = subject_, .key = groups_of(schema_, argument_, function_.owner)};
    for (const Field& field : argument_.terms) terms.layout.add(width_of(field.scalar));
    terms.layout.carried = count_of(argument_.terms);
    if (argument_.use == Use::add) {
      const Argument& part = argument_.inner.front();
      terms.component = part_of(part);
      if (terms.component == table().position)
        refuse("{} adds to the position of '{}'; add to a force, and move by that", function_.owner, table().name);
      if (argument_.reduce == Reduce::sum &&
          std::ranges::count(part.subject.fields, Scalar::boolean, &Field::scalar) != 0)
        refuse("{} adds to {}, which has a bool; Raise sets one, and Lower clears it", function_.owner,
               part.subject.name);
    }
    constexpr u32 most_groups_chosen_from = 100'000;
    if (argument_.use == Use::choose && terms.key != nullptr && terms.key->count > most_groups_chosen_from)
      refuse("{} chooses in {} groups; the limit is {}", function_.owner, terms.key->count, most_groups_chosen_from);
    reach_.terms = count_of(schema_.terms);
    schema_.terms.push_back(std::move(terms));
  }

  Schema& schema_;
  FunctionInfo& function_;
  const Argument& argument_;
  u32 subject_;
  Reach reach_;
};

}  // namespace

void declare_reaches(Schema& schema, FunctionInfo& function) {
  for (const Parameter& parameter : function.parameters)
    function.reaches.push_back(ReachFinder(schema, function, parameter).find());
}

}  // namespace lockstep::engine
